package exec

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/group"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

const (
	// rangeMemory is the least budget with which one more range of keys is grouped at the same time.
	rangeMemory = 16 << 20
	// One range keeps rangeThreads busy: the scan decodes while the groups are made.
	rangeThreads = 2
	// A range is not cut shorter than minRangeRows just to keep cores busy, as each
	// reads again the row groups at its ends.
	minRangeRows = 50_000
	// groupBytes is about what a group takes for each of its columns.
	groupBytes = 24
)

// Group gives a row for each distinct value of some keys, with aggregates of the rows that have it.
type Group struct {
	input  Compute
	spec   group.Spec
	schema *column.Schema
	// keyed is set if the input is one table, and its key is one of the groups'. key is its place among those.
	keyed *Scan
	key   int
}

// NewGroup groups by the first so many values. The aggregates' columns are positions among the values.
func NewGroup(input Operator, values []*calc.Expr, keys int, aggregates []group.Aggregate, spillDir string) *Group {
	g := &Group{input: NewCompute(input, values, nil)}
	g.spec = group.Spec{Input: g.input.schema, Keys: keys, Aggregates: aggregates, SpillDir: spillDir}
	g.schema = g.spec.Schema()
	if s := scanUnder(input); s != nil && s.table.Definition.Key != "" {
		g.key = slices.IndexFunc(values[:keys], func(e *calc.Expr) bool {
			col, isColumn := e.AsColumn()
			return isColumn && s.schema.Fields[col].Name == s.table.Definition.Key
		})
		if g.key >= 0 {
			g.keyed = s
		}
	}
	return g
}

// Streams reports whether the groups are made one range of the table's keys at a time.
func (g *Group) Streams() bool { return g.keyed != nil }

// Schema implements [Operator].
func (g *Group) Schema() *column.Schema { return g.schema }

// divide returns the tests of the keys, which the input can make, and the others.
func (g *Group) divide(f *filter.Node) (below, after *filter.Node) {
	if g.spec.Keys == 0 {
		return filter.All, f // Even no rows make a group.
	}
	return divide(f, calc.Columns(g.schema)[:g.spec.Keys])
}

// Estimate implements [Operator].
func (g *Group) Estimate(ctx context.Context, f *filter.Node) (int64, error) {
	below, _ := g.divide(f)
	rows, err := g.input.Estimate(ctx, below)
	if g.spec.Keys == 0 {
		rows = 1
	}
	return rows, err
}

// Run implements [Operator].
func (g *Group) Run(ctx context.Context, r Request, emit Emit) error {
	below := Request{Columns: FirstPositions(len(g.input.values)), Memory: cmp.Or(r.Memory, scan.DefaultMemory), Threads: cmp.Or(r.Threads, runtime.GOMAXPROCS(0))}
	below.Filter, r.Filter = g.divide(r.Filter)
	return filterAfter(g, r, emit, func(columns []int, emit Emit) error {
		emit = picking(scan.Project(g.schema, columns), columns, emit)
		if g.keyed != nil {
			return g.byRanges(ctx, below, r.Limit > 0, emit)
		}
		return g.group(ctx, below, emit)
	})
}

func (g *Group) group(ctx context.Context, r Request, emit Emit) error {
	spec := g.spec
	r.Memory = max(1, r.Memory/2)
	spec.Memory = r.Memory
	grouper := group.New(spec)
	defer grouper.Close()
	if err := g.input.Run(ctx, r, grouper.Add); err != nil {
		return err
	}
	return grouper.Emit(ctx, emit)
}

// byRanges cuts the table's keys into ranges that fit in memory even if each row is a group, and groups several at once.
func (g *Group) byRanges(ctx context.Context, r Request, ramp bool, emit Emit) error {
	rows, err := g.input.Estimate(ctx, r.Filter)
	if err != nil || rows == 0 {
		return err
	}
	atOnce := max(1, min(int64(r.Threads/rangeThreads), r.Memory/rangeMemory))
	budget := r.Memory * 7 / 8 / atOnce
	fit := budget / 4 / (groupBytes * int64(1+len(g.schema.Fields)))
	rangeRows := max(1, min(fit, max(minRangeRows, 1+rows/atOnce)))
	if rows <= rangeRows {
		return g.group(ctx, r, emit)
	}
	col, _ := g.input.values[g.key].AsColumn()
	passing, _ := divide(r.Filter, g.input.values)
	for op, ok := g.input.input.(Filter); ok; op, ok = op.Operator.(Filter) {
		passing = filter.AllOf(passing, op.Test)
	}
	cuts, err := g.keyed.table.Cuts(ctx, passing, col, rangeRows)
	if err != nil {
		return err
	}
	keyType := g.schema.Fields[g.key].Type
	ordered := scan.Ordered{Schema: g.schema, Tasks: len(cuts) + 1, Window: int(atOnce), Ramp: ramp, Buffered: r.Memory / 8}
	return ordered.Run(ctx, func(ctx context.Context, i int, out *scan.Output) error {
		keys := filter.Within(g.key, keyType, []filter.Range{scan.KeyRange(cuts, i, keyType, keyType)}, i == 0)
		part := Request{Filter: filter.AllOf(r.Filter, keys), Columns: r.Columns, Memory: budget, Threads: max(1, r.Threads/int(atOnce))}
		return g.group(ctx, part, func(b *column.Batch) error {
			sent := out.Batch()
			sent.AppendRange(b, 0, b.Len)
			return out.Send(sent)
		})
	}, emit)
}
