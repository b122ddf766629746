// Package bitmap works on validity bitmaps, where bit i%8 of byte i/8 is set if
// row i is not null, and an empty bitmap means that no row is.
package bitmap

import (
	"encoding/binary"
	"math/bits"
)

// wordRows is how many bits fit in a word that starts anywhere in a byte.
const wordRows = 56

// Fill makes valid end at row to, with every bit set from row from.
func Fill(valid []byte, from, to int) []byte {
	valid = valid[:(from+7)>>3]
	if from&7 != 0 {
		valid[from>>3] |= 0xff << (from & 7)
	}
	for len(valid) < (to+7)>>3 {
		valid = append(valid, 0xff)
	}
	return valid
}

// CopyNulls copies the nulls of rows [from, to) of src to the last to-from rows of
// valid. valid describes length rows, and those last ones must start out valid.
func CopyNulls(valid []byte, length int, src []byte, from, to int) []byte {
	if len(src) == 0 {
		return valid
	}
	for at := length - (to - from); from < to; {
		if len(valid) > 0 && from>>3+8 <= len(src) && at>>3+8 <= cap(valid) {
			n, word := min(to-from, wordRows), valid[at>>3:at>>3+8]
			nulls := ^binary.LittleEndian.Uint64(src[from>>3:]) >> (from & 7) & (1<<n - 1)
			binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)&^(nulls<<(at&7)))
			at, from = at+n, from+n
			continue
		}
		n := min(to-from, 8-from&7, 8-at&7)
		if nulls := ^src[from>>3] >> (from & 7) & (1<<n - 1); nulls != 0 {
			if len(valid) == 0 {
				valid = Fill(valid, 0, length)
			}
			valid[at>>3] &^= nulls << (at & 7)
		}
		at, from = at+n, from+n
	}
	return valid
}

// Count returns how many of the first n rows are not null.
func Count(valid []byte, n int) (values int) {
	if len(valid) == 0 {
		return n
	}
	for ; n >= 64; valid, n = valid[8:], n-64 {
		values += bits.OnesCount64(binary.LittleEndian.Uint64(valid))
	}
	for ; n > 0; valid, n = valid[1:], n-8 {
		values += bits.OnesCount8(valid[0] << max(0, 8-n))
	}
	return values
}

// HasNulls reports whether any of the first n rows is null.
func HasNulls(valid []byte, n int) bool { return Count(valid, n) < n }

// Spread moves the given number of values from the start of slots to the rows that are not null,
// and zeroes the others.
func Spread[T any](slots []T, valid []byte, values int) {
	if len(valid) == 0 {
		return
	}
	// Rows are filled from the last, up to where no null is left before them.
	var choice [2]T
	for row := len(slots) - 1; row >= values; {
		if values == 0 {
			clear(slots[:row+1])
			return
		}
		switch b := valid[row>>3]; {
		case row&7 == 7 && b == 0xff:
			eight := [8]T(slots[values-8:])
			*(*[8]T)(slots[row-7:]) = eight
			row, values = row-8, values-8
		case row&7 == 7 && b == 0:
			*(*[8]T)(slots[row-7:]) = [8]T{}
			row -= 8
		default:
			// No branch depends on a bit, as it would be mispredicted.
			for first := row &^ 7; row >= first && values > 0; row-- {
				bit := int(b >> (row & 7) & 1)
				choice[1] = slots[values-1]
				slots[row], values = choice[bit], values-bit
			}
		}
	}
}

// SpreadEnds gives empty strings to the null rows. ends has the start of the first string, then the ends
// of the values, and room for those of the other rows.
func SpreadEnds(ends []int32, valid []byte, values int) {
	for row := len(ends) - 2; row >= values; row-- {
		ends[row+1] = ends[values]
		values -= int(valid[row>>3] >> (row & 7) & 1)
	}
}
