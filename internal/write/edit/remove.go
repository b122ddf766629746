package edit

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/bits-and-blooms/bitset"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/storage"
)

// newFreshEditor returns an editor of files that are not committed yet. It takes rows out by
// writing such a file again, so that a row which was never in the table is never published.
func newFreshEditor(ctx context.Context, store storage.Store, def *layout.Definition, fresh segment.State, options Options) (*editor, error) {
	copying := *def
	copying.SetWriteMode(layout.Copy)
	return newEditor(ctx, store, &copying, fresh, options)
}

// rewriteWithout takes the marked rows out of the files. Those are numbered from start, as read
// gives them. A file that loses all its rows is dropped. Any other gets a deletion vector in
// merge mode, and is otherwise dropped and written anew.
func (e *editor) rewriteWithout(ctx context.Context, store storage.Store, files []*segment.File, marked *bitset.BitSet, start uint) (added []segment.Added, dropped []string, _ error) {
	for _, file := range files {
		first := start
		start += uint(file.LiveRows())
		lost := int64(marked.OnesBetween(first, start))
		switch {
		case lost == 0:
		case lost == file.LiveRows():
			dropped = append(dropped, file.Path)
		case e.def.WriteMode == layout.Merge:
			deleted, err := e.view.Deleted(ctx, file)
			if err != nil {
				return nil, nil, err
			}
			added = append(added, marking(file, positionsOf(marked, first, start, deleted)))
		default:
			out, err := e.rewrite(ctx, store, []*segment.File{file}, dropListed(marked, first))
			if err != nil {
				return nil, nil, err
			}
			added, dropped = append(added, out.Added...), append(dropped, file.Path)
		}
	}
	return added, dropped, nil
}

func marking(file *segment.File, rows *roaring64.Bitmap) segment.Added {
	return segment.Added{Marks: []segment.Mark{{Path: file.Path, Rows: rows}}}
}

// positionsOf returns where the marked rows lie in a file. Its rows are numbered from start
// to end, leaving out the skipped ones, which may be nil.
func positionsOf(marked *bitset.BitSet, start, end uint, skipped *roaring64.Bitmap) *roaring64.Bitmap {
	if skipped == nil {
		skipped = roaring64.New()
	}
	positions, gaps, passed := roaring64.New(), skipped.Iterator(), uint64(0)
	for number, ok := marked.NextSet(start); ok && number < end; number, ok = marked.NextSet(number + 1) {
		for gaps.HasNext() && gaps.PeekNext() <= uint64(number-start)+passed {
			gaps.Next()
			passed++
		}
		positions.Add(uint64(number-start) + passed)
	}
	return positions
}
