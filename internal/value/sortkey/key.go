// Package sortkey defines the order of rows, and sorts by it.
//
// Null comes first. NaN equals itself and comes last, -0 equals 0, and strings
// compare as unsigned bytes. Nested types have no order.
package sortkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/orcsmith/orcsmith/column"
)

const signBit = 1 << 63

// Append appends a key for row i that compares, as bytes, the way the row does.
// No key is a prefix of another, so the keys of several columns may be joined.
func Append(dst []byte, v *column.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch v.Type.Layout() {
	case column.LayoutFloat:
		return binary.BigEndian.AppendUint64(dst, floatWord(v.Floats[i]))
	case column.LayoutWide:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, intWord(v.Wide[i].Hi)), v.Wide[i].Lo)
	case column.LayoutTime:
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, intWord(v.Ints[i])), uint32(v.Nanos[i]))
	case column.LayoutBytes:
		for _, c := range v.Bytes(i) {
			if dst = append(dst, c); c == 0 {
				dst = append(dst, 0xff)
			}
		}
		return append(dst, 0, 0)
	default:
		return binary.BigEndian.AppendUint64(dst, intWord(v.Ints[i]))
	}
}

// Compare orders row i of a and row j of b, which have equal types.
func Compare(a *column.Vector, i int, b *column.Vector, j int) int {
	switch aNull, bNull := a.IsNull(i), b.IsNull(j); {
	case aNull && bNull:
		return 0
	case aNull:
		return -1
	case bNull:
		return 1
	}
	switch a.Type.Layout() {
	case column.LayoutFloat:
		return cmp.Compare(floatWord(a.Floats[i]), floatWord(b.Floats[j]))
	case column.LayoutWide:
		return a.Wide[i].Compare(b.Wide[j])
	case column.LayoutTime:
		return cmp.Or(cmp.Compare(a.Ints[i], b.Ints[j]), cmp.Compare(a.Nanos[i], b.Nanos[j]))
	case column.LayoutBytes:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	default:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	}
}

func intWord(n int64) uint64 { return uint64(n) ^ signBit }

func floatWord(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	default:
		return math.Float64bits(f) | signBit
	}
}
