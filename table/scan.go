package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/stripecache"
)

// Query says which rows and columns to read. The zero value reads them all.
type Query struct {
	Where predicate.Expr
	// In keeps the rows that match every list, as well as Where.
	In []predicate.List
	// NotIn keeps the rows that match [predicate.List.NotIn] of every list.
	NotIn []predicate.List
	// FindMissing fills [Stats.NotFound], and saves [Result.Unmatched] a second pass. It
	// reads the columns of In even where the result does not need them.
	FindMissing bool
	// Select names the result's columns, in order. "*" stands for the default ones.
	Select []string
	// OrderBy sorts the result. Without it, a scan gives rows by partition, then
	// file by file, and within a file in the table's order.
	OrderBy []Order
	// Limit, if positive, is the most rows wanted.
	Limit int64
	// UTC gives top-level timestamps in UTC. By default they are as the clocks of the
	// table's zone showed them, so two instants of a repeated hour look alike.
	UTC bool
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
	s, from, err := t.newScan(ctx, q.NoPrune)
	if err != nil {
		return nil, err
	}
	if q.Splits != nil {
		s.Splits = make([]exec.Split, len(q.Splits))
		for i, split := range q.Splits {
			s.Splits[i] = exec.Split{File: split.File, Offset: split.Offset, Length: split.Length}
		}
	}
	return newResult(ctx, q, from, s)
}

// newScan returns one query's scan of the table, and the same as a relation.
func (t *Table) newScan(ctx context.Context, noPrune bool) (*exec.Scan, exec.Relation, error) {
	if t.index == nil {
		s := exec.ScanFiles(t.store, t.definition, t.footers, noPrune)
		return s, exec.Named(s, len(t.definition.Columns)), nil
	}
	v := t.index.View()
	s, err := exec.ScanSnapshot(ctx, t.store, v, noPrune)
	return s, exec.Named(s, len(v.Snapshot.Definition.Columns)), err
}
