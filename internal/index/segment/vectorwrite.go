package segment

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/storage"
)

// A commit's new run takes in each older one that is small, or at most so many times its own
// size. A state therefore has few runs, and a row is rewritten a logarithmic number of times.
const (
	smallVectorRun  = 4 << 10
	vectorRunGrowth = 4
)

// Mark is some live rows of a file that are to be deleted. It must leave at least one.
type Mark struct {
	Path string
	// Rows are positions in the file, from 0.
	Rows *roaring64.Bitmap
}

// Marked returns the paths of the files from which some additions delete rows.
func Marked(ctx context.Context, store storage.Store, added []Added) ([]string, error) {
	all := concat(added)
	stored, err := Vectors(ctx, store, all)
	paths := slices.Collect(maps.Keys(stored))
	for _, mark := range all.Marks {
		paths = append(paths, mark.Path)
	}
	return paths, err
}

// EditVectors returns the runs with the marks added, and without the vectors of the dropped
// files. It writes one object at most. [Apply] calls it.
func EditVectors(ctx context.Context, store storage.Store, refs []VectorRef, marks []Mark, dropped []string) ([]VectorRef, error) {
	if len(marks) == 0 && (len(refs) == 0 || len(dropped) == 0) {
		return refs, nil
	}
	refs = slices.SortedStableFunc(slices.Values(refs), func(a, b VectorRef) int { return cmp.Compare(a.Size, b.Size) })
	runs, err := openVectorRuns(ctx, store, refs)
	if err != nil {
		return nil, err
	}
	var size int64
	fresh := make(map[string][]*roaring64.Bitmap)
	for _, mark := range marks {
		fresh[mark.Path], size = append(fresh[mark.Path], mark.Rows), size+int64(mark.Rows.GetSerializedSizeInBytes())
	}
	var kept []VectorRef
	var taken []VectorRun
	for i, ref := range refs {
		stale := slices.ContainsFunc(dropped, func(path string) bool { return runs[i][path].Rows > 0 })
		if stale || size > 0 && ref.Size <= max(smallVectorRun, vectorRunGrowth*size) {
			taken, size = append(taken, runs[i]), size+ref.Size
		} else {
			kept = append(kept, ref)
		}
	}
	stored := JoinVectors(taken)
	for _, path := range dropped {
		delete(stored, path)
		delete(fresh, path)
	}
	if len(stored)+len(fresh) == 0 {
		return kept, nil
	}
	merged, err := writeVectorRun(ctx, store, stored, fresh)
	return append(kept, merged), err
}

// writeVectorRun holds one file's stored rows in memory at a time.
func writeVectorRun(ctx context.Context, store storage.Store, stored map[string]Vector, fresh map[string][]*roaring64.Bitmap) (VectorRef, error) {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(stored)), maps.Keys(fresh))
	slices.Sort(paths)
	paths = slices.Compact(paths)
	ref, start := VectorRef{ID: newID()}, wire.AppendInt([]byte(vectorMagic), version)
	err := create(ctx, store, ref.ID, ref.Object(), func(w *wire.Writer) error {
		w.Raw(start)
		head := wire.AppendInt(nil, len(paths))
		for _, path := range paths {
			v := stored[path]
			rows, err := v.Read(ctx, store, Direct(store))
			if err != nil {
				return err
			}
			for _, more := range fresh[path] {
				rows.Or(more)
				v.Rows, v.Digest = v.Rows+int64(more.GetCardinality()), v.Digest+digestRows(path, more)
			}
			if rows.GetCardinality() != uint64(v.Rows) {
				return fmt.Errorf("a row of %s would be deleted twice", path)
			}
			rows.RunOptimize()
			payload, err := rows.ToBytes()
			if err != nil {
				return err
			}
			head = binary.LittleEndian.AppendUint64(wire.AppendInt(wire.AppendBytes(head, path), v.Rows), v.Digest)
			head = wire.AppendInt(head, w.Block(payload).Length)
			ref.Rows, ref.Digest = ref.Rows+v.Rows, ref.Digest+v.Digest
		}
		ref.Head = w.Block(wire.Pack(start, head)).Length
		ref.Size = w.Offset
		return w.Err
	})
	return ref, err
}
