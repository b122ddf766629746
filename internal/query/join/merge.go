package join

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

const (
	// rangeMemory is the least budget with which one more range is merged at the same time.
	rangeMemory = 32 << 20
	// A range is not cut shorter than minRangeRows just to keep cores busy, as
	// each reads again the dictionaries and row groups at its ends.
	minRangeRows = 20_000
)

// merge cuts the keys into ranges, and merges several ranges at once. In each,
// the smaller side's rows are kept in key order while the other's stream past.
func (e *execution) merge(ctx context.Context, emit func(*column.Batch) error) error {
	smaller, larger := e.bySize()
	// Ranges that are carried to another clock overlap, so a kept row could come out twice.
	if zones := e.equalities[0].zones; larger.keep && zones[left] != zones[right] {
		smaller = larger
	}
	atOnce := int(max(1, min(int64(e.Threads), e.Memory/rangeMemory)))
	budget := e.Memory * 7 / 8 / int64(atOnce)
	fit := budget / 2 / (2 * smaller.rowBytes())
	cuts, err := smaller.cuts(ctx, max(1, min(fit, max(minRangeRows, smaller.rows/int64(atOnce)))))
	if err != nil {
		return err
	}
	if len(cuts) == 0 {
		atOnce, budget = 1, e.Memory*7/8
	}
	ordered := scan.Ordered{Schema: e.output, Tasks: len(cuts) + 1, Window: atOnce, Ramp: e.Limit > 0, Buffered: e.Memory / 8}
	return ordered.Run(ctx, func(ctx context.Context, i int, out *scan.Output) error {
		var filters [2]*filter.Node
		for s, in := range e.inputs {
			keys := in.within(scan.KeyRange(cuts, i, smaller.keyType, in.keyType), i == 0)
			if in != smaller {
				keys = e.onClockOf(in, keys)
			}
			filters[s] = filter.AllOf(in.filter, keys)
		}
		// Half of the budget is for the build side's rows, and a quarter for each side's scan.
		part := partJoin{execution: e, build: newBuildSide(smaller), budget: budget / 2, emit: out.Trade}
		part.read = func(in *input, emit func(*column.Batch) error) error {
			return in.Run(ctx, scan.Request{Filter: filters[in.side], Columns: in.columns, Memory: budget / 4, Threads: max(1, e.Threads/atOnce)}, emit)
		}
		return part.run(ctx)
	}, emit)
}

// cuts returns ascending keys that divide the side into ranges of about so many rows.
func (in *input) cuts(ctx context.Context, rows int64) ([]filter.Value, error) {
	if in.rows <= rows {
		return nil, nil
	}
	return in.Table.Cuts(ctx, in.filter, in.key, rows)
}
