package bloom

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/dectext"
	"github.com/orcsmith/orcsmith/internal/base/murmur"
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
		h = bits.RotateLeft64(h^murmur.MixLow(binary.LittleEndian.Uint64(b)), 27)*5 + 0x52dce729
	}
	if len(b) > 0 {
		var tail uint64
		for i, c := range b {
			tail |= uint64(c) << (8 * i)
		}
		h ^= murmur.MixLow(tail)
	}
	return murmur.Avalanche(h ^ length)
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
	if dst = dectext.Append(dst, unscaled.Hi, unscaled.Lo, scale); scale > 0 {
		dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	}
	return dst
}
