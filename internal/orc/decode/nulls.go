package decode

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
)

// rows describes a run of rows of which only some have a value.
type rows struct {
	n, values int
	// valid has a bit for each row, and zeros after the last. It is nil if
	// every row has a value.
	valid []byte
}

func allRows(n int) rows { return rows{n: n, values: n} }

func maskedRows(n int, valid []byte) rows {
	values := bitmap.Count(valid, n)
	if values == n {
		return allRows(n)
	}
	return rows{n, values, valid}
}

func (r rows) has(i int) bool { return r.valid == nil || r.valid[i>>3]>>(i&7)&1 != 0 }

// presence reads a PRESENT stream, which has a bit for each row that the
// column's parent has a value in.
type presence struct {
	stream       *stream
	dense, valid []byte
}

func (p *presence) read(parent rows) rows {
	if p.stream == nil {
		return parent
	}
	p.dense = resize(p.dense, (parent.values+7)>>3)
	p.stream.readBits(p.dense, parent.values)
	if parent.valid == nil {
		return maskedRows(parent.n, p.dense)
	}
	p.valid = resize(p.valid, len(parent.valid))
	next := 0
	for i, wanted := range parent.valid {
		var b byte
		for ; wanted != 0; wanted &= wanted - 1 {
			b |= wanted & -wanted * (p.dense[next>>3] >> (next & 7) & 1)
			next++
		}
		p.valid[i] = b
	}
	return maskedRows(parent.n, p.valid)
}

// appendRows lengthens v by r.n rows, and marks the nulls among them.
func appendRows(v *column.Vector, r rows) {
	start := v.Len
	switch {
	case r.valid == nil:
		v.Extend(r.n)
	case start == 0:
		v.Valid, v.Len = append(v.Valid, r.valid...), r.n
	default:
		v.Extend(r.n)
		for i := range r.n {
			if !r.has(i) {
				v.SetNull(start + i)
			}
		}
	}
}

// spread moves the values at the start of slots to their rows, and zeroes the others.
func spread[T any](slots []T, r rows) { bitmap.Spread(slots, r.valid, r.values) }

// resize returns s with length n and unknown content.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// extend lengthens *s by n slots of unknown content, and returns them.
func extend[T any](s *[]T, n int) []T {
	start := len(*s)
	*s = slices.Grow(*s, n)[:start+n]
	return (*s)[start:]
}
