package segment

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/bloom"
	"github.com/orcsmith/orcsmith/internal/index/lookup"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/storage"
)

// Check reads and parses every byte of a segment and of its spare head, past
// any cache. An error names the object. With damage, it still returns the
// segment if either head could be read.
func Check(ctx context.Context, store storage.Store, ref Ref, def *layout.Definition) (*Segment, error) {
	s, damage, err := Open(ctx, Direct(store), ref, def)
	if err == nil {
		err = damage
	}
	if err == nil {
		err = s.checkBlocks(ctx, s.reader(store), def)
	}
	if err == nil {
		err = checkSize(ctx, store, ref.Object(), ref.Size)
	}
	if err != nil {
		return s, Explain(store, ref.Object(), err)
	}
	if _, err = openSpare(ctx, Direct(store), ref, def); err == nil {
		err = checkSize(ctx, store, ref.Spare(), ref.Head)
	}
	return s, Explain(store, ref.Spare(), err)
}

func checkSize(ctx context.Context, store storage.Store, object string, size int64) error {
	info, err := store.Stat(ctx, object)
	if err == nil && info.Size != size {
		return wire.Damaged("it has %d bytes, not %d", info.Size, size)
	}
	return err
}

func (r *blockReader) checkMagic(ctx context.Context, magic string) error {
	start, err := r.bytes(ctx, wire.Extent{Length: int64(len(magic))})
	if err == nil && string(start) != magic {
		return wire.Damaged("it does not start with %q", magic)
	}
	return err
}

func (s *Segment) checkBlocks(ctx context.Context, r *blockReader, def *layout.Definition) error {
	if err := r.checkMagic(ctx, string(wire.AppendInt([]byte(magic), version))); err != nil {
		return err
	}
	for _, f := range s.Files {
		for _, stripe := range f.Stripes {
			payload, err := r.read(ctx, stripe.Block)
			if err == nil && !stripe.Whole() {
				_, err = ParseStripeMeta(payload, f.Layout, stripe.StripeInfo)
			}
			if err != nil {
				return err
			}
		}
	}
	for _, c := range s.Columns {
		for _, page := range c.Pages {
			payload, err := r.read(ctx, page.Extent)
			if err == nil {
				_, err = bloom.Parse(payload, page.To-page.From)
			}
			if err != nil {
				return err
			}
		}
	}
	load := func(c *Column) ([]byte, error) { return r.read(ctx, c.Bounds) }
	for _, c := range s.Columns {
		if err := s.Bounds(def, column.Field{Name: c.Name, Type: c.Type}, load, func(filter.Bounds) {}); err != nil {
			return err
		}
	}
	return nil
}

// CheckRun reads and decodes every byte of a lookup run, past any cache. It
// gives each page's entries to visit, which may be nil. An error names the object.
func CheckRun(ctx context.Context, store storage.Store, ref LookupRef, visit func(*lookup.Root, []lookup.Entry)) (root *lookup.Root, err error) {
	defer func() { err = Explain(store, ref.Object(), err) }()
	if root, err = OpenRoot(ctx, Direct(store), ref); err != nil {
		return nil, err
	}
	r := ref.reader(store)
	if err := r.checkMagic(ctx, lookup.Magic); err != nil {
		return nil, err
	}
	var entries []lookup.Entry
	for _, fence := range root.Fences {
		payload, err := r.read(ctx, fence.Extent)
		if err == nil {
			entries, err = lookup.Decode(entries[:0], payload, fence, root.Groups())
		}
		if err != nil {
			return nil, err
		}
		if visit != nil {
			visit(root, entries)
		}
	}
	return root, checkSize(ctx, store, ref.Object(), ref.Size)
}

// CheckVectorRun reads and decodes every byte of a run of deletion vectors, past any cache.
func CheckVectorRun(ctx context.Context, store storage.Store, ref VectorRef) (VectorRun, error) {
	run, err := OpenVectorRun(ctx, store, Direct(store), ref)
	if err != nil {
		return nil, err
	}
	for path, v := range run {
		rows, err := v.Read(ctx, store, Direct(store))
		if err != nil {
			return nil, err
		}
		if v.Rows == 0 || digestRows(path, rows) != v.Digest {
			return nil, explainVectors(store, ref.Object(), wire.Damaged("the rows of %s are not those that its head records", path))
		}
	}
	r := &blockReader{store: store, object: ref.Object(), size: ref.Size}
	if err = r.checkMagic(ctx, string(wire.AppendInt([]byte(vectorMagic), version))); err == nil {
		err = checkSize(ctx, store, ref.Object(), ref.Size)
	}
	return run, explainVectors(store, ref.Object(), err)
}
