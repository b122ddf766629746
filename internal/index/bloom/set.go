package bloom

import (
	"math/bits"

	"github.com/orcsmith/orcsmith/internal/base/murmur"
)

// setBits adds codes to a filter's words, exactly as [Add] does. It is four times as fast, since
// it knows the length of a code and does not divide.
func setBits(words []uint64, hashes uint, codes []uint64) {
	size := uint64(len(words)) * 64
	inverse := ^uint64(0) / size
	set := func(location uint64) {
		quotient, _ := bits.Mul64(location, inverse)
		bit := location - quotient*size
		// The quotient may be one too low. Here min would compile to a branch, often mispredicted.
		bit -= size &^ uint64(int64(bit-size)>>63)
		words[bit>>6] |= 1 << (bit & 63)
	}
	for _, code := range codes {
		// The library hashes the code, and the code with a byte 1 after it.
		low := murmur.MixLow(code)
		a, b := finishMurmur(low, 0, 8)
		c, d := finishMurmur(low, murmurOfOne, 9)
		starts, steps := [2]uint64{a, b}, [4]uint64{c, d, d, c}
		for i := range uint64(hashes) {
			set(starts[i&1] + i*steps[i&3])
		}
	}
}

var murmurOfOne = murmur.MixHigh(1)

func finishMurmur(low, high, length uint64) (uint64, uint64) {
	low, high = low^length, high^length
	low += high
	low, high = murmur.Avalanche(low), murmur.Avalanche(high+low)
	return low + high, low + 2*high
}
