package edit

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/bits-and-blooms/bitset"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/storage"
)

// This file is the one way in which rows are taken out of files, in either write mode.

// newFreshEditor returns an editor of files that are not committed yet. It takes rows out by
// writing such a file again, so that a row which was never in the table is never published.
func newFreshEditor(ctx context.Context, store storage.Store, def *layout.Definition, fresh segment.State, options Options) (*editor, error) {
	copying := *def
	copying.SetWriteMode(layout.Copy)
	return newEditor(ctx, store, &copying, fresh, options)
}

// rewriteWithout takes the marked rows out of the files. Those are numbered from start, as read gives them.
func (e *editor) rewriteWithout(ctx context.Context, store storage.Store, files []*segment.File, marked *bitset.BitSet, start uint) (added []segment.Added, dropped []string, _ error) {
	var r removal
	for _, file := range files {
		first := start
		if start += uint(file.LiveRows()); marked.OnesBetween(first, start) == 0 {
			continue
		}
		read, err := e.rowsIn(ctx, file)
		if err != nil {
			return nil, nil, err
		}
		lost := roaring64.New()
		for row := range roaring64.Values(read) {
			if marked.Test(first) {
				lost.Add(row)
			}
			first++
		}
		if err := e.remove(ctx, store, &r, e.wholeOf(file), lost, noProgress); err != nil {
			return nil, nil, err
		}
	}
	return r.added, r.dropped, nil
}

// removal is what taking rows out does to an index.
type removal struct {
	added   []segment.Added
	dropped []string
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
