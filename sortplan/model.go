package sortplan

import (
	"math"
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// rankSorter orders rows by ranked columns, keeping ties in arrival order.
type rankSorter struct{ order, spare, starts []int32 }

// sort returns the rows in order. The result lasts until the next call.
func (s *rankSorter) sort(by []*profile) []int32 {
	rows := len(by[0].ranks)
	s.order, s.spare = slices.Grow(s.order[:0], rows)[:rows], slices.Grow(s.spare[:0], rows)[:rows]
	for i := range s.order {
		s.order[i] = int32(i)
	}
	for _, p := range slices.Backward(by) {
		s.starts = s.starts[:0]
		var start int32
		for _, count := range p.counts {
			s.starts, start = append(s.starts, start), start+count
		}
		for _, row := range s.order {
			next := &s.starts[p.ranks[row]]
			s.spare[*next] = row
			*next++
		}
		s.order, s.spare = s.spare, s.order
	}
	return s.order
}

// columnModel estimates a column's encoded size in any order of the rows, about
// a hundred times faster than encoding it. It knows the three things that an order
// can change: runs of equal values, rising or falling stretches, and runs of nulls.
type columnModel struct {
	*profile
	// values are the numbers that ORC would store, or else ranks.
	values []int64
	// valueBits is the cost of a value that its neighbours say nothing about, and
	// extraBits the part of that which being close to a neighbour does not save.
	valueBits, extraBits float64
}

const (
	// In a column with up to this many distinct values, each costs only its entropy.
	byteValues = 256
	// runOverhead is the cost of real run lengths over that of ideal ones.
	runOverhead = 1.8
	// restartBits is the header of a run of deltas.
	restartBits = 14
	// Steps below exactSteps are counted by value, and larger ones by their length in bits.
	exactSteps = 64
)

func newColumnModel(p *profile) *columnModel {
	m := &columnModel{profile: p, valueBits: p.entropy}
	if present := len(p.ranks) - p.nulls; p.nulls > 0 && present > 0 {
		m.valueBits = entropyBits(p.counts[1:]) / float64(present)
	}
	layout := p.vector.Type.Layout()
	if layout == column.LayoutInt || layout == column.LayoutTime {
		m.values = p.vector.Ints
		if p.distinct() > byteValues {
			m.valueBits = m.magnitudeBits()
		}
		return m
	}
	m.values = make([]int64, len(p.ranks))
	for row, rank := range p.ranks {
		m.values[row] = int64(rank)
	}
	if layout != column.LayoutBytes {
		// Floats and long decimals have no dictionary and no runs, only ZSTD's matches.
		m.extraBits = 8 + 32*float64(p.distinct())/float64(len(p.ranks))
	}
	return m
}

// magnitudeBits returns the mean cost of a value's distance from the least.
func (m *columnModel) magnitudeBits() float64 {
	least := int64(math.MaxInt64)
	for row, value := range m.values {
		if !m.vector.IsNull(row) {
			least = min(least, value)
		}
	}
	var lengths [65]int32
	digits := 0
	for row, value := range m.values {
		if !m.vector.IsNull(row) {
			length := bits.Len64(uint64(value - least))
			lengths[length]++
			digits += max(length-1, 0)
		}
	}
	return (entropyBits(lengths[:]) + float64(digits)) / float64(len(m.values)-m.nulls)
}

// bits returns the estimate for rows in the given order. Scratch has room for them.
func (m *columnModel) bits(order []int32, scratch []int64) float64 {
	values, nullBits := scratch[:len(order)], 0.0
	if m.nulls == 0 {
		for i, row := range order {
			values[i] = m.values[row]
		}
	} else {
		values, nullBits = m.withoutNulls(order, scratch)
	}
	if len(values) == 0 {
		return nullBits
	}
	rows := float64(len(values))
	best, changes := rows*m.valueBits, 0.0
	if m.vector.Type.Layout() != column.LayoutBytes || m.distinct() > byteValues {
		steps := countSteps(values)
		best, changes = min(best, steps.bits+float64(steps.turns)*(m.valueBits+restartBits)), rows-float64(steps.sizes[0])
	} else {
		changes = float64(rle.Stretches(values))
	}
	runs := changes*m.valueBits + runOverhead*flagBits(changes, rows)
	return nullBits + min(best, runs) + changes*m.extraBits
}

func (m *columnModel) withoutNulls(order []int32, scratch []int64) (values []int64, nullBits float64) {
	values = scratch[:len(order)]
	// Nulls fall at random, so a branch on them would often be mispredicted.
	count, flips, was := 0, 0, 1
	for _, row := range order {
		present := int(uint32(-m.ranks[row]) >> 31)
		values[count] = m.values[row]
		count, flips, was = count+present, flips+(present^was), present
	}
	rows := float64(len(order))
	return values[:count], min(flagBits(float64(count), rows), runOverhead*flagBits(float64(flips), rows))
}

// steps sums up the differences between neighbours.
type steps struct {
	sizes [exactSteps + 66]int32
	// turns counts the steps against the main direction: each ends a run of deltas.
	turns int
	// bits is the cost of the steps in the main direction.
	bits float64
}

func countSteps(values []int64) (s steps) {
	// Steps are counted by direction, without a branch on it.
	var sizes [2][len(s.sizes)]int32
	var last uint64
	for i := 1; i < len(values); i++ {
		step := values[i] - values[i-1]
		sign := step >> 63
		size := uint64(step ^ sign - sign)
		class := exactSteps + uint64(bits.Len64(size))
		if size == last {
			class = exactSteps
		}
		if size < exactSteps {
			class = size
		}
		sizes[sign&1][class]++
		last = size
	}
	var totals [2]int
	for direction := range sizes {
		for _, count := range sizes[direction][1:] {
			totals[direction] += int(count)
		}
	}
	s.sizes, s.turns = sizes[0], totals[1]
	if totals[1] > totals[0] {
		s.sizes, s.turns = sizes[1], totals[0]
		s.sizes[0] = sizes[0][0]
	}
	s.bits = entropyBits(s.sizes[:])
	for length, count := range s.sizes[exactSteps+1:] {
		s.bits += float64(length) * float64(count)
	}
	return s
}

// flagBits returns the bits that say which of so many rows are marked.
func flagBits(marked, rows float64) float64 {
	return entropyBits([]int32{int32(marked), int32(rows - marked)})
}
