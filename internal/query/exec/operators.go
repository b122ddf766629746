package exec

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// Filter keeps the rows of its input that pass a test.
type Filter struct {
	Operator
	Test *filter.Node
}

// Estimate implements [Operator].
func (f Filter) Estimate(ctx context.Context, test *filter.Node) (int64, error) {
	return f.Operator.Estimate(ctx, filter.AllOf(f.Test, test))
}

// Run implements [Operator].
func (f Filter) Run(ctx context.Context, r Request, emit Emit) error {
	r.Filter = filter.AllOf(f.Test, r.Filter)
	return f.Operator.Run(ctx, r, emit)
}

// Project chooses, repeats and renames columns.
type Project struct {
	input   Operator
	columns []int
	schema  *column.Schema
}

// NewProject returns the given columns of the input, under the given names.
func NewProject(input Operator, columns []int, names []string) Project {
	schema := scan.Project(input.Schema(), columns)
	for i, name := range names {
		schema.Fields[i].Name = name
	}
	return Project{input, columns, schema}
}

// Schema implements [Operator].
func (p Project) Schema() *column.Schema { return p.schema }

func (p Project) inInput(col int) int { return p.columns[col] }

// Estimate implements [Operator].
func (p Project) Estimate(ctx context.Context, f *filter.Node) (int64, error) {
	return p.input.Estimate(ctx, f.Renumber(p.inInput))
}

// Run implements [Operator].
func (p Project) Run(ctx context.Context, r Request, emit Emit) error {
	var columns, positions []int
	for _, col := range r.Columns {
		positions = append(positions, scan.Include(&columns, p.inInput(col)))
	}
	emit = picking(scan.Project(p.schema, r.Columns), positions, emit)
	r.Columns, r.Filter = columns, r.Filter.Renumber(p.inInput)
	return p.input.Run(ctx, r, emit)
}

// Limit keeps the first rows of its input. Rows must be positive.
type Limit struct {
	Operator
	Rows int64
}

// Estimate implements [Operator].
func (l Limit) Estimate(ctx context.Context, f *filter.Node) (int64, error) {
	rows, err := l.Operator.Estimate(ctx, f)
	return min(rows, l.Rows), err
}

// Run implements [Operator].
func (l Limit) Run(ctx context.Context, r Request, emit Emit) error {
	below := r
	below.Filter, below.Limit = filter.All, l.Rows
	if r.Filter == filter.All {
		if r.Limit > 0 {
			below.Limit = min(l.Rows, r.Limit)
		}
		return l.Operator.Run(ctx, below, emit)
	}
	// Passed down, the filter would change which rows come first.
	return filterAfter(l, r, emit, func(columns []int, emit Emit) error {
		below.Columns = columns
		return l.Operator.Run(ctx, below, emit)
	})
}

// Unindexed gives rows that can only be read whole, such as a table's quarantine.
type Unindexed struct {
	Columns *column.Schema
	Rows    int64
	// Read emits every column of every row.
	Read func(ctx context.Context, emit Emit) error
}

// Schema implements [Operator].
func (u Unindexed) Schema() *column.Schema { return u.Columns }

// Estimate implements [Operator].
func (u Unindexed) Estimate(context.Context, *filter.Node) (int64, error) { return u.Rows, nil }

// Run implements [Operator].
func (u Unindexed) Run(ctx context.Context, r Request, emit Emit) error {
	return filterAfter(u, r, emit, func(columns []int, emit Emit) error {
		return u.Read(ctx, picking(scan.Project(u.Columns, columns), columns, emit))
	})
}
