package lookup

import (
	"encoding/binary"
	"math/bits"
)

// bitWriter packs bits from the least significant end of each byte.
type bitWriter struct {
	out     []byte
	pending uint64
	used    uint
}

// write adds the low n bits of v, up to 64.
func (w *bitWriter) write(v uint64, n uint) {
	v &= 1<<n - 1
	w.pending |= v << w.used
	if w.used += n; w.used >= 64 {
		w.out = binary.LittleEndian.AppendUint64(w.out, w.pending)
		w.used -= 64
		w.pending = v >> (n - w.used)
	}
}

// unary adds n zeros and a one.
func (w *bitWriter) unary(n uint) { w.write(1<<n, n+1) }

func (w *bitWriter) rice(v uint64, shift uint) {
	quotient := min(v>>shift, escape)
	if quotient == escape {
		shift = 64
	}
	w.unary(uint(quotient))
	w.write(v, shift)
}

// gamma adds Elias's code for v, from 1 to 2^32-1.
func (w *bitWriter) gamma(v uint64) {
	n := uint(bits.Len64(v)) - 1
	w.unary(n)
	w.write(v, n)
}

func (w *bitWriter) finish() []byte {
	size := len(w.out) + int(w.used+7)/8
	return binary.LittleEndian.AppendUint64(w.out, w.pending)[:size]
}

// bitReader reads zeros past the end of its data; position shows that it did.
type bitReader struct {
	data     []byte
	position uint
}

// peek returns at least the next 57 bits.
func (r *bitReader) peek() uint64 {
	at := r.position / 8
	if at+8 <= uint(len(r.data)) {
		return binary.LittleEndian.Uint64(r.data[at:]) >> (r.position % 8)
	}
	var last [8]byte
	copy(last[:], r.data[min(at, uint(len(r.data))):])
	return binary.LittleEndian.Uint64(last[:]) >> (r.position % 8)
}

func (r *bitReader) read(n uint) uint64 {
	if n > 56 {
		low := r.read(32)
		return low | r.read(n-32)<<32
	}
	v := r.peek() & (1<<n - 1)
	r.position += n
	return v
}

func (r *bitReader) unary(limit uint) uint {
	n := uint(bits.TrailingZeros64(r.peek() | 1<<limit))
	r.position += n + 1
	return n
}

func (r *bitReader) rice(shift uint) uint64 {
	quotient := r.unary(escape)
	if quotient == escape {
		return r.read(64)
	}
	return uint64(quotient)<<shift | r.read(shift)
}

func (r *bitReader) gamma() uint64 {
	n := r.unary(31)
	return 1<<n | r.read(n)
}
