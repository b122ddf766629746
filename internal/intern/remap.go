package intern

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
)

// Remap translates one dictionary's codes to a table's, hashing each entry only
// when a row first uses it. The zero value is ready, and it starts afresh when
// either dictionary changes.
type Remap struct {
	from, to *column.Strings
	next     []int32 // by source code: the table's code plus one, or 0
}

// Append appends to dst the code in t of each row of v, which has a dictionary.
// A null row gets 0.
func (r *Remap) Append(dst []int32, t *Table, v *column.Vector) []int32 {
	if r.from != v.Dict || r.to != t.dict {
		r.from, r.to, r.next = v.Dict, t.dict, r.next[:0]
	}
	// A null row's code is 0 even if the dictionary is empty.
	r.next = append(r.next, make([]int32, max(0, max(1, v.Dict.Len())-len(r.next)))...)
	dst = slices.Grow(dst, v.Len)[:len(dst)+v.Len]
	out, next := dst[len(dst)-v.Len:], r.next
	for i, code := range v.Codes[:v.Len] {
		if next[code] == 0 && !v.IsNull(i) {
			next[code] = t.Code(v.Dict.At(int(code))) + 1
		}
		out[i] = next[code] - 1
	}
	if len(v.Valid) > 0 {
		for i := range out {
			out[i] &= -int32(v.Valid[i>>3] >> (i & 7) & 1)
		}
	}
	return dst
}

// Memory returns the bytes that the remap holds.
func (r *Remap) Memory() int { return 4 * cap(r.next) }
