package group

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// The functions that aggregate.
const (
	Count = "count"
	Sum   = "sum"
	Min   = "min"
	Max   = "max"
	Avg   = "avg"
)

var bigint = &column.Type{Kind: column.BigInt}

// Aggregate is one value for each group. All but a count of rows pass over nulls.
type Aggregate struct {
	Function string
	// Column is a position in the input, or -1 to count rows.
	Column int
	// Distinct takes each value once in a group.
	Distinct bool
	// Type is that of [ResultType], and Text names the aggregate in errors.
	Type *column.Type
	Text string
}

// ResultType returns the type that a function gives for a column. A sum of bigints is a
// decimal, as a few million phone numbers already overflow 64 bits.
func ResultType(function string, of *column.Type) (*column.Type, error) {
	switch {
	case function == Count:
		return bigint, nil
	case function == Min || function == Max:
		if of.Nested() {
			return nil, fmt.Errorf("%s has no order", of)
		}
		return of, nil
	case !calc.IsNumber(of):
		return nil, fmt.Errorf("%s takes numbers, not %s", function, clock.Plain(of))
	case function == Avg || of.Layout() == column.LayoutFloat:
		return &column.Type{Kind: column.Double}, nil
	case of.Kind == column.BigInt || of.Kind == column.Decimal:
		return &column.Type{Kind: column.Decimal, Precision: column.MaxPrecision, Scale: of.Scale}, nil
	}
	return bigint, nil
}

// state is an aggregate of each group so far.
type state interface {
	// grow makes room for so many groups in all.
	grow(groups int)
	// add takes a value for each of the groups. v is nil for a count of rows.
	add(groups []int32, v *column.Vector) error
	// results appends those of some groups.
	results(dst *column.Vector, from, to int) error
	memory() int64
}

// runAdder is a state that can take the rows of a group together.
type runAdder interface {
	// addRuns is add, given the rows at which the group may change. It reports false, and does nothing, if the values do not suit.
	addRuns(groups, starts []int32, v *column.Vector) bool
}

func endOf(starts []int32, run, rows int) int {
	if run+1 < len(starts) {
		return int(starts[run+1])
	}
	return rows
}

func newState(a Aggregate, spec Spec) state {
	if a.Column < 0 {
		return new(counter)
	}
	of := spec.Input.Fields[a.Column].Type
	switch {
	case a.Distinct:
		a.Distinct = false
		pair := &column.Schema{Fields: []column.Field{{Type: bigint}, {Type: of}}}
		return &distinct{state: newState(a, spec), pairs: New(Spec{Input: pair, Keys: 2, Memory: spec.Memory, SpillDir: spec.SpillDir}), batch: column.NewBatch(pair)}
	case a.Function == Count:
		return new(counter)
	case a.Function == Min || a.Function == Max:
		return newExtreme(of, a.Function == Max)
	case of.Layout() == column.LayoutFloat:
		return &floatSum{Aggregate: a}
	}
	return &exactSum{Aggregate: a, scale: of.Scale}
}

func grown[T any](s []T, n int) []T { return append(s, make([]T, n-len(s))...) }

type counter struct{ counts []int64 }

func (c *counter) grow(groups int) { c.counts = grown(c.counts, groups) }
func (c *counter) memory() int64   { return 8 * int64(cap(c.counts)) }

func (c *counter) add(groups []int32, v *column.Vector) error {
	counts := c.counts
	if v == nil || len(v.Valid) == 0 {
		for _, g := range groups {
			counts[g]++
		}
		return nil
	}
	for i, g := range groups {
		counts[g] += int64(v.Valid[i>>3] >> (i & 7) & 1)
	}
	return nil
}

func (c *counter) addRuns(groups, starts []int32, v *column.Vector) bool {
	if v != nil && bitmap.HasNulls(v.Valid, v.Len) {
		return false
	}
	for run, start := range starts {
		c.counts[groups[start]] += int64(endOf(starts, run, len(groups)) - int(start))
	}
	return true
}

func (c *counter) results(dst *column.Vector, from, to int) error {
	dst.Ints = append(dst.Ints, c.counts[from:to]...)
	dst.Extend(to - from)
	return nil
}

// distinct groups the pairs of a group and a value, which may spill, and in the end aggregates each pair once.
type distinct struct {
	state
	pairs *Grouper
	batch *column.Batch
}

func (d *distinct) add(groups []int32, v *column.Vector) error {
	numbers := d.batch.Columns[0]
	numbers.Reset()
	for _, g := range groups {
		numbers.Ints = append(numbers.Ints, int64(g))
	}
	numbers.Len, d.batch.Len, d.batch.Columns[1] = len(groups), len(groups), v
	return d.pairs.Add(d.batch)
}

func (d *distinct) settle(ctx context.Context) error {
	var groups []int32
	return d.pairs.Emit(ctx, func(b *column.Batch) error {
		groups = groups[:0]
		for _, g := range b.Columns[0].Ints {
			groups = append(groups, int32(g))
		}
		return d.state.add(groups, b.Columns[1])
	})
}
