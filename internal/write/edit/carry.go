package edit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/storage"
)

// This file lets a compaction in merge mode outlast rivals that take rows out of the files it
// has read. It deletes equal rows from its new files, since equal rows cannot be told apart. A
// table whose rows are updated every second could otherwise never be compacted.

// carried is what has left one of a merge's old files since it was read, and has left the new ones too.
type carried struct {
	rows *roaring64.Bitmap
	// vector is the file's as of that, unless the file has gone.
	vector segment.Vector
	gone   bool
}

// carriedOf returns what the merge has taken in of the changes to one of its old files.
func (m *merge) carriedOf(file *segment.File) carried {
	if c, has := m.carried[file.Path]; has {
		return c
	}
	return carried{rows: roaring64.New(), vector: file.Deleted}
}

// replaced returns the old files that are still in the table.
func (m *merge) replaced() []*segment.File {
	return slices.DeleteFunc(slices.Clone(m.before), func(f *segment.File) bool { return m.carried[f.Path].gone })
}

// holdsFor reports whether the new files have just the live rows of the old, if those have these vectors.
func (m *merge) holdsFor(vectors map[string]segment.Vector) bool {
	return !slices.ContainsFunc(m.replaced(), func(f *segment.File) bool { return !m.carriedOf(f).vector.Same(vectors[f.Path]) })
}

// carry brings a merge in line with the live files, given their vectors. It reports false if
// rows have come back, or if so many have left that the merge is better planned anew.
func (b *batch) carry(ctx context.Context, store storage.Store, m *merge, live map[string]segment.Vector) (bool, error) {
	var late []*segment.File
	next, stay := make(map[string]carried), int64(0)
	for _, file := range m.replaced() {
		was := m.carriedOf(file)
		now, isLive := live[file.Path]
		if isLive {
			stay += file.Rows - now.Rows
		}
		if isLive && now.Same(was.vector) {
			continue
		}
		rows, err := b.rowsIn(ctx, file)
		if err != nil {
			return false, err
		}
		// Whatever rows a dropped file still had are now in other files, or nowhere.
		if rows.AndNot(was.rows); isLive {
			deleted, err := now.Read(ctx, store, segment.Direct(store))
			if err != nil {
				return false, err
			}
			if rows.And(deleted); countOf(rows) != now.Rows-was.vector.Rows {
				return false, nil
			}
		}
		late = append(late, b.partOf(file, rows))
		next[file.Path] = carried{roaring64.Or(was.rows, rows), now, !isLive}
	}
	if len(late) == 0 || rowsOf(late) > stay {
		return len(late) == 0, nil
	}
	if m.carried == nil {
		m.carried = make(map[string]carried)
	}
	maps.Copy(m.carried, next)
	return true, b.deleteEquals(ctx, store, m, late)
}

// deleteEquals takes out of a merge's new files one equal row for each of some old ones.
func (b *batch) deleteEquals(ctx context.Context, store storage.Store, m *merge, old []*segment.File) error {
	written, err := newEditor(ctx, store, b.def, b.fresh, b.Options)
	if err != nil {
		return err
	}
	defer written.close()
	values := sample{from: b.editor, files: old, nulls: true}
	for at, c := range b.def.Columns {
		if c.Name == b.def.Key || slices.Contains(b.def.RecordKey, c.Name) {
			values.columns = append(values.columns, at)
		}
	}
	files, err := written.sharing(ctx, written.filesAt(pathsOf(m.after)), values)
	if err != nil {
		return err
	}
	matched, err := matchRows(ctx, written, files, nil, Earlier{Feed: func(ctx context.Context, sum Sum) error {
		return b.read(ctx, old, allColumns(len(b.def.Columns)), func(rows *column.Batch, _ int64) error { return sum(rows, 1) })
	}})
	if err != nil {
		return err
	}
	if matched.gone > 0 {
		return fmt.Errorf("%d rows of %s and the files merged with it are not in the new ones; they were not replaced", matched.gone, old[0].Path)
	}
	removed, err := written.rewriteWithout(ctx, store, files, matched.marked, 0, successors{})
	if err != nil {
		return err
	}
	if b.fresh, err = segment.Replace(ctx, store, b.fresh, b.def, removed.added, removed.dropped); err != nil {
		return err
	}
	m.after = slices.DeleteFunc(m.after, func(f *segment.File) bool { return slices.Contains(removed.dropped, f.Path) })
	return commit.ForEach(ctx, removed.dropped, store.Delete)
}

// moveVectors gives the next snapshot the vectors of the new files, in place of those of the dropped ones.
func (b *batch) moveVectors(ctx context.Context, store storage.Store, a *commit.Attempt, dropped []string) error {
	vectors, err := segment.Vectors(ctx, store, a.Base.Index)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(b.merges, func(m *merge) bool { return !m.holdsFor(vectors) }) {
		return errIndexMoved
	}
	a.Next.Index.Vectors, err = segment.EditVectors(ctx, store, slices.Concat(a.Base.Index.Vectors, b.fresh.Vectors), nil, dropped)
	return err
}
