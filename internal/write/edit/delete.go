package edit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Deletion is what a delete does.
type Deletion struct {
	// Committed is nil if nothing was.
	Committed *snapshot.Snapshot
	Rows      int64
	// Dropped files have no other row. The others are Rewritten or, in merge mode, Marked.
	Dropped, Rewritten, Marked int
	// Held are the rows that pass, and stay.
	Held guard.Kept
}

// deleter has the rows of one snapshot that pass.
type deleter struct {
	*editor
	where syntax.Expr
	base  *snapshot.Snapshot
	// found are those that go, and held the others.
	found rowSet
	held  heldRows
	// hidden is set for an erasure. It has the rows that pass but are behind deletion vectors.
	hidden rowSet
}

func newDeleter(ctx context.Context, store storage.Store, base *snapshot.Snapshot, where syntax.Expr, options Options) (*deleter, error) {
	options.Holds = guard.OpenHolds(store, base.Holds)
	e, err := newEditor(ctx, store, base.Definition, base.Index, options)
	if err != nil {
		return nil, err
	}
	d := &deleter{editor: e, where: where, base: base}
	f, err := e.bind(where)
	if err == nil {
		d.found, d.held, err = e.findUnheld(ctx, e.view.Files(), f)
	}
	if err == nil && options.Erasing {
		err = d.findHidden(ctx, store, f)
	}
	if err != nil {
		e.close()
		return nil, err
	}
	return d, nil
}

func (e *editor) findUnheld(ctx context.Context, files []*segment.File, f *filter.Node) (rowSet, heldRows, error) {
	found, err := e.find(ctx, files, f)
	if err != nil {
		return nil, nil, err
	}
	held, err := e.spare(ctx, files, found, successors{})
	return found, held, err
}

// findHidden makes the delete rewrite every file that stores a row which passes and is not held.
func (d *deleter) findHidden(ctx context.Context, store storage.Store, f *filter.Node) error {
	d.def = copying(d.def)
	marked := slices.DeleteFunc(d.view.Files(), func(file *segment.File) bool { return !hasVector(file) })
	if len(marked) == 0 {
		return nil
	}
	stored, err := newEditor(ctx, store, d.def, d.base.Index.WithoutVectors(), d.Options)
	if err != nil {
		return err
	}
	defer stored.close()
	d.hidden, err = stored.find(ctx, stored.filesAt(pathsOf(marked)), f)
	d.hidden.remove(d.found)
	d.hidden.remove(d.held.all())
	return err
}

func (d *deleter) touches(file *segment.File) bool {
	return countOf(d.found[file.Path])+countOf(d.hidden[file.Path]) > 0
}

func (d *deleter) summary() *Deletion {
	sum := &Deletion{Held: d.held.kept()}
	for _, file := range d.view.Files() {
		rows := countOf(d.found[file.Path])
		switch sum.Rows += rows; {
		case rows == file.LiveRows():
			sum.Dropped++
		case !d.touches(file):
		case d.def.WriteMode == layout.Merge:
			sum.Marked++
		default:
			sum.Rewritten++
		}
	}
	return sum
}

// PlanDelete finds the rows of base that pass, and changes nothing.
func PlanDelete(ctx context.Context, store storage.Store, base *snapshot.Snapshot, where syntax.Expr, options Options) (*Deletion, error) {
	d, err := newDeleter(ctx, store, base, where, options)
	if err != nil {
		return nil, err
	}
	defer d.close()
	return d.summary(), nil
}

// Delete removes the rows that pass, in one commit.
func Delete(ctx context.Context, txn *commit.Txn, where syntax.Expr, options Options) (*Deletion, error) {
	store := txn.Store()
	d, err := newDeleter(ctx, store, txn.Base, where, options)
	if err != nil {
		return nil, err
	}
	defer func() { d.close() }()
	if sum := d.summary(); sum.Rows+d.hidden.count() == 0 {
		return sum, nil
	}
	r, err := d.removeFound(ctx, store)
	if err != nil {
		return nil, err
	}
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) (err error) {
		if err := a.Define(txn.Base, txn.Base.Definition); err != nil {
			return err
		}
		if a.Base != d.base {
			if r, err = d.meetRivals(ctx, store, a, r); err != nil {
				return err
			}
		}
		if len(r.added)+len(r.dropped) == 0 {
			return commit.ErrNothing
		}
		a.WorkedFrom(d.base)
		a.Describe(audit.Condition(where))
		sum := d.summary()
		a.Count("rows_deleted", sum.Rows)
		a.Count("rows_held", sum.Held.Rows)
		if options.Erasing {
			a.Next.MarkErasure()
		}
		if err := a.Apply(ctx, r.added, r.dropped); err != nil || len(r.dropped) == 0 {
			return err
		}
		return forgetDropped(ctx, store, a.Next)
	})
	if errors.Is(err, commit.ErrNothing) {
		err = nil // a rival has deleted the same rows
	}
	sum := d.summary()
	sum.Committed = committed
	return sum, err
}

func (d *deleter) removeFound(ctx context.Context, store storage.Store) (r removal, _ error) {
	files := d.view.Files()
	var done, total int64
	for _, file := range files {
		if d.touches(file) {
			total += file.LiveRows() - countOf(d.found[file.Path])
		}
	}
	progress := func(rows int64) {
		done += rows
		d.progress(done, total)
	}
	for _, file := range files {
		if d.touches(file) || file.Rows == 0 {
			if err := d.remove(ctx, store, &r, file, cmp.Or(d.found[file.Path], roaring64.New()), progress); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

// meetRivals makes sure that the delete's snapshot holds no row that passes. In merge mode nothing
// has been written yet, so it takes in what others have changed. It could otherwise never end on a
// table whose rows are being updated.
func (d *deleter) meetRivals(ctx context.Context, store storage.Store, a *commit.Attempt, planned removal) (removal, error) {
	changed, gone, err := a.Since(ctx, d.base)
	if err != nil || len(changed)+len(gone) == 0 {
		return planned, err
	}
	e, err := newEditor(ctx, store, a.Base.Definition, a.Base.Index, d.Options)
	if err != nil {
		return planned, err
	}
	defer func() { e.close() }()
	f, err := e.bind(d.where)
	if err != nil {
		return planned, commit.Overtaken("the table's columns changed meanwhile")
	}
	// Only a rollback brings back rows of a file that has been searched.
	unsearched := changed
	if a.Base.LastRollback <= d.base.Number {
		unsearched = commit.Except(changed, gone)
	}
	late, _, err := e.findUnheld(ctx, e.filesAt(commit.Paths(unsearched)), f)
	if err != nil {
		return planned, err
	}
	if d.def.WriteMode != layout.Merge {
		if slices.ContainsFunc(unsearched, func(file segment.File) bool { return countOf(late[file.Path]) > 0 }) {
			err = commit.Overtaken("it added rows that this delete would match")
		}
		return planned, err
	}
	found := rowSet{}
	maps.Copy(found, d.found)
	maps.Copy(found, late)
	for _, file := range e.filesAt(commit.Paths(changed)) {
		if found[file.Path] == nil {
			continue
		}
		live, err := e.rowsIn(ctx, file)
		if err != nil {
			return planned, err
		}
		found[file.Path] = roaring64.And(found[file.Path], live)
	}
	d.editor, e = e, d.editor
	d.base, d.found = a.Base, found
	return d.removeFound(ctx, store)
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

func pathsOf(files []*segment.File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}
