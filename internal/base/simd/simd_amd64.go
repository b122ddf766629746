//go:build !purego

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

const registerBytes = 32

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// A shuffle converts half a register of values to their narrow width, or back.
type shuffle struct{ narrow, widen [registerBytes / 2]byte }

// shuffles is indexed by a value's size divided by 8, and then by its narrow width.
var shuffles = func() (all [2][9]shuffle) {
	const zero = 0x80
	for _, size := range []int{4, 8} {
		for width := 1; width <= size; width++ {
			s := &all[size/8][width]
			for i := range s.narrow {
				s.narrow[i], s.widen[i] = zero, zero
			}
			for i := range len(s.narrow) / size * width {
				wide := i/width*size + i%width
				s.narrow[i], s.widen[wide] = byte(wide), byte(i)
			}
		}
	}
	return all
}()

// vectorSize returns the size of a value, or 0 if the values are for the portable code.
func vectorSize[T Integer](values []T) int {
	if size := int(unsafe.Sizeof(values[0])); hasAVX2 && size > 1 && size*len(values) >= registerBytes {
		return size
	}
	return 0
}

// Bounds returns the least and the greatest of at least one value, and their
// sum, which may wrap.
func Bounds[T Integer](values []T) (low, high, sum T) {
	const step = 2 * registerBytes
	size := vectorSize(values)
	if size == 0 || size*len(values) <= step {
		return boundsPortable(values)
	}
	// The portable code gets at least one value, to start from.
	whole := (size*len(values) - 1) &^ (step - 1)
	low, high, sum = boundsPortable(values[whole/size:])
	var lanes [3][registerBytes / 8]int64
	if size == 8 {
		bounds64(&lanes, unsafe.Pointer(&values[0]), whole)
	} else {
		bounds32(&lanes, unsafe.Pointer(&values[0]), whole)
	}
	for i := range lanes[0] {
		low, high, sum = min(low, T(lanes[0][i])), max(high, T(lanes[1][i])), sum+T(lanes[2][i])
	}
	return low, high, sum
}

// Narrow stores each value minus base in width bytes, little-endian.
func Narrow[T Integer](dst []byte, values []T, base T, width int) {
	size := vectorSize(values)
	if size == 0 {
		narrowPortable(dst, values, base, width)
		return
	}
	dst, mask := dst[:len(values)*width+Padding], &shuffles[size/8][width].narrow
	if size == 8 {
		narrow64(unsafe.Pointer(&values[0]), &dst[0], len(values), width, int64(base), mask)
	} else {
		narrow32(unsafe.Pointer(&values[0]), &dst[0], len(values), width, int64(base), mask)
	}
}

// Widen fills values with what [Narrow] stored.
func Widen[T Integer](values []T, src []byte, base T, width int) {
	size := vectorSize(values)
	if size == 0 {
		widenPortable(values, src, base, width)
		return
	}
	src, mask := src[:len(values)*width+Padding], &shuffles[size/8][width].widen
	if size == 8 {
		widen64(unsafe.Pointer(&values[0]), &src[0], len(values), width, int64(base), mask)
	} else {
		widen32(unsafe.Pointer(&values[0]), &src[0], len(values), width, int64(base), mask)
	}
}

// Prefetch starts to bring data into the processor's cache.
//
//go:noescape
func Prefetch(data []byte)

// The bounds functions give the lows, the highs and the sums of four lanes.

//go:noescape
func bounds64(lanes *[3][4]int64, values unsafe.Pointer, bytes int)

//go:noescape
func bounds32(lanes *[3][4]int64, values unsafe.Pointer, bytes int)

// The others need a register's worth of values, as their last step overlaps the one before.

//go:noescape
func narrow64(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)

//go:noescape
func narrow32(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)

//go:noescape
func widen64(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)

//go:noescape
func widen32(values unsafe.Pointer, packed *byte, count, width int, base int64, mask *[16]byte)
