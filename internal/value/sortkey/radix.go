package sortkey

import (
	"math/bits"
	"slices"
)

const (
	insertionLimit = 20
	maxRadixBits   = 11
	twoDigitsFrom  = 1 << maxRadixBits
)

// sortWords is a stable radix sort from the highest bit that varies.
func (s *Sorter) sortWords(items []item) {
	if len(items) <= insertionLimit {
		insertionSort(items)
		return
	}
	low, high, unsorted := items[0].word, items[0].word, false
	for _, it := range items {
		unsorted = unsorted || it.word < high
		low, high = min(low, it.word), max(high, it.word)
	}
	if !unsorted {
		return
	}
	if width := bits.Len64(high - low); len(items) >= twoDigitsFrom && width > maxRadixBits {
		s.sortTwoDigits(items, low, uint(max(0, width-2*maxRadixBits)))
		return
	}
	shift := max(0, bits.Len64(high-low)-min(maxRadixBits, bits.Len(uint(len(items)))))
	base := len(s.counts)
	s.counts = append(s.counts, make([]int32, (high-low)>>shift+1)...)
	ends := s.counts[base:]
	s.distribute(items, ends, low, uint(shift))
	if shift > 0 {
		var start int32
		for _, end := range ends {
			if end-start > 1 {
				s.sortWords(items[start:end])
			}
			start = end
		}
	}
	s.counts = s.counts[:base]
}

// sortTwoDigits sorts many items by twice as many bits as one pass can take, the
// lower digit first. That leaves few ties, and so few mispredicted branches.
func (s *Sorter) sortTwoDigits(items []item, low uint64, shift uint) {
	const (
		buckets, mask = 1 << maxRadixBits, 1<<maxRadixBits - 1
		// The digits sit above an item's position.
		lowerAt, upperAt = 32, 32 + maxRadixBits
	)
	n := len(items)
	s.digits = slices.Grow(s.digits[:0], 2*n)[:2*n]
	digits, spare := s.digits[:n], s.digits[n:]
	var lower, upper [buckets]int32
	for i, it := range items {
		d := (it.word-low)>>(shift&63)<<lowerAt | uint64(i)
		digits[i] = d
		lower[d>>lowerAt&mask]++
		upper[d>>upperAt&mask]++
	}
	countsToStarts(lower[:])
	countsToStarts(upper[:])
	for _, d := range digits {
		at := &lower[d>>lowerAt&mask]
		spare[*at] = d
		*at++
	}
	sorted := s.spare[:n]
	for _, d := range spare {
		at := &upper[d>>upperAt&mask]
		sorted[*at] = items[uint32(d)]
		*at++
	}
	copy(items, sorted)
	if shift == 0 {
		return
	}
	for i := 1; i < n; i++ {
		if items[i].word >= items[i-1].word {
			continue
		}
		// Only items of the same digits can be out of order.
		top, start, end := (items[i].word-low)>>shift, i-1, i+1
		for start > 0 && (items[start-1].word-low)>>shift == top {
			start--
		}
		for end < n && (items[end].word-low)>>shift == top {
			end++
		}
		s.sortWords(items[start:end])
		i = end
	}
}

func countsToStarts(counts []int32) {
	var total int32
	for i, count := range counts {
		counts[i], total = total, total+count
	}
}

// distribute groups items by their top bits, and leaves where each group ends.
func (s *Sorter) distribute(items []item, ends []int32, low uint64, shift uint) {
	shift &= 63
	for _, it := range items {
		ends[(it.word-low)>>shift]++
	}
	countsToStarts(ends)
	spare := s.spare
	for _, it := range items {
		at := &ends[(it.word-low)>>shift]
		spare[*at] = it
		*at++
	}
	copy(items, spare)
}

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		it, j := items[i], i
		for ; j > 0 && items[j-1].word > it.word; j-- {
			items[j] = items[j-1]
		}
		items[j] = it
	}
}
