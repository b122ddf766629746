// Package murmur has the steps of MurmurHash3 that ORC's bloom filters and the index's share.
// Stored filters depend on them, so they must never change.
package murmur

import "math/bits"

const c1, c2 = 0x87c37b91114253d5, 0x4cf5ad432745937f

// MixLow scrambles a word for the first of the hash's two lanes.
func MixLow(word uint64) uint64 { return bits.RotateLeft64(word*c1, 31) * c2 }

// MixHigh scrambles a word for the second lane.
func MixHigh(word uint64) uint64 { return bits.RotateLeft64(word*c2, 33) * c1 }

// Avalanche is a lane's last step, after which each bit depends on all.
func Avalanche(h uint64) uint64 {
	h = (h ^ h>>33) * 0xff51afd7ed558ccd
	h = (h ^ h>>33) * 0xc4ceb9fe1a85ec53
	return h ^ h>>33
}
