package indexer

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/storage"
)

// tailGrowth is about how much larger a tail is once it is parsed.
const tailGrowth = 32

// adopt compares another engine's folder with the index, and works out the table's
// columns.
func (j *job) adopt(ctx context.Context) error {
	listed, err := hive.List(ctx, j.store)
	if err != nil {
		return err
	}
	if len(listed) == 0 && j.base == nil {
		return fmt.Errorf("%w and no ORC files in the folder %s", snapshot.ErrNoTable, j.store.Location())
	}
	paths := make([]string, len(listed))
	for i, info := range listed {
		paths[i] = info.Name
	}
	partitions, values := hive.Partitions(paths)
	schemas := j.compare(listed, values, j.samePartitions(partitions))
	if len(listed) == 0 {
		return nil
	}
	if err := j.readTails(ctx, schemas); err != nil {
		return err
	}
	ordered := make([]*column.Schema, len(paths))
	for i, path := range paths {
		ordered[i] = schemas[path]
	}
	schema, err := scan.CommonSchema(paths, ordered, partitions)
	if err != nil {
		return err
	}
	for i, f := range schema.Fields {
		if schema.Index(f.Name) != i {
			return fault.Data("%s: two columns are named %q, so the index could not tell them apart", j.store.Location(), f.Name)
		}
	}
	if hive.PartlyNamed(schema.Names()[:len(schema.Fields)-len(partitions)]) {
		j.Warn(hive.UnnamedAdvice)
	}
	j.setSchema(schema, hive.Levels(partitions, values))
	return nil
}

func (j *job) samePartitions(fields []column.Field) bool {
	return slices.EqualFunc(j.def.Partitions, fields, func(p layout.Partition, f column.Field) bool {
		return p.Name == f.Name && j.def.PartitionType(p).Equal(f.Type)
	})
}

// compare makes tasks of the new and changed files, and drops those that have
// gone. It returns the schemas of the files that stay as they are.
func (j *job) compare(listed []storage.Info, values []layout.Values, samePartitions bool) map[string]*column.Schema {
	known, schemas := map[string]knownFile{}, map[string]*column.Schema{}
	for _, f := range j.known {
		known[f.Path] = f
	}
	all := j.known
	j.known = nil
	for i, info := range listed {
		f, seen := known[info.Name]
		delete(known, info.Name)
		switch {
		case !seen:
			j.New++
		case !f.Is(info):
			j.Changed++
		case samePartitions:
			j.known, schemas[f.Path] = append(j.known, f), f.Layout.Schema
			continue
		}
		j.work = append(j.work, task{Source: segment.Source{Path: info.Name, Size: info.Size, Version: snapshot.VersionToPin(info), Partition: values[i]}})
	}
	j.Gone = len(known)
	if !samePartitions {
		// The old segments cannot be read with the new partitions.
		j.sound = segment.State{}
		return schemas
	}
	for _, f := range all {
		if schemas[f.Path] == nil {
			j.dropped = append(j.dropped, f.Path)
		}
	}
	return schemas
}

// readTails adds the schemas of the files to index. It keeps as many tails as
// the budget allows, so that they need not be read again.
func (j *job) readTails(ctx context.Context, schemas map[string]*column.Schema) error {
	var mu sync.Mutex
	room, shared := j.Memory/4, map[string]*column.Schema{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for i := range j.work {
		group.Go(func() error {
			t := &j.work[i]
			file, err := j.open(ctx, *t)
			if err != nil {
				return err
			}
			if err := hive.CheckSchema(file.Layout.Schema); err != nil {
				return fmt.Errorf("%s: %w", file.Name, err)
			}
			key := string(file.Layout.Marshal(nil))
			mu.Lock()
			defer mu.Unlock()
			if shared[key] == nil {
				shared[key] = file.Layout.Schema
			}
			schemas[t.Path] = shared[key]
			if room -= tailGrowth * int64(cap(file.Raw)); room > 0 {
				t.tail = file.Tail
			}
			return nil
		})
	}
	return group.Wait()
}

// setSchema keeps a column as wide as it was, since the segments hold its bounds
// in that type, even if the file that widened it has gone.
func (j *job) setSchema(schema *column.Schema, partitions []layout.Partition) {
	for i, f := range schema.Fields[:len(schema.Fields)-len(partitions)] {
		if old, ok := j.def.Column(f.Name); ok && len(j.known) > 0 {
			if wider, ok := widen.Join(old.Type, f.Type); ok {
				schema.Fields[i].Type = wider
			}
		}
	}
	j.def.Partitions = partitions
	if j.base == nil || !j.def.Schema().Equal(schema) {
		j.def.SetSchema(schema)
	}
}
