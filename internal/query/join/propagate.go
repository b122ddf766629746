package join

import (
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

const (
	// maxKeys is the most keys carried from one side to the other, and keyMemory
	// the share of the budget that each needs.
	maxKeys   = 1 << 17
	keyMemory = 4 << 10
	// assumedSelectivity is how many rows a condition is taken to reject, for
	// each that it passes, in the stripes that it does not rule out.
	assumedSelectivity = 32
)

// pushDown gives each side the part of the filter that it can apply alone, and
// returns what is left to test on joined rows.
func (e *execution) pushDown() (residual *filter.Node) {
	outer := e.Outer && !e.rejectsUnmatched()
	for s, side := range e.sides {
		key := e.keys[s]
		in := &input{
			Side: side, side: s, key: key, keyType: e.schemas[s].Fields[key].Type, columns: []int{key},
			filter: filter.All, keep: outer && s == left,
		}
		e.inputs[s] = in
		// Dropping a right row from an outer join would leave its left row unmatched.
		if s == left || !outer {
			in.filter = e.Filter.Rewrite(func(test *filter.Node) *filter.Node { return e.testOn(in, test, outer) })
		} else {
			in.filter = e.Filter.Rewrite(func(test *filter.Node) *filter.Node { return e.carried(in, test) })
		}
		in.filtered = in.filter != filter.All
		if !in.keep {
			in.filter = filter.AllOf(in.filter, in.within(filter.Everything(), false))
		}
	}
	return filter.AllOf(slices.DeleteFunc(slices.Clone(e.Filter.Conjuncts()), func(n *filter.Node) bool {
		return e.onlyOn(left, n) || !outer && e.onlyOn(right, n)
	})...)
}

// rejectsUnmatched reports whether the filter fails every row whose right side
// is null, which makes an outer join an inner one.
func (e *execution) rejectsUnmatched() bool {
	return e.Filter.Predict(func(l *filter.Leaf) filter.Verdict {
		if s, _ := e.locate(l.Column); s == right {
			return l.Predict(filter.Bounds{NoValues: true})
		}
		return filter.Maybe
	}) == filter.Never
}

func (e *execution) onlyOn(side int, n *filter.Node) bool {
	return !slices.ContainsFunc(n.Columns(), func(c int) bool { s, _ := e.locate(c); return s != side })
}

// testOn returns what a test of a joined row implies for one side's row.
func (e *execution) testOn(in *input, test *filter.Node, outer bool) *filter.Node {
	switch {
	case e.onlyOn(in.side, test):
		return test.Renumber(func(c int) int { _, position := e.locate(c); return position })
	case outer && test.Leaf.Null:
		return filter.All // any left row may go unmatched, and so pass
	}
	return e.carried(in, test)
}

// carried returns what a test of the other side's key implies for this side's.
func (e *execution) carried(in *input, test *filter.Node) *filter.Node {
	s, position := e.locate(test.Leaf.Column)
	if s == in.side || position != e.keys[s] || e.NoPropagation || e.padded {
		return filter.All
	}
	return e.onClockOf(in, test.Leaf.Carry(in.key, in.keyType))
}

// within returns the filter for a range of the side's keys.
func (in *input) within(r filter.Range, null bool) *filter.Node {
	return filter.Within(in.key, in.keyType, []filter.Range{r}, null)
}

func (e *execution) mayRestrict(in *input) bool { return !in.keep && !e.NoPropagation && !e.padded }

func (e *execution) keyLimit() int { return int(min(maxKeys, e.Memory/keyMemory)) }

// propagateKeys reads the keys of the more selective side. If they are few,
// they become a filter on both sides.
func (e *execution) propagateKeys(ctx context.Context) error {
	from := e.inputs[left]
	if e.mayRestrict(from) && e.inputs[right].likelyRows() <= from.likelyRows() {
		from = e.inputs[right]
	}
	to := e.other(from)
	smaller, _ := e.bySize()
	switch {
	case !e.mayRestrict(to) || from.likelyRows() > to.rows:
		return nil
	case !from.filtered && from.rows > int64(e.keyLimit()):
		return nil
	case !e.merges() && from == smaller:
		return nil // its hash table will give the keys without another read
	case from.Table == nil:
		e.selective = from // likewise, and it may be too costly to run twice
		return nil
	}
	keys := NewKeys(from.keyType, e.keyLimit())
	var rows int64
	request := scan.Request{Filter: from.filter, Columns: []int{from.key}, Memory: e.Memory / 2, Threads: e.Threads}
	err := from.Run(ctx, request, func(b *column.Batch) error {
		rows += int64(b.Len)
		return keys.Add(b.Columns[0])
	})
	if errors.Is(err, ErrManyKeys) {
		return nil
	}
	if err != nil {
		return err
	}
	from.rows = rows
	from.filter = filter.AllOf(from.among(keys), from.filter)
	to.filter = filter.AllOf(to.among(keys), to.filter)
	return to.estimate(ctx)
}

func (in *input) likelyRows() int64 {
	if in.filtered {
		return in.rows / assumedSelectivity
	}
	return in.rows
}

// among returns the filter for the side's rows that have one of the keys, or that are kept without any.
func (in *input) among(keys *Keys) *filter.Node {
	return filter.AnyOf(keys.Filter(in.key, in.keyType), filter.Within(in.key, in.keyType, nil, in.keep))
}
