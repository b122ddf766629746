package verify

import (
	"context"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/bloom"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/storage"
)

// openSegment checks every block of a segment, and the spare copy of its head.
// It returns nil if neither head can be read.
func (v *verifier) openSegment(ctx context.Context, ref segment.Ref) (*indexedSegment, error) {
	s, err := segment.Check(ctx, v.store, ref, v.definition)
	object := ref.Object()
	if err != nil && strings.Contains(err.Error(), ref.Spare()) {
		object = ref.Spare()
	}
	if failure := v.note(object, err); failure != nil || s == nil {
		return nil, failure
	}
	return &indexedSegment{Segment: s, ref: ref, sound: err == nil || object == ref.Spare()}, nil
}

type indexedSegment struct {
	*segment.Segment
	ref segment.Ref
	// sound says that all blocks can be read, and so compared with the data.
	sound bool
	// bounds has, for each column of the definition's FileSchema, the bounds in
	// each chosen stripe by its position.
	bounds []map[int]filter.Bounds
}

func (v *verifier) checkSegment(ctx context.Context, s indexedSegment, runs []*lookupRun) error {
	var files []*dataFile
	wanted := make([]bool, len(s.Stripes))
	for _, f := range s.Live(s.ref) {
		if !v.chosen(f) {
			continue
		}
		file := &dataFile{Source: f.Source, indexed: f, runs: runs}
		if s.sound {
			file.segment = &s
		}
		files = append(files, file)
		for i := range f.Stripes {
			wanted[f.First+i] = true
		}
	}
	if s.sound && len(files) > 0 {
		if err := v.loadBounds(ctx, &s, wanted); err != nil {
			return segment.Explain(v.store, s.Object(), err)
		}
	}
	return v.checkFiles(ctx, files)
}

func (v *verifier) loadBounds(ctx context.Context, s *indexedSegment, wanted []bool) error {
	load := func(c *segment.Column) ([]byte, error) { return s.read(ctx, v.store, c.Bounds) }
	for _, field := range v.definition.FileSchema().Fields {
		bounds, stripe := make(map[int]filter.Bounds), 0
		err := s.Bounds(v.definition, field, load, func(b filter.Bounds) {
			if wanted[stripe] {
				bounds[stripe] = b
			}
			stripe++
		})
		if err != nil {
			return err
		}
		s.bounds = append(s.bounds, bounds)
	}
	return nil
}

func (s *indexedSegment) read(ctx context.Context, store storage.Store, e wire.Extent) ([]byte, error) {
	if payload, ok := s.Opened(e); ok {
		return payload, nil
	}
	stored, _, err := storage.Read(ctx, store, s.Object(), storage.Range{Offset: e.Offset, Length: e.Length})
	if err != nil {
		return nil, err
	}
	return wire.Unseal(stored, s.ID, e.Offset)
}

// filter returns the test of a column's filter for one stripe, or nil if it has none.
func (s *indexedSegment) filter(ctx context.Context, store storage.Store, field column.Field, stripe int) (func(code uint64) bool, error) {
	c := s.Column(field.Name)
	if c == nil || !c.FiltersServe(field.Type) {
		return nil, nil
	}
	i := slices.IndexFunc(c.Pages, func(p segment.Page) bool { return p.From <= stripe && stripe < p.To })
	if i < 0 {
		return nil, nil
	}
	payload, err := s.read(ctx, store, c.Pages[i].Extent)
	if err != nil {
		return nil, err
	}
	page, err := bloom.Parse(payload, c.Pages[i].To-c.Pages[i].From)
	return func(code uint64) bool { return page.MayContain(stripe-c.Pages[i].From, bloom.NewProbe(code)) }, err
}
