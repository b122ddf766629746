package keysample

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
)

// Mix scatters the bits of x. No two values give the same result.
func Mix(x uint64) uint64 {
	x = (x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>32) * 0x94d049bb133111eb
	return x ^ x>>32
}

// values returns 64 bits for each row in [from, to) of a column, reusing dst. Equal values give equal
// bits. Nulls give 0, as do all rows if there is no such column.
func values(dst []uint64, batch *column.Batch, index, from, to int) []uint64 {
	dst = slices.Grow(dst[:0], to-from)[:to-from]
	if index < 0 {
		clear(dst)
		return dst
	}
	switch v := batch.Columns[index]; v.Type.Layout() {
	case column.LayoutInt, column.LayoutTime:
		for i := range dst {
			dst[i] = uint64(v.Ints[from+i])
		}
	case column.LayoutFloat:
		for i := range dst {
			dst[i] = math.Float64bits(v.Floats[from+i])
		}
	case column.LayoutWide:
		for i := range dst {
			dst[i] = v.Wide[from+i].Lo ^ uint64(v.Wide[from+i].Hi)
		}
	case column.LayoutBytes:
		for i := range dst {
			dst[i] = 0
			if !v.IsNull(from + i) {
				dst[i] = xxh3.Hash(v.Bytes(from + i))
			}
		}
	default:
		clear(dst)
	}
	return dst
}
