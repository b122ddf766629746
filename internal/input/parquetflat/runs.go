package parquetflat

import (
	"encoding/binary"
	"math"
)

// runs decodes Parquet's mix of repeated and bit-packed numbers, which holds dictionary codes, booleans and levels.
type runs struct {
	in    *window
	width int
	// The current run has repeats more copies of value, or else groups more groups of eight.
	repeats, groups int
	value           int32
	// The last ready numbers of group are decoded and not yet handed out.
	group [8]int32
	ready int
}

func (r *runs) nextRun() bool {
	head, ok := r.in.uvarint()
	if !ok || head < 2 || head > math.MaxInt32 {
		return false
	}
	if head&1 != 0 {
		r.groups = int(head >> 1)
		return true
	}
	size := (r.width + 7) >> 3
	stored := r.in.take(size)
	if stored == nil {
		return false
	}
	r.repeats, r.value = int(head>>1), int32(binary.LittleEndian.Uint64(stored[:8])&(1<<(8*size)-1))
	return true
}

func (r *runs) read(dst []int32) bool {
	for len(dst) > 0 {
		var n int
		switch {
		case r.ready > 0:
			n = copy(dst, r.group[8-r.ready:])
			r.ready -= n
		case r.repeats > 0:
			n = min(r.repeats, len(dst))
			fill(dst[:n], r.value)
			r.repeats -= n
		case r.groups > 0:
			n = 8 * min(r.groups, len(dst)/8)
			to := dst[:n]
			if n == 0 {
				to, r.ready = r.group[:], 8
			}
			packed := r.in.take(len(to) / 8 * r.width)
			if packed == nil {
				return false
			}
			unpack(to, packed, r.width)
			r.groups -= len(to) / 8
		case !r.nextRun():
			return false
		}
		dst = dst[n:]
	}
	return true
}

// readValidity turns the definition levels of a page into a bitmap, in valid's buffer. Packed levels are one already.
func readValidity(valid []byte, levels *window, rows int) (_ []byte, ok bool) {
	r, valid := runs{in: levels, width: 1}, valid[:0]
	for at, n := 0, 0; at < rows; at, r.repeats, r.groups = at+n, 0, 0 {
		if !r.nextRun() || r.value > 1 {
			return valid, false
		}
		if n = int(min(int64(rows-at), int64(r.repeats)+8*int64(r.groups))); n == rows && r.value == 1 {
			break
		}
		if at == 0 {
			clear(resize(&valid, rows>>3+padding))
		}
		switch {
		case r.groups > 0:
			packed := levels.take((n + 7) >> 3)
			if packed == nil {
				return valid, false
			}
			for i := 0; i < n; i += wordBits {
				setBits(valid, at+i, wordAt(packed[:len(packed)+padding], i), n-i)
			}
		case r.value == 1:
			for i := 0; i < n; i += wordBits {
				setBits(valid, at+i, math.MaxUint64, n-i)
			}
		}
	}
	return valid, true
}

// wordBits is how many bits fit in a word that starts anywhere in a byte.
const wordBits = 56

// setBits writes the lowest n bits of word, but no more than wordBits, where all bits from at on are zero.
func setBits(valid []byte, at int, word uint64, n int) {
	to := valid[at>>3:]
	binary.LittleEndian.PutUint64(to, uint64(to[0])|word&(1<<min(n, wordBits)-1)<<(at&7))
}

// unpack reads groups of eight numbers, packed from the lowest bit up. src has padding after them.
// Each loop takes as many numbers from one word as are sure to lie in it.
func unpack[T int32 | int64](dst []T, src []byte, width int) {
	src = src[:len(src)+padding]
	mask, shift := uint64(1)<<width-1, uint(width)&63
	switch {
	case width <= 8:
		for at := 0; len(dst) >= 8; dst, at = dst[8:], at+width {
			word := binary.LittleEndian.Uint64(src[at : at+8])
			dst[0], word = T(word&mask), word>>shift
			dst[1], word = T(word&mask), word>>shift
			dst[2], word = T(word&mask), word>>shift
			dst[3], word = T(word&mask), word>>shift
			dst[4], word = T(word&mask), word>>shift
			dst[5], word = T(word&mask), word>>shift
			dst[6], dst[7] = T(word&mask), T(word>>shift&mask)
		}
	case width <= 16:
		for bit := 0; len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
			word := wordAt(src, bit)
			dst[0], word = T(word&mask), word>>shift
			dst[1], word = T(word&mask), word>>shift
			dst[2], dst[3] = T(word&mask), T(word>>shift&mask)
		}
	case width <= 56:
		for i := range dst {
			dst[i] = T(wordAt(src, i*width) & mask)
		}
	default:
		for i := range dst {
			dst[i] = T((wordAt(src, i*width)&math.MaxUint32 | wordAt(src, i*width+32)<<32) & mask)
		}
	}
}

// wordAt returns the bits from the given one to the end of the eighth byte.
func wordAt(src []byte, bit int) uint64 {
	at := bit >> 3
	return binary.LittleEndian.Uint64(src[at:at+8]) >> (bit & 7)
}

func fill(dst []int32, value int32) {
	for four := [4]int32{value, value, value, value}; len(dst) >= 4; dst = dst[4:] {
		*(*[4]int32)(dst) = four
	}
	for i := range dst {
		dst[i] = value
	}
}
