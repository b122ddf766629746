package intern

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
)

// Remap translates one dictionary's codes to a table's, hashing each entry once
// at most. The zero value is ready, and it starts afresh when either dictionary
// changes.
type Remap struct {
	from, to *column.Strings
	next     []int32 // by source code: the table's code plus one, or 0
	// The first known entries have all been translated, and the first same entries keep
	// their codes.
	known, same int
	// asked are entries that wait to be looked up together, so that their cache misses overlap.
	asked []int32
}

// Append appends to dst the code in t of each row of v, which has a dictionary.
// A null row gets 0.
func (r *Remap) Append(dst []int32, t *Table, v *column.Vector) []int32 {
	if r.from != v.Dict || r.to != t.dict {
		*r = Remap{from: v.Dict, to: t.dict, next: r.next[:0], asked: r.asked}
	}
	entries := v.Dict.Len()
	// A null row's code is 0 even if the dictionary is empty.
	r.next = append(r.next, make([]int32, max(0, max(1, entries)-len(r.next)))...)
	if entries-r.known <= v.Len/rowsPerEntry {
		r.learnAll(t)
	}
	codes := v.Codes[:v.Len]
	if r.same == entries {
		return append(dst, codes...)
	}
	dst = slices.Grow(dst, v.Len)[:len(dst)+v.Len]
	out, next := dst[len(dst)-v.Len:][:len(codes)], r.next
	if r.known < entries {
		for i, code := range codes {
			if next[code] == 0 && !v.IsNull(i) {
				r.ask(t, code)
			}
		}
		r.answer(t)
	}
	for i, code := range codes {
		out[i] = next[code] - 1
	}
	if next[0] != 1 {
		ZeroNulls(out, v.Valid)
	}
	return dst
}

// ZeroNulls gives null rows the code 0, which they must have after a translation.
func ZeroNulls(codes []int32, valid []byte) {
	if len(valid) == 0 {
		return
	}
	for i := range codes {
		codes[i] &= -int32(valid[i>>3] >> (i & 7) & 1)
	}
}

// rowsPerEntry is the rows per untranslated entry from which it pays to translate all
// entries at once, even those that no row uses.
const rowsPerEntry = 2

func (r *Remap) learnAll(t *Table) {
	for ; r.known < r.from.Len(); r.known++ {
		if r.next[r.known] == 0 {
			r.ask(t, int32(r.known))
		}
	}
	r.answer(t)
	for r.same < r.known && int(r.next[r.same]) == r.same+1 {
		r.same++
	}
}

func (r *Remap) ask(t *Table, entry int32) {
	r.next[entry] = -1 // so that it is asked for once
	if r.asked = append(r.asked, entry); len(r.asked) == batchRows {
		r.answer(t)
	}
}

// answer translates the entries that were asked for.
func (r *Remap) answer(t *Table) {
	if len(r.asked) == 0 {
		return
	}
	var spans [batchRows]span
	var codes [batchRows]int32
	for i, entry := range r.asked {
		start := r.from.Offsets[entry]
		spans[i] = span{Start: start, Len: r.from.Offsets[entry+1] - start}
	}
	t.codes(codes[:], r.from.Data, spans[:len(r.asked)])
	for i, entry := range r.asked {
		r.next[entry] = codes[i] + 1
	}
	r.asked = r.asked[:0]
}
