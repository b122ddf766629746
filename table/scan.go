package table

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/stripecache"
)

// Query says which rows and columns to read. The zero value reads them all.
type Query struct {
	Where predicate.Expr
	// In keeps the rows that match every list, as well as Where.
	In []predicate.List
	// FindMissing fills [Stats.NotFound]. It reads the lists' columns even where
	// the result does not need them.
	FindMissing bool
	// Select names the result's columns, in order. "*" stands for the default ones.
	Select []string
	// OrderBy sorts the result. Without it, a scan gives rows by partition, then
	// file by file, and within a file in the table's order.
	OrderBy []Order
	// Limit, if positive, is the most rows wanted.
	Limit int64
	// Splits, unless nil, are the only parts of the table that a scan reads, as
	// [Table.Prune] gives them. Each needs only File, which may be relative to the
	// table, Offset and Length. It selects the stripes that start in that range, or
	// with no Length the one at Offset.
	Splits []stripecache.Split
	// NoPrune trusts no statistic or filter. It takes only the list of files from
	// the index, and tests every row.
	NoPrune bool
	Resources
}

// Order is one level of a result's order. Null is less than any value.
type Order struct {
	Column     string
	Descending bool
}

// Scan checks a query against the table. The result reads rows when asked for
// them, under ctx.
func (t *Table) Scan(ctx context.Context, q Query) (*Result, error) {
	r, err := t.newReading(ctx, q.NoPrune)
	if err != nil {
		return nil, err
	}
	schema := r.Definition.QuerySchema()
	defaults := make([]int, len(r.Definition.Columns))
	for i := range defaults {
		defaults[i] = i
	}
	return newResult(ctx, q, relation{
		readings: []*reading{r}, schema: schema, defaults: defaults,
		resolve: resolveIn(schema),
		run: func(ctx context.Context, request scan.Request, emit func(*column.Batch) error) error {
			request.Memory = min(request.Memory, scan.DefaultMemory) // more would not make it faster
			return r.scan(ctx, request, q.Splits, emit)
		},
	})
}
