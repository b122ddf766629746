package edit

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// This file keeps held rows from being taken out.

// rowSet has the positions of some rows, by the path of their file.
type rowSet map[string]*roaring64.Bitmap

func (s rowSet) count() (rows int64) {
	for _, positions := range s {
		rows += countOf(positions)
	}
	return rows
}

func (s rowSet) add(more rowSet) {
	for path, positions := range more {
		if s[path] == nil {
			s[path] = roaring64.New()
		}
		s[path].Or(positions)
	}
}

// remove changes no bitmap, as one may also stand for a part of a file.
func (s rowSet) remove(others rowSet) {
	for path, positions := range others {
		if s[path] != nil {
			s[path] = roaring64.AndNot(s[path], positions)
		}
	}
}

// partsOf returns stand-ins for those of the files that have rows in the set.
func (e *editor) partsOf(files []*segment.File, rows rowSet) (parts []*segment.File) {
	for _, file := range files {
		if countOf(rows[file.Path]) > 0 {
			parts = append(parts, e.partOf(e.wholeOf(file), rows[file.Path]))
		}
	}
	return parts
}

// heldRows are some rows, by the hold that covers them.
type heldRows map[string]rowSet

func (h heldRows) all() rowSet {
	all := rowSet{}
	for _, rows := range h {
		all.add(rows)
	}
	return all
}

func (h heldRows) kept() guard.Kept {
	kept := guard.Kept{Rows: h.all().count()}
	for hold, rows := range h {
		kept.Count(hold, rows.count())
	}
	return kept
}

// heldIn returns the held rows of some files, or parts of them.
func (e *editor) heldIn(ctx context.Context, files []*segment.File) (heldRows, error) {
	if e.Holds == nil || len(files) == 0 {
		return nil, nil
	}
	filters, err := e.Holds.Bind(ctx, e.view.Schema)
	if err != nil {
		return nil, err
	}
	if e.mayBeHeld == nil {
		e.mayBeHeld = map[*filter.Node]map[string][]prune.Stripe{}
	}
	held := heldRows{}
	for hold, f := range filters {
		if e.mayBeHeld[f] == nil {
			if e.mayBeHeld[f], err = e.candidates(ctx, f); err != nil {
				return nil, err
			}
		}
		if held[hold], err = e.findAmong(ctx, files, e.mayBeHeld[f], f); err != nil {
			return nil, err
		}
	}
	return held, nil
}

// successors are the rows that a change brings in place of those that it takes out. The zero value is none.
type successors struct {
	*editor
	files []*segment.File
	// columns, if set, are the only ones that are compared, and recast turns a batch of the old rows into them.
	columns []int
	recast  func(*column.Batch) (*column.Batch, error)
}

// spare takes the held rows out of some that are to go from the files. One may still go if an
// equal row comes, or else every repeated delivery would double the held rows. That row is held
// too, so it stays.
func (e *editor) spare(ctx context.Context, files []*segment.File, going rowSet, next successors) (heldRows, error) {
	if e.Holds == nil {
		return nil, nil
	}
	held, err := e.heldIn(ctx, e.partsOf(files, going))
	if err == nil && next.editor != nil && held.all().count() > 0 {
		err = e.dropRepeated(ctx, e.partsOf(files, held.all()), held, next)
	}
	going.remove(held.all())
	return held, err
}

// dropRepeated pairs the held rows, which are those of the parts, with equal successors, and takes those that have one out of held.
func (e *editor) dropRepeated(ctx context.Context, parts []*segment.File, held heldRows, next successors) error {
	theirs, err := next.heldIn(ctx, next.files)
	if err != nil || theirs.all().count() == 0 {
		return err
	}
	if next.columns == nil {
		next.columns = allColumns(len(next.def.Columns))
	}
	m, err := matchRows(ctx, e, parts, nil, Earlier{recast: next.recast, Feed: func(ctx context.Context, sum Sum) error {
		return next.read(ctx, next.partsOf(next.files, theirs.all()), next.columns, func(b *column.Batch, _ int64) error { return sum(b, 1) })
	}})
	if err != nil {
		return err
	}
	repeated, err := e.positionsOf(ctx, parts, m.marked, 0)
	for _, rows := range held {
		rows.remove(repeated)
	}
	return err
}

// spareLosers takes the held rows out of an alteration's duplicates.
func (r *rewriter) spareLosers(ctx context.Context) (kept guard.Kept, _ error) {
	if r.Holds == nil {
		return kept, nil
	}
	files := slices.DeleteFunc(r.view.Files(), func(f *segment.File) bool { return r.losers[f.Path].count == 0 })
	going := rowSet{}
	for i, file := range files {
		rows, err := r.positionsOf(ctx, files[i:i+1], r.losers[file.Path].set, r.losers[file.Path].start)
		if err != nil {
			return kept, err
		}
		going.add(rows)
	}
	held, err := r.spare(ctx, files, going, successors{})
	if err != nil {
		return kept, err
	}
	for _, part := range r.partsOf(files, held.all()) {
		live, err := r.rowsIn(ctx, r.wholeOf(part))
		if err != nil {
			return kept, err
		}
		l := r.losers[part.Path]
		for position := range roaring64.Values(r.parts[part].rows) {
			l.set.Clear(l.start + uint(live.Rank(position)) - 1)
			l.count--
		}
		r.losers[part.Path] = l
	}
	return held.kept(), nil
}
