package edit

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

// Deletion is what a delete does.
type Deletion struct {
	// Committed is nil if nothing was.
	Committed *snapshot.Snapshot
	Rows      int64
	// Whole files have no other row, and Partial ones are rewritten.
	Whole, Partial []*segment.File
}

// PlanDelete finds the rows of base that pass, and changes nothing.
func PlanDelete(ctx context.Context, store storage.Store, base *snapshot.Snapshot, where syntax.Expr, options Options) (*Deletion, error) {
	e, err := newEditor(ctx, store, base.Definition, base.Index, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	d, _, err := e.findMatches(ctx, where)
	return d, err
}

// Delete removes the rows that pass, in one commit.
func Delete(ctx context.Context, txn *commit.Txn, where syntax.Expr, options Options) (*Deletion, error) {
	store, base := txn.Store(), txn.Base
	e, err := newEditor(ctx, store, base.Definition, base.Index, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	d, f, err := e.findMatches(ctx, where)
	if err != nil || d.Rows == 0 {
		return d, err
	}
	if e.def.WriteMode == layout.Merge {
		stripes, err := e.table.Source.Stripes(ctx, f)
		if err != nil {
			return nil, err
		}
		found, err := e.table.Find(ctx, stripes, e.request(f, nil))
		if err != nil {
			return nil, err
		}
		var added []segment.Added
		for _, file := range d.Partial {
			added = append(added, marking(file, found[file.Path]))
		}
		d.Committed, err = txn.Commit(ctx, func(a *commit.Attempt) error {
			if err := checkNoNewMatch(ctx, txn, a, where, options); err != nil {
				return err
			}
			return replace(ctx, a, base, added, pathsOf(d.Whole))
		})
		return d, err
	}
	var added []segment.Added
	var evaluator filter.Evaluator
	done, total := int64(0), rowsOf(d.Partial)
	for _, file := range d.Partial {
		out, err := e.rewrite(ctx, store, []*segment.File{file}, func(b *column.Batch, _ int64) []int32 {
			done += int64(b.Len)
			e.progress(done, total)
			return evaluator.Select(f, b.Columns, b.Len)
		})
		if err != nil {
			return nil, err
		}
		added = append(added, out.Added...)
	}
	dropped := pathsOf(slices.Concat(d.Whole, d.Partial))
	d.Committed, err = txn.Commit(ctx, func(a *commit.Attempt) error {
		if err := checkNoNewMatch(ctx, txn, a, where, options); err != nil {
			return err
		}
		if err := replace(ctx, a, base, added, dropped); err != nil {
			return err
		}
		return forgetDropped(ctx, store, a.Next)
	})
	return d, err
}

func (e *editor) findMatches(ctx context.Context, where syntax.Expr) (*Deletion, *filter.Node, error) {
	f, err := e.bind(where)
	if err != nil {
		return nil, nil, err
	}
	candidates, err := e.candidates(ctx, f)
	if err != nil {
		return nil, nil, err
	}
	d := new(Deletion)
	for _, file := range e.view.Files() {
		matches, err := e.count(ctx, f, candidates[file.Path])
		if err != nil {
			return nil, nil, err
		}
		if d.Rows += matches; matches == file.LiveRows() {
			d.Whole = append(d.Whole, file)
		} else if matches > 0 {
			d.Partial = append(d.Partial, file)
		}
	}
	return d, f, nil
}

// count reads only the stripes for which the index cannot give the number of matches.
func (e *editor) count(ctx context.Context, f *filter.Node, stripes []scan.Stripe) (rows int64, err error) {
	var unsettled []scan.Stripe
	for _, stripe := range stripes {
		if stripe.MatchesWhole() {
			rows += stripe.LiveRows()
		} else {
			unsettled = append(unsettled, stripe)
		}
	}
	if len(unsettled) > 0 {
		err = e.table.ScanStripes(ctx, unsettled, e.request(f, nil), func(b *column.Batch) error {
			rows += int64(b.Len)
			return nil
		})
	}
	return rows, err
}

// checkNoNewMatch makes sure that the delete's snapshot holds no row that passes.
func checkNoNewMatch(ctx context.Context, txn *commit.Txn, a *commit.Attempt, where syntax.Expr, options Options) error {
	added, _, err := a.Since(ctx, txn.Base)
	if err != nil || len(added) == 0 {
		return err
	}
	e, err := newEditor(ctx, txn.Store(), a.Base.Definition, a.Base.Index, options)
	if err != nil {
		return err
	}
	defer e.close()
	f, err := e.bind(where)
	if err != nil {
		return commit.Overtaken("the table's columns changed meanwhile")
	}
	candidates, err := e.candidates(ctx, f)
	if err != nil {
		return err
	}
	for _, file := range added {
		if matches, err := e.count(ctx, f, candidates[file.Path]); err != nil {
			return err
		} else if matches > 0 {
			return commit.Overtaken("it added rows that this delete would match")
		}
	}
	return nil
}

// forgetDropped takes the bounds and filters of dropped files out of the index.
// Lookups are too large to rewrite each time, and wait for a compaction.
func forgetDropped(ctx context.Context, store storage.Store, next *snapshot.Snapshot) error {
	purged, _, err := segment.Compact(ctx, store, segment.State{Segments: next.Index.Segments}, next.Definition)
	if err == nil {
		next.Index.Segments = purged.Segments
	}
	return err
}

// replace swaps old files, which were read as of snapshot began, for their rewritten ones.
func replace(ctx context.Context, a *commit.Attempt, began *snapshot.Snapshot, added []segment.Added, dropped []string) error {
	if err := a.Define(began, began.Definition); err != nil {
		return err
	}
	return a.Apply(ctx, added, dropped)
}

func pathsOf(files []*segment.File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}
