// Package dectext spells decimals, for output and for ORC's statistics and filters.
package dectext

import (
	"math/bits"
	"strconv"
)

// maxDigits is the length of 2^127.
const maxDigits = 39

// Append appends the 128-bit number of these two words, with scale digits after the point.
func Append(dst []byte, hi int64, lo uint64, scale int) []byte {
	if hi < 0 {
		dst = append(dst, '-')
	}
	var buf [maxDigits]byte
	digits := appendMagnitude(buf[:0], hi, lo)
	if scale <= 0 {
		return append(dst, digits...)
	}
	if whole := len(digits) - scale; whole > 0 {
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// appendMagnitude appends the digits of a number without its sign.
func appendMagnitude(dst []byte, signed int64, lo uint64) []byte {
	hi := uint64(signed)
	if signed < 0 {
		var borrow uint64
		lo, borrow = bits.Sub64(0, lo, 0)
		hi, _ = bits.Sub64(0, hi, borrow)
	}
	if hi == 0 {
		return strconv.AppendUint(dst, lo, 10)
	}
	const lowDigits, split = 19, uint64(1e19) // hi is at most 2^63, so the quotient fits
	high, low := bits.Div64(hi, lo, split)
	dst = append(strconv.AppendUint(dst, high, 10), make([]byte, lowDigits)...)
	for i := 1; i <= lowDigits; i++ {
		dst[len(dst)-i], low = byte('0'+low%10), low/10
	}
	return dst
}
