// Package erase has the steps of an erasure that no other command takes: it records the values, takes
// them out of bad records and the ledger, and checks the result. table.Erase runs them among the others.
package erase

import (
	"context"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Identifies reports whether a column of the type can hold what is erased: text, or a number without a fraction.
func Identifies(t *column.Type) bool {
	whole := []column.Kind{column.TinyInt, column.SmallInt, column.Int, column.BigInt}
	return t.Layout() == column.LayoutBytes || t.Kind == column.Decimal || slices.Contains(whole, t.Kind)
}

// List is some values to erase from one column.
type List struct {
	Column string
	// Spellings are what the column is searched for. AsText are further ones that only text may have, such as those that the user wrote.
	Spellings, AsText []string
}

// Sets are a table's erased values, with further ones that are not committed yet.
type Sets struct {
	guard.Erased
	// Columns name the sets. Their objects are up to date only after [Record].
	Columns []snapshot.Erased
	// Unfinished is set if an earlier erasure has not finished, so that its rows may still be there.
	Unfinished bool
}

// Grow returns the erased values of a snapshot, with those of some lists.
func Grow(ctx context.Context, store storage.Store, base *snapshot.Snapshot, lists []List) (s Sets, err error) {
	if s.Erased, err = guard.ReadErased(ctx, store, base.Erased); err != nil {
		return s, err
	}
	s.Columns, s.Unfinished = slices.Clone(base.Erased), base.Unpurged
	for _, list := range lists {
		c, _ := base.Definition.Column(list.Column)
		at := slices.IndexFunc(s.Columns, func(e snapshot.Erased) bool { return e.Column() == c.Name })
		if at < 0 {
			at, s.Columns, s.Erased = len(s.Columns), append(s.Columns, snapshot.Erased{Columns: []string{c.Name}}), append(s.Erased, guard.NewValues())
		}
		texts := slices.Concat(list.Spellings, list.AsText, guard.AsStored(c.Type, list.Spellings))
		for _, text := range list.AsText {
			if strings.Contains(text, "'") {
				texts = append(texts, strings.ReplaceAll(text, "'", "''")) // as in the SQL of an audit entry
			}
		}
		s.Erased[at] = s.Erased[at].With(texts)
	}
	return s, nil
}

// Record commits the hashes of the values, from when on every load drops them. It writes each set
// anew, so that the objects tell which erasure began last.
func Record(ctx context.Context, txn *commit.Txn, lists []List, listed int) (Sets, error) {
	s, err := Grow(ctx, txn.Store(), txn.Base, lists)
	for i := range s.Columns {
		if err == nil {
			s.Columns[i].Object, err = s.Erased[i].Write(ctx, txn.Store())
		}
	}
	if err != nil {
		return s, err
	}
	_, err = txn.Commit(ctx, func(a *commit.Attempt) error {
		if !a.Base.Definition.HoldsColumnsOf(txn.Base.Definition) {
			return commit.Overtaken("the table's columns changed meanwhile")
		}
		a.Next.Erased, s.Unfinished = s.Columns, a.Base.Unpurged
		a.Next.MarkErasure()
		a.Count("values_erased", int64(listed))
		return nil
	})
	return s, err
}

// Column returns the column of a table that a list names, if values can be erased from it.
func Column(base *snapshot.Snapshot, name string) (column.Field, error) {
	schema := base.Definition.Schema()
	at, err := fault.Column(schema, name)
	if err != nil {
		return column.Field{}, err
	}
	if f := schema.Fields[at]; !Identifies(f.Type) {
		return f, fault.Usage("column %q is %s, and erase takes only columns of text, integers or decimals: name the one that identifies the subscriber", f.Name, f.Type)
	}
	return schema.Fields[at], nil
}

// Finish commits that the objects from before an erasure have gone. recorded are the sets that it stored.
// If another has begun since, that one takes out the rows of both, and only it may say so.
func Finish(ctx context.Context, txn *commit.Txn, erasure int64, recorded []snapshot.Erased) (*snapshot.Snapshot, error) {
	return txn.Commit(ctx, func(a *commit.Attempt) error {
		last := recorded == nil || slices.EqualFunc(a.Base.Erased, recorded, func(a, b snapshot.Erased) bool { return a.Object == b.Object })
		a.Next.Unpurged = a.Base.Unpurged && (a.Base.Erasure != erasure || !last)
		return nil
	})
}

// Reopen commits that the check after an erasure has failed, so that status fails until it is run again.
func Reopen(ctx context.Context, txn *commit.Txn, failures int) (*snapshot.Snapshot, error) {
	return txn.Commit(ctx, func(a *commit.Attempt) error {
		a.Next.Unpurged = true
		a.Count("checks_failed", int64(failures))
		return nil
	})
}
