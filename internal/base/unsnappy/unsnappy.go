// Package unsnappy expands Snappy blocks. Columns of numbers and short strings make elements of a few
// bytes, on which the libraries mispredict a branch each. They also cannot expand a block piece by piece.
package unsnappy

import (
	"encoding/binary"
	"errors"
)

var errDamaged = errors.New("a Snappy block is damaged")

// An element's head has at most longestHead bytes, and a copy at most longestCopy.
const longestHead, longestCopy = 5, 64

// Expand reports whether src is a sound block of exactly len(dst) bytes, and if so puts them in dst.
func Expand(dst, src []byte) bool {
	size, head := binary.Uvarint(src)
	if head <= 0 || size != uint64(len(dst)) {
		return false
	}
	e := expander{out: dst, in: src[head:]}
	return e.run(0, 0) && len(e.in) == 0 && e.literal == 0 && e.at == len(dst)
}

// expander takes elements from in, and writes their bytes to out from at on.
type expander struct {
	in, out []byte
	at      int
	// literal is what remains of a run of plain bytes.
	literal uint64
}

// run goes on while more than spareIn bytes are left of in, and spareOut of out. It reports whether all was sound.
func (e *expander) run(spareIn, spareOut int) bool {
	for len(e.in) > spareIn && len(e.out)-e.at > spareOut {
		if e.literal > 0 {
			n := copy(e.out[e.at:], e.in[:min(e.literal, uint64(len(e.in)))])
			e.in, e.at, e.literal = e.in[n:], e.at+n, e.literal-uint64(n)
			continue
		}
		if e.runShort(); !e.step() {
			return false
		}
	}
	return true
}

// step takes the head of one element, and carries it out if it is a copy.
func (e *expander) step() bool {
	var bytes [8]byte
	copy(bytes[:], e.in)
	head := binary.LittleEndian.Uint64(bytes[:])
	size, length, offset := 1, head>>2&63+1, uint64(0)
	switch head & 3 {
	case 0:
		if length > 60 {
			size, length = int(length)-59, head>>8&(1<<(8*(length-60))-1)+1
		}
	case 1:
		size, length, offset = 2, head>>2&7+4, head>>5&7<<8|head>>8&0xff
	case 2:
		size, offset = 3, uint64(uint16(head>>8))
	default:
		size, offset = 5, uint64(uint32(head>>8))
	}
	if size > len(e.in) {
		return false
	}
	if e.in = e.in[size:]; head&3 == 0 {
		e.literal = length
		return true
	}
	if offset == 0 || offset > uint64(e.at) || length > uint64(len(e.out)-e.at) {
		return false
	}
	// A copy that overlaps itself repeats its start.
	for from, end := e.at-int(offset), e.at+int(length); e.at < end; {
		e.at += copy(e.out[e.at:end], e.out[from:e.at])
	}
	return true
}
