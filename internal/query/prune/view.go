package prune

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/storage"
)

// View is one snapshot, ready to prune. It needs no closing.
type View struct {
	Snapshot *snapshot.Snapshot
	// Schema is the definition's QuerySchema. Filters are bound to it, and
	// columns are positions in it.
	Schema *column.Schema
	Totals segment.Totals

	cache *Cache
	// parts are in the order of their first files.
	parts []part
	// outline has the bounds of whole parts, for the key and the partitions.
	outline []*tree
	// order ranks the columns by how cheaply they prune.
	order []int
	runs  map[string]*run
	// lookups is nil for a column without a lookup index.
	lookups []*lazy[lookupIndex]
	// vectorRuns are the runs of deletion vectors, by id.
	vectorRuns map[string]segment.VectorRun
}

// part is a segment as one snapshot sees it.
type part struct {
	*resident
	ref segment.Ref
	// live has the stripes of the files that are not dropped.
	live spans
	// marked has a copy, with its vector, of each file that has deleted rows.
	marked map[*segment.File]*segment.File
}

// resident is what stays in memory of a segment. Views with the same columns share it.
type resident struct {
	*segment.Segment
	def    *layout.Definition
	schema *column.Schema
	trees  []lazy[tree]
	// outline bounds the whole segment, for the key and the partitions.
	outline map[int]filter.Bounds
}

// Open returns a view of any snapshot of the table. It sends one request for
// each segment that is neither in the current view nor on disk.
func (c *Cache) Open(ctx context.Context, s *snapshot.Snapshot) (*View, error) {
	previous := c.Current()
	if previous != nil && previous.Snapshot.ID == s.ID {
		return previous, nil
	}
	if _, err := s.Definition.Zone(); err != nil {
		return nil, err
	}
	v := &View{Snapshot: s, Schema: s.Definition.QuerySchema(), Totals: s.Index.Totals(), cache: c, parts: make([]part, len(s.Index.Segments))}
	known := map[string]*resident{}
	if previous != nil && v.sameColumns(previous) {
		for _, p := range previous.parts {
			known[p.ID] = p.resident
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for i, ref := range s.Index.Segments {
		if v.parts[i] = (part{resident: known[ref.ID], ref: ref}); v.parts[i].resident == nil {
			group.Go(func() (err error) {
				v.parts[i].resident, err = v.openSegment(ctx, ref)
				return err
			})
		}
	}
	v.openVectors(ctx, group, previous)
	if err := group.Wait(); err != nil {
		return nil, err
	}
	v.arrange()
	v.markFiles()
	v.addLookups(previous)
	return v, nil
}

// Through returns the view with another way to the table's store, such as one that
// counts a query's requests. What it reads is cached for all views.
func (v *View) Through(store storage.Store) *View {
	through := *v
	through.cache = &Cache{snapshot.FindingReplaced(store), v.cache.contents}
	return &through
}

func (v *View) sameColumns(o *View) bool {
	a, b := v.Snapshot.Definition, o.Snapshot.Definition
	return v.Schema.Equal(o.Schema) && a.Key == b.Key && slices.Equal(a.Partitions, b.Partitions)
}

func (v *View) openSegment(ctx context.Context, ref segment.Ref) (*resident, error) {
	c, def := v.cache, v.Snapshot.Definition
	s, damage, err := segment.Open(ctx, c.fetch, ref, def)
	if err != nil {
		return nil, segment.Explain(c.store, ref.Object(), err)
	}
	c.damaged(ref.Object(), damage)
	r := &resident{Segment: s, def: def, schema: v.Schema, trees: make([]lazy[tree], len(v.Schema.Fields)), outline: map[int]filter.Bounds{}}
	for col, field := range v.Schema.Fields {
		if field.Name != def.Key && def.PartitionIndex(field.Name) < 0 {
			continue
		}
		first := true
		r.fileBounds(col, func(_ *segment.File, b filter.Bounds) {
			if !first {
				b = stats.Union(r.outline[col], b)
			}
			r.outline[col], first = b, false
		})
	}
	return r, nil
}

// fileBounds visits each file's bounds for the key or a partition column.
func (r *resident) fileBounds(col int, visit func(*segment.File, filter.Bounds)) {
	level := r.def.PartitionIndex(r.schema.Fields[col].Name)
	var b filter.Bounds
	for i := range r.Files {
		switch f := &r.Files[i]; {
		case level < 0:
			b = f.Key
		case i == 0 || f.Place != r.Files[i-1].Place:
			b = filter.Bounds{}
			if value, err := segment.PartitionValue(r.def, f.Partition, level); err == nil {
				b = filter.Exactly(value, 0)
			}
		}
		visit(&r.Files[i], b)
	}
}

func (v *View) arrange() {
	v.parts = slices.DeleteFunc(v.parts, func(p part) bool { return len(p.Files) == 0 })
	slices.SortFunc(v.parts, func(a, b part) int { return segment.Compare(&a.Files[0], &b.Files[0]) })
	for i := range v.parts {
		p := &v.parts[i]
		var dropped spans
		for _, file := range p.ref.Dropped {
			if file >= 0 && file < len(p.Files) {
				dropped = dropped.add(p.Files[file].First, p.Files[file].First+len(p.Files[file].Stripes))
			}
		}
		p.live = dropped.gaps(len(p.Stripes))
	}
	def := v.Snapshot.Definition
	v.outline, v.order = make([]*tree, len(v.Schema.Fields)), make([]int, len(v.Schema.Fields))
	for col, field := range v.Schema.Fields {
		switch level := def.PartitionIndex(field.Name); {
		case level >= 0:
			v.order[col] = level
		case field.Name == def.Key:
			v.order[col] = len(def.Partitions) + 1
		case slices.ContainsFunc(def.Partitions, func(p layout.Partition) bool { return p.Column == field.Name }):
			v.order[col] = len(def.Partitions)
			continue
		default:
			v.order[col] = len(def.Partitions) + 2
			continue
		}
		b := newTreeBuilder(field.Type, len(v.parts))
		for _, p := range v.parts {
			b.add(p.outline[col])
		}
		v.outline[col] = b.finish()
	}
}

// tree returns a column's bounds, and loads them if it must.
func (r *resident) tree(ctx context.Context, cache *Cache, col int) (*tree, error) {
	return r.trees[col].get(ctx, func() (*tree, error) {
		field := r.schema.Fields[col]
		b := newTreeBuilder(field.Type, len(r.Stripes))
		if r.def.PartitionIndex(field.Name) >= 0 {
			r.fileBounds(col, func(f *segment.File, bounds filter.Bounds) {
				for range f.Stripes {
					b.add(bounds)
				}
			})
			return b.finish(), nil
		}
		err := r.Bounds(r.def, field, func(c *segment.Column) ([]byte, error) { return r.payload(ctx, cache, c.Bounds) }, b.add)
		if cache.damaged(r.Object(), err) {
			b, err = newTreeBuilder(field.Type, len(r.Stripes)), nil
			for range r.Stripes {
				b.add(filter.Bounds{})
			}
		}
		return b.finish(), err
	})
}

func (r *resident) payload(ctx context.Context, cache *Cache, e wire.Extent) (payload []byte, err error) {
	if payload, ok := r.Opened(e); ok {
		return payload, nil
	}
	err = cache.fetch(ctx, r.Object(), e, func(block []byte) (err error) {
		payload, err = wire.Unseal(block, r.ID, e.Offset)
		return err
	})
	return payload, err
}

// Files returns the live files, in the table's order.
func (v *View) Files() []*segment.File {
	var files []*segment.File
	for _, p := range v.parts {
		for _, file := range p.Live(p.ref) {
			files = append(files, p.file(file))
		}
	}
	slices.SortFunc(files, segment.Compare)
	return files
}

// BoundsSize returns the bytes that a column's loaded bounds take.
func (v *View) BoundsSize(col int) (size int64) {
	for _, p := range v.parts {
		if t := p.trees[col].value.Load(); t != nil {
			size += t.size()
		}
	}
	return size
}

// SegmentsByPath returns, for each live file, the position of its segment in the snapshot's index.
func (v *View) SegmentsByPath() map[string]int {
	positions := make(map[string]int, len(v.parts))
	for at, ref := range v.Snapshot.Index.Segments {
		positions[ref.ID] = at
	}
	byPath := make(map[string]int, v.Totals.Files)
	for _, p := range v.parts {
		for _, file := range p.Live(p.ref) {
			byPath[file.Path] = positions[p.ref.ID]
		}
	}
	return byPath
}
