package prune

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
)

// Each node of a tree sums up 1<<fanShift of the level below.
const fanShift = 4

// The flags of a node. Above the lowest level they mean "for some stripe".
const (
	mayBeNull = 1 << iota
	noValues
)

// level holds the bounds of its nodes in flat arrays: 17 bytes each.
type level struct {
	lo, hi []int64
	flags  []uint8
}

// tree holds one column's bounds for a list of stripes, and above them the
// bounds of ever larger groups of neighbours. Stripes are ordered by partition
// and least key, so for those columns it is an interval tree: a search visits
// the matches and a logarithmic number of other nodes.
//
// A bound is an integer, a float's rank or, for other types, a position in
// values. An unknown one is the least or greatest int64.
type tree struct {
	levels []level
	ranked bool
	values []filter.Value
	// whole bounds every value.
	whole filter.Bounds
}

// treeBuilder takes the bounds of stripes in order.
type treeBuilder struct {
	tree
	base level
}

func newTreeBuilder(t *column.Type, stripes int) *treeBuilder {
	return &treeBuilder{
		tree: tree{ranked: t.Layout() != column.LayoutInt && t.Layout() != column.LayoutFloat},
		base: level{make([]int64, 0, stripes), make([]int64, 0, stripes), make([]uint8, 0, stripes)},
	}
}

func (b *treeBuilder) add(bounds filter.Bounds) {
	lo, hi, flags := int64(math.MinInt64), int64(math.MaxInt64), uint8(mayBeNull)
	switch {
	case bounds.NoValues && bounds.NoNulls:
	case bounds.NoValues:
		lo, hi, flags = hi, lo, mayBeNull|noValues
	default:
		if bounds.NoNulls {
			flags = 0
		}
		if bounds.HasMin {
			lo = b.number(bounds.Min)
		}
		if bounds.HasMax {
			hi = b.number(bounds.Max)
		}
	}
	b.base.lo, b.base.hi, b.base.flags = append(b.base.lo, lo), append(b.base.hi, hi), append(b.base.flags, flags)
}

func (b *treeBuilder) number(v filter.Value) int64 {
	if !b.ranked {
		return int64(v.Num.Lo)
	}
	if n := len(b.values); n == 0 || b.values[n-1].Compare(v) != 0 {
		b.values = append(b.values, v)
	}
	return int64(len(b.values) - 1)
}

// rank sorts the values, and renumbers the bounds to match.
func (b *treeBuilder) rank() {
	order, ranks := make([]int32, len(b.values)), make([]int64, len(b.values))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(i, j int32) int { return b.values[i].Compare(b.values[j]) })
	var sorted []filter.Value
	for _, i := range order {
		if v := b.values[i]; len(sorted) == 0 || sorted[len(sorted)-1].Compare(v) != 0 {
			sorted = append(sorted, filter.Value{Num: v.Num, Bytes: bytes.Clone(v.Bytes)})
		}
		ranks[i] = int64(len(sorted) - 1)
	}
	for _, bounds := range [][]int64{b.base.lo, b.base.hi} {
		for i, n := range bounds {
			if n != math.MinInt64 && n != math.MaxInt64 {
				bounds[i] = ranks[n]
			}
		}
	}
	b.values = slices.Clone(sorted)
}

func (b *treeBuilder) finish() *tree {
	if b.ranked {
		b.rank()
	}
	t := b.tree
	t.levels = []level{b.base}
	for below := b.base; len(below.lo) > 1; below = t.levels[len(t.levels)-1] {
		n := (len(below.lo)-1)>>fanShift + 1
		above := level{make([]int64, n), make([]int64, n), make([]uint8, n)}
		for i := range n {
			from, to := i<<fanShift, min((i+1)<<fanShift, len(below.lo))
			above.lo[i], above.hi[i] = slices.Min(below.lo[from:to]), slices.Max(below.hi[from:to])
			for _, flags := range below.flags[from:to] {
				above.flags[i] |= flags
			}
		}
		t.levels = append(t.levels, above)
	}
	if top := t.levels[len(t.levels)-1]; len(top.lo) > 0 && top.lo[0] <= top.hi[0] {
		t.whole = t.between(top.lo[0], top.hi[0])
	}
	return &t
}

func (t *tree) between(lo, hi int64) (b filter.Bounds) {
	value := func(n int64) filter.Value {
		if t.ranked {
			return t.values[n]
		}
		return filter.Int(n)
	}
	if b.HasMin = lo != math.MinInt64; b.HasMin {
		b.Min = value(lo)
	}
	if b.HasMax = hi != math.MaxInt64; b.HasMax {
		b.Max = value(hi)
	}
	return b
}

// bounds returns those of one stripe.
func (t *tree) bounds(i int) filter.Bounds {
	base := &t.levels[0]
	if base.flags[i]&noValues != 0 {
		return filter.Bounds{NoValues: true}
	}
	b := t.between(base.lo[i], base.hi[i])
	b.NoNulls = base.flags[i]&mayBeNull == 0
	return b
}

// ranges returns, in the tree's numbers, the leaf's ranges that can matter, and
// the position of the first among all of them. A range that falls between two
// values has Min above Max, which the test for overlap handles as it is.
func (t *tree) ranges(leaf *filter.Leaf) (ranges []filter.IntRange, first int) {
	if !t.ranked {
		return leaf.Ints, 0
	}
	from, to := leaf.Span(t.whole)
	position := func(v filter.Value) int64 {
		return int64(sort.Search(len(t.values), func(i int) bool { return t.values[i].Compare(v) >= 0 }))
	}
	ranges = make([]filter.IntRange, 0, to-from)
	for _, r := range leaf.Ranges[from:to] {
		ranges = append(ranges, filter.IntRange{Min: position(r.Lo), Max: position(r.Hi) - 1})
	}
	return ranges, from
}

// overlap returns which of the ranges meet the values from lo to hi.
func overlap(ranges []filter.IntRange, lo, hi int64) (from, to int) {
	if len(ranges) == 1 {
		if ranges[0].Max >= lo && ranges[0].Min <= hi {
			return 0, 1
		}
		return 0, 0
	}
	from = sort.Search(len(ranges), func(i int) bool { return ranges[i].Max >= lo })
	rest := ranges[from:]
	return from, from + sort.Search(len(rest), func(i int) bool { return rest[i].Min > hi })
}

// search returns those of the given stripes whose bounds allow a row to pass the leaf.
func (t *tree) search(leaf *filter.Leaf, in spans) spans {
	s := searcher{levels: t.levels}
	if leaf.Null {
		s.passing = mayBeNull
	}
	ranges, _ := t.ranges(leaf)
	for _, within := range in {
		s.visit((bits.Len(uint(within.to-within.from))-1)/fanShift, within, ranges)
	}
	return s.found
}

type searcher struct {
	levels []level
	// passing has the flags that pass a stripe whatever its values.
	passing uint8
	found   spans
}

// visit tests the nodes of one level that hold the stripes within.
func (s *searcher) visit(height int, within span, ranges []filter.IntRange) {
	if height <= 1 && len(ranges) == 1 && s.passing == 0 {
		s.scan(within, ranges[0])
		return
	}
	l, shift := &s.levels[height], height*fanShift
	for i := within.from >> shift; i <= (within.to-1)>>shift; i++ {
		lo, hi, flags := l.lo[i], l.hi[i], l.flags[i]
		from, to := overlap(ranges, lo, hi)
		switch {
		case from == to && flags&s.passing == 0:
		case height == 0:
			if flags&noValues == 0 || flags&s.passing != 0 {
				s.found = s.found.add(i, i+1)
			}
		case to-from == 1 && flags&noValues == 0 && ranges[from].Min <= lo && hi <= ranges[from].Max:
			s.found = s.found.add(max(i<<shift, within.from), min((i+1)<<shift, within.to))
		default:
			s.visit(height-1, span{max(i<<shift, within.from), min((i+1)<<shift, within.to)}, ranges[from:to])
		}
	}
}

// scan tests one range against a few stripes, faster than a descent would.
func (s *searcher) scan(within span, r filter.IntRange) {
	base := &s.levels[0]
	lo, hi, flags := base.lo[within.from:within.to], base.hi[within.from:within.to], base.flags[within.from:within.to]
	for i := 0; i < len(lo); i++ {
		start := i
		for i < len(lo) && bit(lo[i] <= r.Max)&bit(hi[i] >= r.Min)&^(flags[i]/noValues) != 0 {
			i++
		}
		if i > start {
			s.found = s.found.add(within.from+start, within.from+i)
		}
	}
}

// bit lets tests be combined without a branch for each, which random bounds would mispredict.
func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// size returns the bytes that the tree keeps in memory.
func (t *tree) size() (size int64) {
	for _, l := range t.levels {
		size += int64(8*cap(l.lo) + 8*cap(l.hi) + cap(l.flags))
	}
	for _, v := range t.values {
		size += int64(40 + cap(v.Bytes))
	}
	return size
}
