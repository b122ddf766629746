package bloom

import "math/bits"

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
		low := bits.RotateLeft64(code*murmur1, 31) * murmur2
		a, b := finishMurmur(low, 0, 8)
		c, d := finishMurmur(low, murmurOfOne, 9)
		starts, steps := [2]uint64{a, b}, [4]uint64{c, d, d, c}
		for i := range uint64(hashes) {
			set(starts[i&1] + i*steps[i&3])
		}
	}
}

// The multipliers of the 128-bit MurmurHash3.
const murmur1, murmur2 uint64 = 0x87c37b91114253d5, 0x4cf5ad432745937f

var murmurOfOne = bits.RotateLeft64(murmur2, 33) * murmur1

func finishMurmur(low, high, length uint64) (uint64, uint64) {
	low, high = low^length, high^length
	low += high
	low, high = avalanche(low), avalanche(high+low)
	return low + high, low + 2*high
}

func avalanche(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}
