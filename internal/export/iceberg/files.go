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

// describeFiles returns a snapshot's files that have rows. Their bounds come from
// the index, which has left out those that their writer may have got wrong.
func describeFiles(ctx context.Context, store storage.Store, s *snapshot.Snapshot) ([]dataFile, error) {
	segments, err := segment.OpenAll(ctx, store, s.Index, s.Definition)
	if err != nil {
		return nil, err
	}
	var files []dataFile
	for i, seg := range segments {
		live := len(files)
		for _, file := range seg.Live(s.Index.Segments[i]) {
			if file.Rows > 0 {
				files = append(files, dataFile{File: file})
			}
		}
		for _, f := range s.Definition.Schema().Fields {
			if err := addBounds(ctx, store, seg, s.Definition, f, files[live:]); err != nil {
				return nil, segment.Explain(store, seg.Object(), err)
			}
		}
	}
	slices.SortFunc(files, func(a, b dataFile) int { return segment.Compare(a.File, b.File) })

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for i := range files {
		group.Go(func() error { return countNulls(ctx, store, s.Definition, &files[i]) })
	}
	return files, group.Wait()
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
