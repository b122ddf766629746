package decode

import (
	"encoding/binary"
	"math/bits"
)

// unpack reads len(dst) numbers of the given width, packed from the highest
// bit down. src has padding after them. Each loop takes as many numbers from one
// word as are sure to lie in it.
func unpack(dst []int64, src []byte, width int) {
	mask, bit := ^uint64(0)>>(64-width), 0
	next := func(word uint64) (uint64, int64) {
		word = bits.RotateLeft64(word, width)
		return word, int64(word & mask)
	}
	switch {
	case width <= 8:
		for ; len(dst) >= 8; dst, bit = dst[8:], bit+8*width {
			word := wordAt(src, bit)
			word, dst[0] = next(word)
			word, dst[1] = next(word)
			word, dst[2] = next(word)
			word, dst[3] = next(word)
			word, dst[4] = next(word)
			word, dst[5] = next(word)
			word, dst[6] = next(word)
			_, dst[7] = next(word)
		}
	case width <= 16:
		for ; len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
			word := wordAt(src, bit)
			word, dst[0] = next(word)
			word, dst[1] = next(word)
			word, dst[2] = next(word)
			_, dst[3] = next(word)
		}
	case width <= 32:
		for ; len(dst) >= 2; dst, bit = dst[2:], bit+2*width {
			word := wordAt(src, bit)
			word, dst[0] = next(word)
			_, dst[1] = next(word)
		}
	}
	for i := range dst {
		_, dst[i] = next(wordAt(src, bit))
		bit += width
	}
}

// wordAt returns the bits from the given one to the end of the eighth byte, at the top of a word.
func wordAt(src []byte, bit int) uint64 {
	at := bit >> 3
	return binary.BigEndian.Uint64(src[at:at+8]) << (bit & 7)
}
