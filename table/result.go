package table

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/sql"
	"github.com/orcsmith/orcsmith/predicate"
)

// Stats describe the work that a query has done.
type Stats struct {
	// Rows counts the result's rows.
	Rows int64 `json:"rows"`
	// Strategy is "merge" or "hash" for a join.
	Strategy string `json:"strategy,omitempty"`
	// Tables has one entry for a scan, and the left and the right for a join. For [SQL] it
	// has one for each time that the statement names a table.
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

// Result is a checked query, ready to run. It holds nothing that needs closing,
// and is not safe for concurrent use.
type Result struct {
	ctx      context.Context
	plan     *exec.Plan
	scans    []*exec.Scan
	strategy string
	// statement is set for the result of [SQL].
	statement *sql.Query
	rows      int64
	warnings  []string
	// lists has the start of a report on each list.
	lists []ListReport
}

func newResult(ctx context.Context, q Query, from exec.Relation, scans ...*exec.Scan) (*Result, error) {
	query := exec.Query{Where: syntax.Expr(q.Where), FindMissing: q.FindMissing, Select: q.Select, Limit: q.Limit, UTC: q.UTC, Budget: budget.Budget(q.Resources)}
	for _, level := range q.OrderBy {
		query.OrderBy = append(query.OrderBy, exec.NamedOrder(level))
	}
	r := &Result{ctx: ctx, scans: scans}
	var err error
	if query.In, err = r.spell(q.In, false); err != nil {
		return nil, err
	}
	if query.NotIn, err = r.spell(q.NotIn, true); err != nil {
		return nil, err
	}
	if r.plan, err = exec.NewPlan(from, query); err != nil {
		return nil, err
	}
	for _, list := range slices.Concat(query.In, query.NotIn) {
		q.Where = predicate.And(q.Where, predicate.Expr(list.In()))
	}
	r.warnings = exec.MissedFolders(ctx, from, syntax.Expr(q.Where), scans...)
	return r, nil
}

// Warnings says where the query may not mean what it seems to, as when month = 1 misses
// the text partition month=01.
func (r *Result) Warnings() []string { return r.warnings }

// Schema returns the result's columns.
func (r *Result) Schema() *column.Schema { return r.plan.Schema() }

var errLoopEnded = errors.New("the loop has ended")

// Batches runs the query. A batch is read-only, never empty, and valid until the
// next step. After an error there are no more. Leaving the loop stops the query.
func (r *Result) Batches() iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		ended := false
		r.rows = 0
		err := r.plan.Run(r.ctx, func(b *column.Batch) error {
			r.rows += int64(b.Len)
			if ended = !yield(b, nil); ended {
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
	r.rows = 0
	err := r.plan.Count(r.ctx, func(b *column.Batch) error {
		r.rows += int64(b.Len)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return r.rows, nil
}

// Stats describes the work done so far.
func (r *Result) Stats() Stats {
	stats := Stats{Rows: r.rows, Strategy: r.strategy, NotFound: r.plan.Missing()}
	for _, s := range r.scans {
		stats.Tables = append(stats.Tables, ReadStats(s.Cost()))
	}
	return stats
}

// ColumnsRead names the columns that the query has so far read or tested, for each of [Stats.Tables].
func (r *Result) ColumnsRead() [][]string {
	columns := make([][]string, len(r.scans))
	for i, s := range r.scans {
		columns[i] = s.Tally().Columns()
	}
	return columns
}
