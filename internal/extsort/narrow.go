package extsort

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// wordPadding follows narrow values, so that each is moved as a whole word.
const wordPadding = 8

type integer interface {
	~int64 | ~int32 | ~uint8
}

// narrow holds integers in as few whole bytes as their range needs. With width
// 0 they are base, base+step, and so on.
type narrow struct {
	base, step int64
	width      int
	data       []byte
}

func appendNarrow[T integer](dst []byte, values []T) []byte {
	base, step, steady := progression(values)
	if steady {
		return binary.AppendVarint(binary.AppendVarint(append(dst, 0), base), step)
	}
	base, width := span(values)
	dst, out := reserveNarrow(dst, len(values), base, width)
	storeNarrow(out, values, base, width)
	return dst
}

// appendPermuted is appendNarrow of all values, in the order of rows. Finding
// their range brings them into the cache for the gather.
func appendPermuted[T integer](dst []byte, values []T, rows []int32) []byte {
	base, width := span(values)
	if width == 0 {
		return appendNarrow(dst, values[:1])
	}
	dst, out := reserveNarrow(dst, len(rows), base, width)
	storePermuted(out, values, rows, base, width)
	return dst
}

// span returns the least value, and the bytes that the others need above it.
func span[T integer](values []T) (base int64, width int) {
	low, high := values[0], values[0]
	for _, v := range values {
		low, high = min(low, v), max(high, v)
	}
	return int64(low), (bits.Len64(uint64(int64(high)-int64(low))) + 7) / 8
}

func reserveNarrow(dst []byte, count int, base int64, width int) (all, room []byte) {
	dst = binary.AppendVarint(append(dst, byte(width)), base)
	start, size := len(dst), count*width+wordPadding
	dst = slices.Grow(dst, size)[:start+size]
	clear(dst[len(dst)-wordPadding:])
	return dst, dst[start:]
}

func storePermuted[T integer](out []byte, values []T, rows []int32, base int64, width int) {
	if width == 1 {
		out = out[:len(rows)]
		for i, row := range rows {
			out[i] = byte(int64(values[row]) - base)
		}
		return
	}
	at := 0
	for _, row := range rows {
		binary.LittleEndian.PutUint64(out[at:at+8:at+8], uint64(int64(values[row])-base))
		at += width
	}
}

func storeNarrow[T integer](out []byte, values []T, base int64, width int) {
	at := 0
	for _, v := range values {
		binary.LittleEndian.PutUint64(out[at:at+8:at+8], uint64(int64(v)-base))
		at += width
	}
}

func progression[T integer](values []T) (base, step int64, steady bool) {
	if len(values) == 0 {
		return 0, 0, true
	}
	base = int64(values[0])
	if len(values) > 1 {
		step = int64(values[1]) - base
	}
	for i, v := range values {
		if int64(v) != base+int64(i)*step {
			return 0, 0, false
		}
	}
	return base, step, true
}

func (r *pageReader) narrow(count int) narrow {
	n := narrow{width: int(r.bytes(1)[0]), base: r.varint()}
	if n.width == 0 {
		n.step = r.varint()
	} else {
		n.data = r.bytes(count*n.width + wordPadding)
	}
	return n
}

func (n *narrow) mask() uint64 { return 1<<(8*n.width) - 1 }

func (n *narrow) at(i int) int64 {
	if n.width == 0 {
		return n.base + int64(i)*n.step
	}
	return n.base + int64(binary.LittleEndian.Uint64(n.data[i*n.width:])&n.mask())
}

// appendWide appends values from to to of n, each plus shift.
func appendWide[T integer](dst []T, n *narrow, from, to int, shift int64) []T {
	start := len(dst)
	dst = slices.Grow(dst, to-from)[:start+to-from]
	out, base := dst[start:], n.base+shift
	if n.width == 0 {
		base += int64(from) * n.step
		for i := range out {
			out[i] = T(base + int64(i)*n.step)
		}
		return dst
	}
	data, width, mask := n.data, n.width, n.mask()
	if width == 1 {
		for i, b := range data[from:][:len(out)] {
			out[i] = T(base + int64(b))
		}
		return dst
	}
	at := from * width
	for i := range out {
		out[i] = T(base + int64(binary.LittleEndian.Uint64(data[at:at+8:at+8])&mask))
		at += width
	}
	return dst
}
