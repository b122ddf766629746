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
	// Our writer prefers whole bytes, for which the shifts are constants.
	case width == 16:
		for ; len(dst) >= 8 && len(src) >= 16; dst, src = dst[8:], src[16:] {
			a, b := binary.BigEndian.Uint64(src), binary.BigEndian.Uint64(src[8:])
			dst[0], dst[1], dst[2], dst[3] = int64(a>>48), int64(uint16(a>>32)), int64(uint32(a)>>16), int64(uint16(a))
			dst[4], dst[5], dst[6], dst[7] = int64(b>>48), int64(uint16(b>>32)), int64(uint32(b)>>16), int64(uint16(b))
		}
	case width == 24:
		const low = 1<<24 - 1
		for ; len(dst) >= 8 && len(src) >= 24; dst, src = dst[8:], src[24:] {
			a, b := binary.BigEndian.Uint64(src), binary.BigEndian.Uint64(src[6:])
			dst[0], dst[1], dst[2], dst[3] = int64(a>>40), int64(a>>16&low), int64(b>>40), int64(b>>16&low)
			a, b = binary.BigEndian.Uint64(src[12:]), binary.BigEndian.Uint64(src[16:])
			dst[4], dst[5], dst[6], dst[7] = int64(a>>40), int64(a>>16&low), int64(b>>24&low), int64(b&low)
		}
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
