package prune

import (
	"context"
	"errors"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/storage"
)

// Stripe is a stripe that may hold a match. Its methods serve its metadata
// from the cache; what they return is shared, and must not be changed.
type Stripe struct {
	File   *segment.File
	Number int
	// Groups, unless nil, are the only row groups that can match.
	Groups []int

	part  *part
	cache *Cache
	// found has the answers of lookup indexes, or is nil.
	found map[*filter.Leaf]*found
	// unprobed is set if the filter of its keys was not consulted.
	unprobed bool
}

// Info returns the stripe's place in its file, and its rows.
func (s *Stripe) Info() meta.StripeInfo { return s.File.Stripes[s.Number].StripeInfo }

// Whole reports whether the stripe is best fetched whole, as the index lacks its footer.
func (s *Stripe) Whole() bool { return s.File.Stripes[s.Number].Whole() }

// Bounds returns those of a column.
func (s *Stripe) Bounds(ctx context.Context, col int) (filter.Bounds, error) {
	t, err := s.part.tree(ctx, s.cache, col)
	if err != nil {
		return filter.Bounds{}, err
	}
	return t.bounds(s.File.First + s.Number), nil
}

// GroupsWith returns the row groups that pass a leaf of the pruned filter, if a lookup index knows them.
func (s *Stripe) GroupsWith(leaf *filter.Leaf) (groups []int, known bool) {
	return s.found[leaf].groups(s.part, s.File.First+s.Number)
}

// Reduce returns the filter without the tests that the stripe's bounds and lookups decide:
// filter.All if every row passes. It uses only the bounds that are in memory.
func (s *Stripe) Reduce(f *filter.Node) *filter.Node {
	return f.Reduce(func(leaf *filter.Leaf) filter.Verdict {
		if groups, known := s.GroupsWith(leaf); known && len(groups) == 0 {
			return filter.Never
		}
		if t := s.part.trees[leaf.Column].value.Load(); t != nil {
			return leaf.Predict(t.bounds(s.File.First + s.Number))
		}
		return filter.Maybe
	})
}

// metaBlock returns the stripe's block of its segment.
func (s *Stripe) metaBlock() *blockSet {
	r, extents := s.part, []wire.Extent{s.File.Stripes[s.Number].Block}
	return &blockSet{object: r.Object(), id: r.ID, extents: extents, segment: r.Segment, parse: func(_ int, payload []byte) (any, int64, error) {
		stripeMeta, err := segment.ParseStripeMeta(payload, s.File.Layout, s.Info())
		if err != nil {
			return nil, 0, err
		}
		return stripeMeta, stripeMeta.Size(), nil
	}}
}

// key names something else that is cached about the stripe.
func (s *Stripe) key(kind string, n int) string {
	return blockKey(s.part.ID+kind, wire.Extent{Offset: int64(s.File.First + s.Number), Length: int64(n)})
}

// meta falls back on the data file if the segment's block is empty or damaged.
func (s *Stripe) meta(ctx context.Context) (stripeMeta *segment.StripeMeta, err error) {
	c := s.cache
	if !s.Whole() {
		err = c.each(ctx, s.metaBlock(), true, func(_ int, value any) error {
			stripeMeta, _ = value.(*segment.StripeMeta)
			return nil
		})
	}
	if stripeMeta != nil || err != nil {
		return stripeMeta, err
	}
	value, err := c.value(ctx, s.key("footer", 0), func() (any, int64, error) {
		stripeMeta, err := segment.ReadStripeMeta(s.File.Reader(ctx, c.store), s.File.Layout, s.Info())
		if err != nil {
			return nil, 0, s.wrap(err)
		}
		return stripeMeta, stripeMeta.Size(), nil
	})
	stripeMeta, _ = value.(*segment.StripeMeta)
	return stripeMeta, err
}

// wrap names the stripe in the error of a read from its data file.
func (s *Stripe) wrap(err error) error {
	store := s.cache.store
	if snapshot.InLake(s.File.Path, s.File.Version) && (errors.Is(err, storage.ErrChanged) || errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrRange)) {
		return fault.Data("stale index: %w; run `orcsmith index %s` to bring it up to date", err, store.Location())
	}
	return fmt.Errorf("%s: stripe %d: %w", storage.Locate(store, s.File.Path), s.Number, err)
}

// Find asks the store where the stripe's file now lies. It fails if the file has changed.
func (s *Stripe) Find(ctx context.Context) (string, error) {
	found, err := snapshot.Find(ctx, s.cache.store, s.File.Path, s.File.Version)
	if err == nil && !s.File.Is(found) {
		err = fmt.Errorf("%s: %w", storage.Locate(s.cache.store, s.File.Path), storage.ErrChanged)
	}
	if err != nil {
		return "", s.wrap(err)
	}
	return found.Name, nil
}

// Open returns what decoding the stripe needs.
func (s *Stripe) Open(ctx context.Context) (decode.Stripe, error) {
	stripeMeta, err := s.meta(ctx)
	if err != nil {
		return decode.Stripe{}, err
	}
	name := storage.Locate(s.cache.store, s.File.Path)
	return decode.Stripe{File: name, Number: s.Number, Layout: s.File.Layout, Info: s.Info(), Footer: stripeMeta.Footer}, nil
}

// RowIndexes returns, by column id, the row indexes of some fields of the file
// and of their descendants. A column that has none is left out.
func (s *Stripe) RowIndexes(ctx context.Context, _ decode.Stripe, fields []int) (map[int]*meta.RowIndex, error) {
	const entryCost = 256 // about what a parsed entry takes
	var stripeMeta *segment.StripeMeta
	l, indexes := s.File.Layout, make(map[int]*meta.RowIndex, len(fields))
	for _, field := range fields {
		for id := l.FieldIDs[field]; id < l.Columns[l.FieldIDs[field]].End; id++ {
			value, err := s.cache.value(ctx, s.key("rows", id), func() (_ any, _ int64, err error) {
				if stripeMeta == nil {
					if stripeMeta, err = s.meta(ctx); err != nil {
						return nil, 0, err
					}
				}
				return stripeMeta.RowIndex(id), int64(entryCost * l.Groups(s.Info().Rows)), nil
			})
			if err != nil {
				return nil, err
			}
			if index := value.(*meta.RowIndex); index != nil {
				indexes[id] = index
			}
		}
	}
	return indexes, nil
}

// Blooms returns the filters of a field's row groups, or nil if it has none of
// that kind or they are malformed. They are not in the segment, which would
// double their cost, so a miss reads them from the data file.
func (s *Stripe) Blooms(ctx context.Context, orc decode.Stripe, field int, kind meta.StreamKind) (*meta.BloomIndex, error) {
	c, id := s.cache, s.File.Layout.FieldIDs[field]
	stream, ok := orc.Footer.Find(id, kind)
	if !ok || stream.Length == 0 {
		return nil, nil
	}
	key := s.key(kind.String(), id)
	value, err := c.value(ctx, key, func() (_ any, cost int64, err error) {
		stored := c.disk.get(key)
		onDisk := stored != nil
		if !onDisk {
			if stored, err = meta.ReadRange(s.File.Reader(ctx, c.store), orc.Info.Offset+stream.Offset, stream.Length); err != nil {
				return nil, 0, s.wrap(err)
			}
		}
		index, err := orc.Layout.ParseBloomIndex(stored, orc.Info.Rows)
		if err != nil {
			return (*meta.BloomIndex)(nil), 1, nil
		}
		if !onDisk {
			c.disk.put(key, stored)
		}
		for _, f := range index.Filters {
			cost += int64(32 + len(f.Bits))
		}
		return index, cost, nil
	})
	index, _ := value.(*meta.BloomIndex)
	return index, err
}
