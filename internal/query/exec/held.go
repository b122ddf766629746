package exec

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/query/spill"
)

// Held is rows that were read once and kept, in memory or on disk. It has a whole schema,
// but can give only the columns that it keeps.
type Held struct {
	schema  *column.Schema
	columns []int
	rows    *spill.Buckets
}

// NewHeld returns no rows yet. The caller must close it.
func NewHeld(schema *column.Schema, columns []int, memory int64, spillDir string) Held {
	return Held{schema, columns, spill.New(scan.Project(schema, columns), 1, memory, spillDir)}
}

// IsHeld reports whether all of an operator's rows are held.
func IsHeld(op Operator) bool {
	if parts, ok := op.(Union); ok {
		return !slices.ContainsFunc(parts, func(part Operator) bool { return !IsHeld(part) })
	}
	_, ok := op.(Held)
	return ok
}

// Add copies a batch of the kept columns.
func (h Held) Add(b *column.Batch) error { return h.rows.Add(0, b) }

// Rows counts the rows.
func (h Held) Rows() int64 { return h.rows.Rows(0) }

// Close frees the rows.
func (h Held) Close() { h.rows.Close() }

// Schema implements [Operator].
func (h Held) Schema() *column.Schema { return h.schema }

// Estimate implements [Operator].
func (h Held) Estimate(context.Context, *filter.Node) (int64, error) { return h.Rows(), nil }

// Run implements [Operator].
func (h Held) Run(ctx context.Context, r Request, emit Emit) error {
	return filterAfter(h, r, emit, func(columns []int, emit Emit) error {
		positions := make([]int, len(columns))
		for i, col := range columns {
			positions[i] = slices.Index(h.columns, col)
		}
		return h.rows.Read(ctx, 0, picking(scan.Project(h.schema, columns), positions, emit))
	})
}
