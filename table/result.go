package table

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/predicate"
)

// Stats describe the work that a query has done.
type Stats struct {
	// Rows counts the result's rows.
	Rows int64 `json:"rows"`
	// Strategy is "merge" or "hash" for a join.
	Strategy string `json:"strategy,omitempty"`
	// Tables has one entry for a scan, and the left and the right for a join.
	Tables []ReadStats `json:"tables"`
	// NotFound lists the values of [Query.In] that no matching row holds. It is nil
	// unless [Query.FindMissing] is set and the query saw every matching row.
	NotFound []string `json:"not_found,omitzero"`
}

// ReadStats say how much of one table a query read, and so how much it skipped.
type ReadStats struct {
	Location string `json:"location"`
	// Snapshot is 0 for files without an index.
	Snapshot    int64 `json:"snapshot"`
	Files       int   `json:"files"`
	FilesRead   int   `json:"files_read"`
	Stripes     int   `json:"stripes"`
	StripesRead int   `json:"stripes_read"`
	// RowGroups counts only those of the stripes that had to be looked into.
	RowGroups     int `json:"row_groups"`
	RowGroupsRead int `json:"row_groups_read"`
	// Bytes is the size of the data files. BytesRead and Requests include what
	// the query fetched of the index.
	Bytes     int64 `json:"bytes"`
	BytesRead int64 `json:"bytes_read"`
	Requests  int64 `json:"requests"`
}

// relation is where a result's rows come from: a table, or a join of two.
type relation struct {
	readings []*reading
	strategy string
	schema   *column.Schema
	defaults []int
	resolve  func(name string) (col int, heading string, err error)
	run      func(ctx context.Context, request scan.Request, emit func(*column.Batch) error) error
}

// Result is a checked query, ready to run. It holds nothing that needs closing,
// and is not safe for concurrent use.
type Result struct {
	ctx      context.Context
	from     relation
	query    Query
	filter   *filter.Node
	schema   *column.Schema
	selected []int
	order    []scan.Order
	lists    []*scan.Checklist

	rows     int64
	notFound []string
}

func newResult(ctx context.Context, q Query, from relation) (*Result, error) {
	if q.Limit < 0 || q.Memory < 0 || q.Threads < 0 {
		return nil, fault.Usage("a query's limit, memory and threads cannot be negative")
	}
	r := &Result{ctx: ctx, from: from, query: q}
	if err := r.bindFilter(); err != nil {
		return nil, err
	}
	if err := r.bindSelect(); err != nil {
		return nil, err
	}
	for _, o := range q.OrderBy {
		col, _, err := from.resolve(o.Column)
		if err != nil {
			return nil, err
		}
		if t := from.schema.Fields[col].Type; t.Nested() {
			return nil, fault.Usage("cannot order by column %q, which is %s", o.Column, t)
		}
		r.order = append(r.order, scan.Order{Column: col, Descending: o.Descending})
	}
	return r, nil
}

func (r *Result) bindFilter() error {
	binder := filter.Binder{Schema: r.from.schema, Zone: r.from.readings[0].zone, Resolve: func(name string) (int, error) {
		col, _, err := r.from.resolve(name)
		return col, err
	}}
	where := r.query.Where
	for _, list := range r.query.In {
		where = predicate.And(where, list.Expr())
		if r.query.FindMissing {
			checklist, err := scan.NewChecklist(binder, list)
			if err != nil {
				return err
			}
			r.lists = append(r.lists, checklist)
		}
	}
	var err error
	r.filter, err = binder.Bind(syntax.Expr(where))
	return err
}

func (r *Result) bindSelect() error {
	names := r.query.Select
	if len(names) == 0 {
		names = []string{"*"}
	}
	r.schema = &column.Schema{Attributes: r.from.schema.Attributes}
	add := func(col int, heading string) {
		r.selected = append(r.selected, col)
		r.schema.Fields = append(r.schema.Fields, column.Field{Name: heading, Type: r.from.schema.Fields[col].Type})
	}
	for _, name := range names {
		if name == "*" {
			for _, col := range r.from.defaults {
				add(col, r.from.schema.Fields[col].Name)
			}
			continue
		}
		col, heading, err := r.from.resolve(name)
		if err != nil {
			return err
		}
		add(col, heading)
	}
	return nil
}

// Schema returns the result's columns.
func (r *Result) Schema() *column.Schema { return r.schema }

var errLoopEnded = errors.New("the loop has ended")

// Batches runs the query. A batch is read-only, never empty, and valid until the
// next step. After an error there are no more. Leaving the loop stops the query.
func (r *Result) Batches() iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		var columns, positions []int
		for _, col := range r.selected {
			positions = append(positions, scan.Include(&columns, col))
		}
		shown := &column.Batch{Schema: r.schema, Columns: make([]*column.Vector, len(positions))}
		ended := false
		err := r.run(columns, r.order, func(b *column.Batch) error {
			for i, at := range positions {
				shown.Columns[i] = b.Columns[at]
			}
			shown.Len = b.Len
			if ended = !yield(shown, nil); ended {
				return errLoopEnded
			}
			return nil
		})
		if err != nil && !ended {
			yield(nil, err)
		}
	}
}

// Count runs the query for the number of its rows alone. It reads no column
// that it need not test, and nothing where metadata shows that all rows match.
func (r *Result) Count() (int64, error) {
	if err := r.run(nil, nil, func(*column.Batch) error { return nil }); err != nil {
		return 0, err
	}
	return r.rows, nil
}

// run calls emit with batches that start with the given columns.
func (r *Result) run(columns []int, order []scan.Order, emit func(*column.Batch) error) error {
	budget := r.query.budget()
	// Half of the budget is left for garbage between collections.
	request := scan.Request{Filter: r.filter, Limit: r.query.Limit, Memory: max(1, budget.Memory/2), Threads: budget.Threads}
	order = slices.Clone(order)
	for i := range order {
		order[i].Column = scan.Include(&columns, order[i].Column)
	}
	for _, list := range r.lists {
		list.Start(&columns)
	}
	request.Columns, r.rows, r.notFound = columns, 0, nil
	count := func(b *column.Batch) error {
		r.rows += int64(b.Len)
		return emit(b)
	}
	if len(order) == 0 {
		return r.read(request, count)
	}
	request.Limit, request.Memory = 0, max(1, request.Memory/2)
	sort := scan.Sort{
		Schema: scan.Project(r.from.schema, columns), By: order, Limit: r.query.Limit,
		Memory: request.Memory, SpillDir: r.query.SpillDir,
	}
	return sort.Run(r.ctx, func(add func(*column.Batch) error) error { return r.read(request, add) }, count)
}

// read runs a request, and ticks off the listed values that it finds.
func (r *Result) read(request scan.Request, emit func(*column.Batch) error) error {
	var rows int64
	err := r.from.run(r.ctx, request, func(b *column.Batch) error {
		rows += int64(b.Len)
		for _, list := range r.lists {
			list.Tick(b)
		}
		return emit(b)
	})
	if err == nil && len(r.lists) > 0 && (request.Limit == 0 || rows < request.Limit) {
		r.notFound = []string{}
		for _, list := range r.lists {
			r.notFound = append(r.notFound, list.Missing()...)
		}
	}
	return err
}

// Stats describes the work done so far.
func (r *Result) Stats() Stats {
	stats := Stats{Rows: r.rows, Strategy: r.from.strategy, NotFound: r.notFound}
	for _, reading := range r.from.readings {
		stats.Tables = append(stats.Tables, reading.stats())
	}
	return stats
}
