package encode

import (
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// bloomEntryOverhead is the bytes of protobuf around a filter's bits.
const bloomEntryOverhead = 8

// BloomConfig says how filters are sized. By default each fits its own row group.
type BloomConfig struct {
	FPP float64
	// Uniform sizes all filters of a stripe for its fullest row group.
	Uniform bool
	// Fixed, if not zero, is the number of values that every filter is sized for.
	Fixed int
}

// bloomGroup is what a row group's filter must hold.
type bloomGroup struct {
	hashes []uint64
	// saturated makes the filter match everything.
	saturated bool
}

// bloomBuilder collects the filters of one column in the open stripe.
type bloomBuilder struct {
	config *BloomConfig
	open   bloomGroup
	// waiting has the groups whose filters cannot be sized until the stripe ends.
	waiting []bloomGroup
	fullest int
	index   meta.BloomIndex
	size    int
}

func (b *bloomBuilder) add(hash uint64) { b.open.hashes = append(b.open.hashes, hash) }

// addChanges adds the hash of each value that differs from the one before.
func addChanges[T comparable](b *bloomBuilder, values []T, hash func(T) uint64) {
	for i, v := range values {
		if i == 0 || v != values[i-1] {
			b.add(hash(v))
		}
	}
}

// dropDuplicates leaves the open group's distinct hashes.
func (b *bloomBuilder) dropDuplicates(s *Scratch) {
	hashes := b.open.hashes
	shift := bits.LeadingZeros64(uint64(2*len(hashes) + 1))
	slots := resize(&s.slots, 1<<(64-shift)) // an index into hashes plus one, or 0
	clear(slots)
	n := 0
	for _, hash := range hashes {
		i := int(hash * 0x9e3779b97f4a7c15 >> shift)
		for slots[i] != 0 && hashes[slots[i]-1] != hash {
			i = (i + 1) & (len(slots) - 1)
		}
		if slots[i] == 0 {
			hashes[n] = hash
			n++
			slots[i] = int32(n)
		}
	}
	b.open.hashes = hashes[:n]
}

func (b *bloomBuilder) endGroup() {
	if b.config.Uniform {
		b.waiting = append(b.waiting, bloomGroup{slices.Clone(b.open.hashes), b.open.saturated})
		b.fullest = max(b.fullest, len(b.open.hashes))
	} else {
		b.build(b.open, len(b.open.hashes))
	}
	b.open = bloomGroup{hashes: b.open.hashes[:0]}
}

func (b *bloomBuilder) build(group bloomGroup, values int) {
	filter := bloom.New(max(values, b.config.Fixed), b.config.FPP)
	for _, hash := range group.hashes {
		filter.Add(hash)
	}
	if group.saturated {
		for i := range filter.Bits {
			filter.Bits[i] = 0xff
		}
	}
	b.index.Filters = append(b.index.Filters, meta.BloomFilter(filter))
	b.size += b.stored(len(group.hashes), len(filter.Bits))
}

// stored estimates the compressed bytes of a filter: a sparse one takes about
// this much for each value, and a full one does not compress.
func (b *bloomBuilder) stored(values, size int) int {
	full, _ := bloom.Size(values, b.config.FPP)
	return bloomEntryOverhead + min(size, full*(1+bits.Len(uint(size/full)))*3/4)
}

// estimate returns about the bytes of the stripe's filters.
func (b *bloomBuilder) estimate() int {
	total := b.size
	size, _ := bloom.Size(max(b.fullest, len(b.open.hashes), b.config.Fixed), b.config.FPP)
	for _, group := range b.waiting {
		total += b.stored(len(group.hashes), size)
	}
	if len(b.open.hashes) > 0 {
		total += b.stored(len(b.open.hashes), size)
	}
	return total
}

// finish returns the stripe's filter stream, uncompressed, and starts afresh.
func (b *bloomBuilder) finish() []byte {
	for _, group := range b.waiting {
		b.build(group, b.fullest)
	}
	encoded := b.index.Marshal(nil)
	*b = bloomBuilder{config: b.config, open: b.open}
	return encoded
}
