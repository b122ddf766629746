package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/storage"
)

// Footers is a [Source] that learns everything from the files themselves, as
// an engine without an index does.
type Footers struct {
	// NoPrune gives every stripe, whatever the statistics say.
	NoPrune bool

	store      storage.Store
	definition *layout.Definition
	files      []*footer
}

// footer is a file with its tail.
type footer struct {
	*File
	tail *meta.Tail
}

// ReadFooters reads the tails of some files of a table.
func ReadFooters(ctx context.Context, store storage.Store, d *layout.Definition, files []*File) (Footers, error) {
	source := Footers{store: store, definition: d, files: make([]*footer, len(files))}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(maxStripes)
	for i, file := range files {
		tasks.Go(func() error {
			orc, err := decode.Open(storage.Locate(store, file.Path), fileReader{ctx, store, file}, file.Size)
			if err == nil {
				source.files[i] = &footer{file, orc.Tail}
			} else if file.listed && errors.Is(err, fault.ErrData) && !startsAsORC(fileReader{ctx, store, file}) {
				err = fault.Data("%s: not an ORC file, and only tables and ORC files are read in place; load CSV, JSON or Parquet with `orcsmith rewrite` first",
					storage.Locate(store, file.Path))
			}
			return err
		})
	}
	return source, tasks.Wait()
}

func startsAsORC(file fileReader) bool {
	head, err := meta.ReadRange(file, 0, int64(len(meta.Magic)))
	return err != nil || string(head) == meta.Magic
}

// FileOf returns the file that an index describes, without its deleted rows' positions.
func FileOf(s segment.Source) *File {
	return &File{Path: s.Path, Size: s.Size, Version: s.Version, Partition: s.Partition}
}

// ReadDeleted sets the file's deleted rows from its vector, past any cache.
func (f *File) ReadDeleted(ctx context.Context, store storage.Store, v segment.Vector) (err error) {
	if v.Rows > 0 {
		f.Deleted, err = v.Read(ctx, store, segment.Direct(store))
	}
	return err
}

// Discover makes a table of listed ORC files. Its columns are theirs, matched
// by name and widened, and then those that their folders name.
func Discover(ctx context.Context, store storage.Store, listed []storage.Info) (*layout.Definition, Footers, error) {
	paths := make([]string, len(listed))
	for i, info := range listed {
		paths[i] = info.Name
	}
	partitions, values := hive.Partitions(paths)
	files := make([]*File, len(listed))
	for i, info := range listed {
		files[i] = &File{Path: info.Name, Size: info.Size, Version: info.Version, Partition: values[i], listed: true}
	}
	d := &layout.Definition{Adopted: true}
	source, err := ReadFooters(ctx, store, d, files)
	if err != nil {
		return nil, source, err
	}
	schemas := make([]*column.Schema, len(files))
	for i, f := range source.files {
		schemas[i] = f.tail.Layout.Schema
		if err := hive.CheckSchema(schemas[i]); err != nil {
			return nil, source, fmt.Errorf("%s: %w", storage.Locate(store, f.Path), err)
		}
	}
	schema, err := CommonSchema(paths, schemas, partitions)
	if err != nil {
		return nil, source, err
	}
	d.Partitions = hive.Levels(partitions, values)
	d.SetSchema(schema)
	return d, source, nil
}

// CommonSchema returns the columns of some files, matched by name and widened,
// and then the partitions, which hide columns of the same name.
func CommonSchema(paths []string, schemas []*column.Schema, partitions []column.Field) (*column.Schema, error) {
	all := &column.Schema{}
	var origins []string
	for i, own := range schemas {
		if i > 0 && own.Equal(schemas[i-1]) {
			continue
		}
		known := make([]bool, len(own.Fields))
		for c, at := range matchFields(&layout.Definition{}, all, own) {
			if at < 0 {
				continue
			}
			mine, theirs := all.Fields[c], own.Fields[at]
			wider, ok := widen.Join(mine.Type, theirs.Type)
			if !ok {
				return nil, fault.Data("column %q is %s in %s, but %s in %s", mine.Name, mine.Type, origins[c], theirs.Type, paths[i])
			}
			all.Fields[c].Type, known[at] = wider, true
		}
		for at, field := range own.Fields {
			if !known[at] {
				all.Fields, origins = append(all.Fields, field), append(origins, paths[i])
			}
		}
	}
	for _, p := range partitions {
		all.Fields = slices.DeleteFunc(all.Fields, func(f column.Field) bool { return strings.EqualFold(f.Name, p.Name) })
	}
	all.Fields = append(all.Fields, partitions...)
	return all, nil
}

// ByPath returns the files. Their deleted rows may be set before the first scan.
func (s Footers) ByPath() map[string]*File {
	files := make(map[string]*File, len(s.files))
	for _, f := range s.files {
		files[f.Path] = f.File
	}
	return files
}

// Totals counts the files, and their live rows.
func (s Footers) Totals() segment.Totals {
	totals := segment.Totals{Files: len(s.files)}
	for _, f := range s.files {
		if totals.Bytes += f.Size; f.Deleted != nil {
			totals.Rows -= int64(f.Deleted.GetCardinality())
		}
		for _, info := range f.tail.Footer.Stripes {
			totals.Stripes, totals.Rows = totals.Stripes+1, totals.Rows+info.Rows
		}
	}
	return totals
}

// Stripes implements [Source].
func (s Footers) Stripes(_ context.Context, f *filter.Node) ([]Stripe, error) {
	schema := s.definition.QuerySchema()
	var stripes []Stripe
	for _, file := range s.files {
		reduce := func(int) *filter.Node { return f }
		if !s.NoPrune && f != filter.All {
			reduce = s.reducer(schema, file, f)
		}
		open := func(ctx context.Context) *decode.File {
			return &decode.File{Tail: file.tail, Name: storage.Locate(s.store, file.Path), Source: fileReader{ctx, s.store, file.File}}
		}
		var first int64
		for i, info := range file.tail.Footer.Stripes {
			if rest := reduce(i); rest != filter.None && info.Rows > 0 {
				stripes = append(stripes, Stripe{
					File: file.File, Number: i, First: first, Info: info, Layout: file.tail.Layout, Whole: s.definition.ReadsWhole(info.Length()),
					Filter: rest, Metadata: inFile{i, info, open},
				})
			}
			first += info.Rows
		}
	}
	return slices.DeleteFunc(stripes, Stripe.allDeleted), nil
}

// reducer returns a function that reduces a filter by the statistics of one of a file's stripes.
func (s Footers) reducer(schema *column.Schema, file *footer, f *filter.Node) func(stripe int) *filter.Node {
	layout := file.tail.Layout
	fields := matchFields(s.definition, schema, layout.Schema)
	statistics, _ := file.tail.StripeStatistics() // damaged ones prove nothing
	// Only the stripe's footer names its zone. Our bounds allow for it already.
	unread := &meta.StripeFooter{}
	if layout.Writer == meta.WriterOrcsmith {
		unread.Timezone = "UTC"
	}
	return func(stripe int) *filter.Node {
		return f.Reduce(func(l *filter.Leaf) filter.Verdict {
			field := fields[l.Column]
			if field < 0 {
				return predictConstant(s.definition, schema, file.File, l)
			}
			c := stats.Column{Layout: layout, Footer: unread, ID: layout.FieldIDs[field]}
			if len(statistics) != len(file.tail.Footer.Stripes) || c.ID >= len(statistics[stripe].Columns) {
				return filter.Maybe
			}
			bounds := c.Stripe(&statistics[stripe].Columns[c.ID], file.tail.Footer.Stripes[stripe].Rows)
			return l.Predict(stats.Widen(bounds, layout.Schema.Fields[field].Type, l.Type))
		})
	}
}

// inFile is the [Metadata] of a stripe, read from its file.
type inFile struct {
	number int
	info   meta.StripeInfo
	open   func(context.Context) *decode.File
}

func (m inFile) Open(ctx context.Context) (decode.Stripe, error) {
	return m.open(ctx).StripeAt(m.number, m.info)
}

func (m inFile) RowIndexes(ctx context.Context, s decode.Stripe, fields []int) (map[int]*meta.RowIndex, error) {
	return optional(m.open(ctx).RowIndexes(s, fields))
}

func (m inFile) Blooms(ctx context.Context, s decode.Stripe, field int, kind meta.StreamKind) (*meta.BloomIndex, error) {
	blooms, err := optional(m.open(ctx).BloomIndexes(s, []int{field}, kind))
	return blooms[s.Layout.FieldIDs[field]], err
}

// optional treats a damaged index as a missing one: the rows can be read
// without it. If the file itself is gone or changed, reading them says so.
func optional[T any](indexes map[int]*T, err error) (map[int]*T, error) {
	if errors.Is(err, fault.ErrData) {
		return nil, nil
	}
	return indexes, err
}

// Through returns the same source, reading through another store.
func (s Footers) Through(store storage.Store) Footers {
	s.store = store
	return s
}
