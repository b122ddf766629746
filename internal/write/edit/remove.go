package edit

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/bits-and-blooms/bitset"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/storage"
)

// This file is the one way in which rows are taken out of files, in either write mode.

// newFreshEditor returns an editor of files that are not committed yet. It takes rows out by
// writing such a file again, so that a row which was never in the table is never published.
func newFreshEditor(ctx context.Context, store storage.Store, def *layout.Definition, fresh segment.State, options Options) (*editor, error) {
	return newEditor(ctx, store, copying(def), fresh, options)
}

func copying(def *layout.Definition) *layout.Definition {
	def = new(*def)
	def.SetWriteMode(layout.Copy)
	return def
}

// positionsOf returns the marked rows of the files. Those are numbered from start, as read gives them.
func (e *editor) positionsOf(ctx context.Context, files []*segment.File, marked *bitset.BitSet, start uint) (rowSet, error) {
	rows := rowSet{}
	for _, file := range files {
		first := start
		if start += uint(file.LiveRows()); marked.OnesBetween(first, start) == 0 {
			continue
		}
		read, err := e.rowsIn(ctx, file)
		if err != nil {
			return nil, err
		}
		rows[file.Path] = roaring64.New()
		for row := range roaring64.Values(read) {
			if marked.Test(first) {
				rows[file.Path].Add(row)
			}
			first++
		}
	}
	return rows, nil
}

// rewriteWithout takes the marked rows out of the files, as [editor.positionsOf] numbers them.
func (e *editor) rewriteWithout(ctx context.Context, store storage.Store, files []*segment.File, marked *bitset.BitSet, start uint, next successors) (removal, error) {
	going, err := e.positionsOf(ctx, files, marked, start)
	if err != nil {
		return removal{}, err
	}
	return e.removeUnheld(ctx, store, files, going, next)
}

// removeUnheld takes rows out of the files, but for those that [editor.spare] keeps.
func (e *editor) removeUnheld(ctx context.Context, store storage.Store, files []*segment.File, going rowSet, next successors) (removal, error) {
	held, err := e.spare(ctx, files, going, next)
	r := removal{rows: going.count(), kept: held.kept()}
	for _, file := range files {
		if lost := going[file.Path]; err == nil && countOf(lost) > 0 {
			err = e.remove(ctx, store, &r, e.wholeOf(file), lost, noProgress)
		}
	}
	return r, err
}

// removal is what taking rows out does to an index.
type removal struct {
	added   []segment.Added
	dropped []string
	// rows counts those that go, and kept those that were to go but are held.
	rows int64
	kept guard.Kept
}

// remove takes out the live rows at some positions. A file that loses all is dropped. Any other
// gets a deletion vector in merge mode, and is otherwise dropped and written anew.
func (e *editor) remove(ctx context.Context, store storage.Store, r *removal, file *segment.File, lost *roaring64.Bitmap, progress func(rows int64)) error {
	switch {
	case countOf(lost) == file.LiveRows():
	case e.def.WriteMode == layout.Merge:
		r.added = append(r.added, segment.Added{Marks: []segment.Mark{{Path: file.Path, Rows: lost}}})
		return nil
	default:
		live, err := e.rowsIn(ctx, file)
		if err != nil {
			return err
		}
		out, err := e.rewrite(ctx, store, e.partOf(file, roaring64.AndNot(live, lost)), progress)
		if err != nil {
			return err
		}
		r.added = append(r.added, out.Added...)
	}
	r.dropped = append(r.dropped, file.Path)
	return nil
}

func countOf(rows *roaring64.Bitmap) int64 {
	if rows == nil {
		return 0
	}
	return int64(rows.GetCardinality())
}
