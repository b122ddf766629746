// Package bloom builds and probes the bloom filters that the index keeps
// for whole stripes. They hold the codes of internal/value/valuecode.
package bloom

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

const (
	maxHashes     = 20
	minSlots      = 1 << 10
	touchedAtOnce = 256
)

// Builder collects the distinct codes of one stripe at a time.
//
// A stripe with more of them than fit in memory gets a filter of several parts,
// each with a lower rate than the last.
type Builder struct {
	fpp      float64
	maxSlots int

	// slots is a hash set at most three quarters full; 0 marks a free slot.
	slots   []uint64
	count   int
	hasZero bool

	parts   int
	encoded []byte
}

// NewBuilder returns a builder whose set of codes takes at most about memory bytes.
func NewBuilder(fpp float64, memory int64) *Builder {
	return &Builder{fpp: fpp, maxSlots: int(max(memory/8, minSlots)), slots: make([]uint64, minSlots)}
}

// Add adds codes to the open stripe.
func (b *Builder) Add(codes []uint64) {
	for some := range slices.Chunk(codes, touchedAtOnce) {
		touch(b.slots, some)
		for _, code := range some {
			if b.count*4 >= len(b.slots)*3 {
				b.makeRoom()
			}
			b.insert(code)
		}
	}
}

// touch brings the codes' first slots into the cache, many at once. Its result only keeps
// the compiler from dropping the reads.
//
//go:noinline
func touch(slots, codes []uint64) (sum uint64) {
	for _, code := range codes {
		sum += slots[firstSlot(code, len(slots))]
	}
	return sum
}

func firstSlot(code uint64, slots int) uint64 {
	return (code ^ code>>32) * 0x9e3779b97f4a7c15 >> (bits.LeadingZeros64(uint64(slots-1)) & 63)
}

func (b *Builder) insert(code uint64) {
	if code == 0 {
		b.hasZero = true
		return
	}
	mask := uint64(len(b.slots) - 1)
	for i := firstSlot(code, len(b.slots)); b.slots[i] != code; i = (i + 1) & mask {
		if b.slots[i] == 0 {
			b.slots[i] = code
			b.count++
			return
		}
	}
}

func (b *Builder) makeRoom() {
	if 2*len(b.slots) > b.maxSlots {
		b.parts++
		b.flush()
		return
	}
	old := b.slots
	b.slots, b.count = make([]uint64, 2*len(old)), 0
	clear(b.slots) // Fresh memory that is read before it is written takes two page faults.
	for _, code := range old {
		if code != 0 {
			b.insert(code)
		}
	}
}

// flush turns the set into one part. Part i of several gets 1/(i(i+1)) of the
// rate, and these shares add up to less than 1.
func (b *Builder) flush() {
	fpp := b.fpp / float64(max(1, b.parts*(b.parts+1)))
	size, _ := bloom.EstimateParameters(uint(b.count+1), fpp)
	words := make([]uint64, sizeClass((size+63)/64))
	hashes := min(max(1, uint(math.Round(-math.Log2(fpp)))), maxHashes)
	setBits(words, hashes, b.takeCodes())
	b.encoded = AppendPart(b.encoded, bloom.FromWithM(words, uint(len(words))*64, hashes))
	clear(b.slots)
	b.count, b.hasZero = 0, false
}

// takeCodes moves the codes to the start of the slots, which are then no longer a set.
func (b *Builder) takeCodes() []uint64 {
	n := 0
	for _, code := range b.slots {
		b.slots[n] = code
		n += int((code | -code) >> 63)
	}
	if b.hasZero {
		return append(b.slots[:n], 0)
	}
	return b.slots[:n]
}

// sizeClass rounds a small filter's words up by at most a sixteenth, so that
// many in a page have the same size.
func sizeClass(words uint) uint {
	const significantBits, largest = 5, 1 << 10
	if words > largest {
		return words
	}
	step := uint(1) << max(0, bits.Len(words)-significantBits)
	return (words + step - 1) / step * step
}

// EndStripe returns the encoded filter of the open stripe, which is valid until
// the next call of any method.
func (b *Builder) EndStripe() []byte {
	if b.parts > 0 {
		b.parts++
	}
	b.flush()
	encoded := b.encoded
	b.parts, b.encoded = 0, b.encoded[:0]
	return encoded
}

// Add puts a code in a filter.
func Add(filter *bloom.BloomFilter, code uint64) {
	var key [8]byte
	binary.LittleEndian.PutUint64(key[:], code)
	filter.Add(key[:])
}

// AppendPart adds to an encoded filter a part whose size is a multiple of 64 bits.
func AppendPart(dst []byte, filter *bloom.BloomFilter) []byte {
	words := filter.BitSet().Words()
	dst = wire.AppendInt(wire.AppendInt(dst, int(filter.K())), len(words))
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}
