package table

import (
	"cmp"
	"context"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/query/join"
)

// JoinOn says how two tables are joined. Null keys never match.
type JoinOn struct {
	// Left and Right name the columns that must be equal. Right defaults to Left.
	Left, Right string
	// KeepUnmatched makes a left join: a left row that matches nothing is kept,
	// with nulls on the right.
	KeepUnmatched bool
	// NoPropagation prunes each table by its own conditions alone, for comparison.
	NoPropagation bool
}

// Join checks a query against the join of t, on the left, with another table.
//
// The query names columns of both tables, with "left." or "right." before a
// name that is in both. A join column of one name needs neither, and comes once
// among the default columns.
//
// If both tables are keyed on their join columns the join is a merge, of any
// size. Otherwise the smaller side must fit in the query's memory.
func (t *Table) Join(ctx context.Context, right *Table, on JoinOn, q Query) (*Result, error) {
	if q.Splits != nil {
		return nil, fault.Usage("a join cannot be limited to splits")
	}
	readings := make([]*reading, 2)
	for i, side := range []*Table{t, right} {
		var err error
		if readings[i], err = side.newReading(ctx, q.NoPrune); err != nil {
			return nil, err
		}
	}
	j, err := join.New(&readings[0].Table, &readings[1].Table, on.Left, cmp.Or(on.Right, on.Left))
	if err != nil {
		return nil, err
	}
	j.Outer, j.NoPropagation = on.KeepUnmatched, on.NoPropagation || q.NoPrune
	return newResult(ctx, q, relation{
		readings: readings, strategy: j.Strategy(),
		schema: j.Schema(), defaults: j.DefaultColumns(), resolve: j.Resolve, run: j.Run,
	})
}
