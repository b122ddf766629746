package orcbloom

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
)

const (
	murmurSeed   = 104729
	canonicalNaN = 0x7ff8000000000000
)

// HashBytes hashes a string, varchar or binary value. The function is ORC's
// single-lane variant of Murmur3, which no stock library provides.
func HashBytes(b []byte) uint64 {
	h, length := uint64(murmurSeed), uint64(len(b))
	for ; len(b) >= 8; b = b[8:] {
		h = bits.RotateLeft64(h^mix(binary.LittleEndian.Uint64(b)), 27)*5 + 0x52dce729
	}
	if len(b) > 0 {
		var tail uint64
		for i, c := range b {
			tail |= uint64(c) << (8 * i)
		}
		h ^= mix(tail)
	}
	h ^= length
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}

func mix(k uint64) uint64 {
	return bits.RotateLeft64(k*0x87c37b91114253d5, 31) * 0x4cf5ad432745937f
}

// HashInt hashes an integer of any width, a date's day number, or a
// timestamp's milliseconds. It is Thomas Wang's mix; the shifts must be signed.
func HashInt(x int64) uint64 {
	x = ^x + x<<21
	x ^= x >> 24
	x *= 265
	x ^= x >> 14
	x *= 21
	x ^= x >> 28
	return uint64(x + x<<31)
}

// HashFloat hashes a double, or a float widened to one. Every NaN has the same
// hash, but -0 and 0 differ, so a search for zero must probe both.
func HashFloat(f float64) uint64 {
	if math.IsNaN(f) {
		return HashInt(canonicalNaN)
	}
	return HashInt(int64(math.Float64bits(f)))
}

// HashDecimal hashes a decimal, given as its unscaled value and scale.
func HashDecimal(unscaled column.Int128, scale int) uint64 {
	var buf [2*column.MaxPrecision + 4]byte
	return HashBytes(AppendDecimal(buf[:0], unscaled, scale))
}

// AppendDecimal appends the text that ORC hashes and keeps in statistics:
// plain notation without trailing zeros in the fraction, such as -0.05 or 100.
func AppendDecimal(dst []byte, unscaled column.Int128, scale int) []byte {
	if unscaled == (column.Int128{}) {
		return append(dst, '0')
	}
	if unscaled.Hi < 0 {
		dst = append(dst, '-')
	}
	var buf [column.MaxPrecision + 2]byte
	digits := appendMagnitude(buf[:0], unscaled)
	for scale > 0 && digits[len(digits)-1] == '0' {
		digits, scale = digits[:len(digits)-1], scale-1
	}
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

// appendMagnitude appends the digits of |n|.
func appendMagnitude(dst []byte, n column.Int128) []byte {
	hi, lo := uint64(n.Hi), n.Lo
	if n.Hi < 0 {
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
