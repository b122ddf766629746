package iceberg

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/storage"
)

// dataFile is a file with what is known of each of the table's columns in it.
type dataFile struct {
	*segment.File
	bounds []filter.Bounds
	// nulls has -1 for a count that is not known.
	nulls []int64
}

// group is the files of one segment that are live and have rows. It has manifests of
// its own, so that they serve again for as long as it stays the same.
type group struct {
	*segment.Segment
	ref   segment.Ref
	files []*segment.File
}

func openGroups(ctx context.Context, store storage.Store, s *snapshot.Snapshot) ([]group, error) {
	segments, err := segment.OpenAll(ctx, store, s.Index, s.Definition)
	if err != nil {
		return nil, err
	}
	groups := make([]group, len(segments))
	for i, seg := range segments {
		ref := s.Index.Segments[i]
		groups[i] = group{seg, ref, slices.DeleteFunc(seg.Live(ref), func(file *segment.File) bool { return file.Rows == 0 })}
	}
	return groups, nil
}

// describe takes bounds from the index, which has left out those that their writer may have got wrong.
func (e *export) describe(ctx context.Context, g group) ([]entry, error) {
	files := make([]dataFile, len(g.files))
	for i, file := range g.files {
		files[i].File = file
	}
	for _, f := range e.def.Schema().Fields {
		if err := addBounds(ctx, e.store, g.Segment, e.def, f, files); err != nil {
			return nil, segment.Explain(e.store, g.Object(), err)
		}
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(segment.Parallel)
	for i, file := range files {
		for _, at := range e.casts[file.File] {
			file.bounds[at] = withCasts(file.bounds[at])
		}
		readers.Go(func() error { return countNulls(ctx, e.store, e.def, &files[i]) })
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	entries := make([]entry, len(files))
	for i := range files {
		entries[i] = entry{files[i].Path, files[i].File, e.fileMetrics(&files[i])}
	}
	return entries, nil
}

// addBounds adds the bounds of the next column to some files of one segment.
func addBounds(ctx context.Context, store storage.Store, seg *segment.Segment, def *layout.Definition, f column.Field, files []dataFile) error {
	if level := def.PartitionIndex(f.Name); level >= 0 {
		for i := range files {
			v, err := segment.PartitionValue(def, files[i].Partition, level)
			if err != nil {
				return err
			}
			files[i].bounds = append(files[i].bounds, filter.Exactly(v, 0))
		}
		return nil
	}
	var stripes []filter.Bounds
	load := func(c *segment.Column) (payload []byte, err error) {
		if payload, ok := seg.Opened(c.Bounds); ok {
			return payload, nil
		}
		err = segment.Direct(store)(ctx, seg.Object(), c.Bounds, func(block []byte) (err error) {
			payload, err = wire.Unseal(block, seg.ID, c.Bounds.Offset)
			return err
		})
		return payload, err
	}
	if err := seg.Bounds(def, f, load, func(b filter.Bounds) { stripes = append(stripes, b) }); err != nil {
		return err
	}
	for i, file := range files {
		all := stripes[file.First]
		for _, b := range stripes[file.First+1 : file.First+len(file.Stripes)] {
			all = stats.Union(all, b)
		}
		files[i].bounds = append(file.bounds, all)
	}
	return nil
}

// countNulls reads the file's footer only if a column is partly null.
func countNulls(ctx context.Context, store storage.Store, def *layout.Definition, file *dataFile) error {
	var tail *meta.Tail
	file.nulls = make([]int64, len(file.bounds))
	for i, b := range file.bounds {
		switch {
		case b.NoValues:
			file.nulls[i] = file.Rows
		case b.NoNulls || def.Columns[i].Type.Nested():
		default:
			if tail == nil {
				var err error
				if tail, err = meta.ReadTail(file.Reader(ctx, store), file.Size); err != nil {
					return fmt.Errorf("%s: %w", storage.Locate(store, file.Path), err)
				}
			}
			file.nulls[i] = nullsIn(tail, segment.Field(tail.Layout.Schema, def.Schema(), def.Columns[i].Name))
		}
	}
	return nil
}

func nullsIn(tail *meta.Tail, field int) int64 {
	if field < 0 || tail.Layout.FieldIDs[field] >= len(tail.Footer.Statistics) {
		return -1
	}
	// Some writers give a count of 0 for a column that they kept no statistics of.
	values := tail.Footer.Statistics[tail.Layout.FieldIDs[field]].Values.Value
	if values == 0 || values > uint64(tail.Footer.Rows) {
		return -1
	}
	return tail.Footer.Rows - int64(values)
}
