package filter

import (
	"math/bits"
	"sort"
)

// intSet is a hash set of whole numbers. Most rows fail a list of values, so a bit for each hash, which stays in
// the processor's cache, turns those away first.
type intSet struct {
	sieve []uint64
	// slots has the numbers but for empty, which marks an unused slot.
	slots                 []int64
	empty                 int64
	sieveShift, slotShift int
}

func hashInt(n int64) uint64 {
	hi, lo := bits.Mul64(uint64(n), 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0xff51afd7ed558ccd
}

// newIntSet takes sorted ranges of one number each.
func newIntSet(points []IntRange) *intSet {
	const sieveBits = 4 // for each slot, as a power of two
	size := max(bits.Len(uint(2*len(points))), 6)
	s := &intSet{sieve: make([]uint64, 1<<(size+sieveBits-6)), slots: make([]int64, 1<<size), sieveShift: 64 - size - sieveBits, slotShift: 64 - size}
	for _, p := range points {
		if p.Min == s.empty {
			s.empty++
		}
	}
	for i := range s.slots {
		s.slots[i] = s.empty
	}
	for _, p := range points {
		hash := hashInt(p.Min)
		s.sieve[hash>>s.sieveShift>>6] |= 1 << (hash >> s.sieveShift & 63)
		s.slots[s.place(p.Min)] = p.Min
	}
	return s
}

// place returns the slot that has a number, or else the one that would.
func (s *intSet) place(n int64) uint64 {
	at := hashInt(n) >> s.slotShift
	for s.slots[at] != n && s.slots[at] != s.empty {
		at = (at + 1) & uint64(len(s.slots)-1)
	}
	return at
}

func (s *intSet) test(values []int64, mask []byte) {
	sieve, shift := s.sieve, s.sieveShift&63
	for i, n := range values[:len(mask)] {
		hash := hashInt(n) >> shift
		if mask[i] = 0; sieve[hash>>6]>>(hash&63)&1 != 0 {
			mask[i] = bit(s.slots[s.place(n)] != s.empty)
		}
	}
}

// testAscending tests the leading values that ascend, as a key's do, in one pass through the ranges. It returns how many there were.
func testAscending(ranges []IntRange, values []int64, mask []byte) int {
	count := 1
	for count < len(values) && values[count-1] <= values[count] {
		count++
	}
	clear(mask[:count])
	for at := 0; at < count; {
		first := values[at]
		if len(ranges) > 1 && ranges[1].Max < first {
			ranges = ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].Max >= first }):]
		}
		if len(ranges) == 0 {
			break
		}
		for r := ranges[0]; at < count && values[at] <= r.Max; at++ {
			mask[at] = bit(values[at] >= r.Min)
		}
		ranges = ranges[1:]
	}
	return count
}
