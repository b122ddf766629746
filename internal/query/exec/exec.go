// Package exec runs queries as trees of operators: [Scan], [Filter], [Project], [Compute],
// [Join], [Group], [Union], [Sort] and [Limit]. Any operator can be the input of any other.
//
// Rows flow up the tree in batches. What is wanted flows down as a [Request], so a
// filter, a choice of columns or a limit reaches the scan, where it saves reading.
package exec

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// Request says which rows and columns of an operator are wanted. Its columns and its
// filter refer to that operator's schema, and it names no column twice.
type Request = scan.Request

// Emit takes a batch. The batch is never empty, is read-only, and lasts until Emit returns.
type Emit = func(*column.Batch) error

// Operator is one step of a query. It may run more than once.
type Operator interface {
	Schema() *column.Schema
	// Estimate guesses, from metadata alone, how many rows pass the filter. It
	// returns 0 only if none can.
	Estimate(ctx context.Context, f *filter.Node) (int64, error)
	// Run emits the requested columns of the rows that pass the request's filter,
	// up to its limit. With no columns, a batch has only a Len.
	Run(ctx context.Context, r Request, emit Emit) error
}

// picking returns an Emit that passes on some columns of each batch, without copying them.
func picking(schema *column.Schema, positions []int, emit Emit) Emit {
	picked := &column.Batch{Schema: schema, Columns: make([]*column.Vector, len(positions))}
	return func(b *column.Batch) error {
		for i, at := range positions {
			picked.Columns[i] = b.Columns[at]
		}
		picked.Len = b.Len
		return emit(picked)
	}
}

// trimming returns an Emit that drops the columns which an operator added, for its
// own use, after those that were requested.
func trimming(op Operator, r Request, emit Emit) Emit {
	return picking(scan.Project(op.Schema(), r.Columns), FirstPositions(len(r.Columns)), emit)
}

// FirstPositions returns the numbers from 0 up to n.
func FirstPositions(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// filterAfter serves a request for an operator that cannot pass the filter down.
// It calls read for the given columns of all rows, and tests each.
func filterAfter(op Operator, r Request, emit Emit, read func(columns []int, emit Emit) error) error {
	if r.Filter == filter.All {
		return scan.Limit(r.Limit, emit, func(emit Emit) error { return read(r.Columns, emit) })
	}
	columns := slices.Clone(r.Columns)
	test := r.Filter.Renumber(func(c int) int { return scan.Include(&columns, c) })
	passed := column.NewBatch(scan.Project(op.Schema(), r.Columns))
	var evaluator filter.Evaluator
	return scan.Limit(r.Limit, emit, func(emit Emit) error {
		return read(columns, func(b *column.Batch) error {
			passed.Reset()
			if passed.AppendRows(b, evaluator.Select(test, b.Columns, b.Len)); passed.Len == 0 {
				return nil
			}
			return emit(passed)
		})
	})
}
