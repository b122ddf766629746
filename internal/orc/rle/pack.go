package rle

import (
	"encoding/binary"
	"slices"
)

// pack appends the low width bits of each value, most significant first, and
// pads to a whole byte.
func pack(dst []byte, values []uint64, width int) []byte {
	size := (len(values)*width + 7) / 8
	dst = slices.Grow(dst, size+8) // whole words are stored past the end
	out := dst[len(dst) : len(dst)+size+8]
	switch {
	case width == 8:
		out = out[:len(values)]
		for i, v := range values {
			out[i] = byte(v)
		}
	case width%8 == 0:
		packBytes(out, values, width)
	default:
		packBits(out, values, width)
	}
	return dst[:len(dst)+size]
}

func packBytes(out []byte, values []uint64, width int) {
	step, shift := width/8, uint(64-width)&63
	for _, v := range values {
		binary.BigEndian.PutUint64(out, v<<shift)
		out = out[step:]
	}
}

// packBits takes widths of up to 28 bits two at a time, and up to 32 singly.
func packBits(out []byte, values []uint64, width int) {
	var word uint64
	w, held := uint(width)&63, uint(0)
	mask := uint64(1)<<w - 1
	for ; w <= 28 && len(values) >= 2; values = values[2:] {
		word = word<<(2*w&63) | values[0]&mask<<w | values[1]&mask
		held += 2 * w
		binary.BigEndian.PutUint64(out, word<<((64-held)&63))
		out, held = out[held>>3:], held&7
	}
	for _, v := range values {
		word = word<<w | v&mask
		held += w
		binary.BigEndian.PutUint64(out, word<<((64-held)&63))
		out, held = out[held>>3:], held&7
	}
}

func zigzag(v int64) uint64 { return uint64(v<<1 ^ v>>63) }
