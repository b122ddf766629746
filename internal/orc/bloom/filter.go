// Package bloom implements the bloom filters inside ORC files, whose
// hashing and bit layout the format fixes.
package bloom

import "math"

// maxHashes bounds the work that a damaged file can ask of one probe.
const maxHashes = 256

// leastExactRate is the lowest false-positive rate that small filters grow to meet.
const leastExactRate = 1e-6

// Filter is the filter of one column in one row group. Concurrent probes are
// safe while nothing is added.
type Filter struct {
	// Hashes is the number of bits set for each value.
	Hashes int
	// Bits is ORC's utf8bitset: bit p is bit p%8 of byte p/8. Its length is a
	// multiple of 8.
	Bits []byte
}

// Size returns the bytes and the number of hashes of a filter for n distinct
// values and the false-positive rate fpp. It is the rule of ORC's own writers,
// which apply it with n set to the rows in a group.
func Size(n int, fpp float64) (bytes, hashes int) {
	count := float64(max(n, 1))
	bits := int(-count * math.Log(fpp) / (math.Ln2 * math.Ln2))
	bits += 64 - bits%64
	return bits / 8, max(1, int(math.Round(float64(bits)/count*math.Ln2)))
}

// New returns an empty filter for n distinct values.
func New(n int, fpp float64) Filter {
	bytes, hashes := Size(n, fpp)
	// All probes of a value derive from two numbers, so in a filter of m bits an absent
	// value has the same probes as one of n others about 6n/m² of the time. In a small
	// filter that is the main source of false positives, so make m large enough to keep
	// it to half of the rate.
	least := math.Sqrt(12 * float64(n) / max(fpp, leastExactRate))
	bytes = max(bytes, 8*int(math.Ceil(least/64)))
	// Rounding up to whole words leaves a tiny filter many bits for each value,
	// but more hashes than the rate calls for only slow the probes.
	hashes = min(hashes, max(1, int(math.Ceil(-math.Log2(fpp)))))
	return Filter{Hashes: hashes, Bits: make([]byte, bytes)}
}

// Usable reports whether the filter is well formed. One that is not may
// contain anything.
func (f Filter) Usable() bool {
	return f.Hashes > 0 && f.Hashes <= maxHashes &&
		len(f.Bits) > 0 && len(f.Bits)%8 == 0 && len(f.Bits) <= math.MaxInt32/8
}

// Add inserts a value by its hash.
func (f Filter) Add(hash uint64) {
	size := uint32(len(f.Bits)) * 8
	probe, step := int32(hash), int32(hash>>32)
	for range f.Hashes {
		probe += step
		bit := uint32(probe^probe>>31) % size
		f.Bits[bit>>3] |= 1 << (bit & 7)
	}
}

// MayContain reports whether a value with this hash may have been added.
func (f Filter) MayContain(hash uint64) bool {
	if !f.Usable() {
		return true
	}
	size := uint32(len(f.Bits)) * 8
	probe, step := int32(hash), int32(hash>>32)
	for range f.Hashes {
		probe += step
		bit := uint32(probe^probe>>31) % size
		if f.Bits[bit>>3]&(1<<(bit&7)) == 0 {
			return false
		}
	}
	return true
}
