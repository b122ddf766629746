package table

import (
	"cmp"
	"context"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/query/exec"
)

// JoinOn says how two tables are joined. Null keys never match.
type JoinOn struct {
	// Left and Right name the columns that must be equal. Right defaults to Left.
	Left, Right string
	// And, if set, names further columns that must be equal too. Only its Left,
	// Right and And are used.
	And *JoinOn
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
// among the default columns. Times are equal if their instants are, whatever the
// tables' zones.
//
// If both tables are keyed on their join columns the join is a merge. Otherwise
// both go through the spill folder, unless the smaller side fits in the query's memory.
func (t *Table) Join(ctx context.Context, right *Table, on JoinOn, q Query) (*Result, error) {
	if q.Splits != nil {
		return nil, fault.Usage("a join cannot be limited to splits")
	}
	leftScan, _, err := t.newScan(ctx, q.NoPrune)
	if err != nil {
		return nil, err
	}
	rightScan, _, err := right.newScan(ctx, q.NoPrune)
	if err != nil {
		return nil, err
	}
	var pairs [][2]string
	for pair := &on; pair != nil; pair = pair.And {
		pairs = append(pairs, [2]string{pair.Left, cmp.Or(pair.Right, pair.Left)})
	}
	j, err := exec.NewJoin(leftScan, rightScan, pairs...)
	if err != nil {
		return nil, err
	}
	j.Outer, j.NoPropagation, j.SpillDir = on.KeepUnmatched, on.NoPropagation || q.NoPrune, q.SpillDir
	result, err := newResult(ctx, q, exec.Relation{Operator: j, Defaults: j.DefaultColumns(), Resolve: j.Resolve}, leftScan, rightScan)
	if err == nil {
		result.strategy = j.Strategy()
	}
	return result, err
}
