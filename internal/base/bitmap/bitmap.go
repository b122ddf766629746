// Package bitmap works on validity bitmaps, where bit i%8 of byte i/8 is set if
// row i is not null, and an empty bitmap means that no row is.
package bitmap

import "encoding/binary"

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
