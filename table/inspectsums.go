package table

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/maint/inspect"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// inspectedAtOnce is how many files' metadata is being read at a time.
	inspectedAtOnce = 16
	// filterSamples is about how many stripes have their bloom filters read.
	filterSamples = 64
)

// sumFiles adds up the files. Their columns join those of known, by name.
func sumFiles(ctx context.Context, store storage.Store, sources []segment.Source, known *column.Schema,
	progress func(done, total int64),
) (*InspectReport, error) {
	t := tally{report: InspectReport{Columns: []ColumnSummary{}, Files: []FileSummary{}}}
	for _, field := range known.Fields {
		t.addColumn(field)
	}
	for start := 0; start < len(sources); start += inspectedAtOnce {
		files := make([]*inspect.File, min(inspectedAtOnce, len(sources)-start))
		group, groupCtx := errgroup.WithContext(ctx)
		for i := range files {
			group.Go(func() (err error) {
				files[i], err = inspectFile(groupCtx, store, sources[start+i], samplesOf(start+i, len(sources)))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for i, f := range files {
			t.addFile(sources[start+i], f)
		}
		if progress != nil {
			progress(int64(start+len(files)), int64(len(sources)))
		}
	}
	return t.finish(), nil
}

// samplesOf spreads the samples evenly over the files.
func samplesOf(file, files int) int { return (file+1)*filterSamples/files - file*filterSamples/files }

func inspectFile(ctx context.Context, store storage.Store, s segment.Source, samples int) (*inspect.File, error) {
	source := storage.NewReaderAt(ctx, store, storage.Info{Name: s.Path, Size: s.Size, Version: s.Version})
	f, err := inspect.Read(storage.Locate(store, s.Path), source, s.Size, samples)
	switch gone := errors.Is(err, storage.ErrNotFound); {
	case snapshot.InLake(s.Path, s.Version) && (gone || errors.Is(err, storage.ErrChanged)):
		return nil, fault.Data("%s has changed or gone since it was indexed; `orcsmith index %s` brings the index up to date",
			storage.Locate(store, s.Path), store.Location())
	case gone:
		return nil, fault.Data("%w", err)
	}
	return f, err
}

// tally builds an InspectReport from files.
type tally struct {
	report  InspectReport
	schema  column.Schema
	columns []columnTally
}

type columnTally struct {
	filterBits, neededBits float64
	ranges                 []fileRange
}

// fileRange bounds a column in one file, in that file's type.
type fileRange struct {
	partition string
	typ       *column.Type
	bounds    filter.Bounds
}

func (t *tally) addColumn(field column.Field) int {
	t.schema.Fields, t.columns = append(t.schema.Fields, field), append(t.columns, columnTally{})
	t.report.Columns = append(t.report.Columns, ColumnSummary{Name: field.Name, Type: field.Type, Encodings: map[string]int{}})
	return len(t.columns) - 1
}

func (t *tally) addFile(source segment.Source, f *inspect.File) {
	l, r := f.Layout, &t.report
	summary := FileSummary{
		Path: source.Path, Bytes: source.Size, Rows: f.Footer.Rows, Format: l.Version.String(),
		Writer: l.Writer.String(), Compression: l.Codec.Kind.String(), RowGroupRows: l.Stride,
		MetadataKeys: slices.Sorted(maps.Keys(f.UserMetadata())), Stripes: []StripeSummary{},
	}
	summary.Writer = strings.TrimSpace(summary.Writer + " " + strings.TrimPrefix(l.Software, summary.Writer+" "))
	if l.Codec.Kind != codec.None {
		summary.BlockSize = l.Codec.BlockSize
	}
	for _, s := range f.Footer.Stripes {
		summary.Stripes = append(summary.Stripes, StripeSummary{s.Offset, s.IndexLength, s.DataLength, s.FooterLength, s.Rows})
	}
	r.Files = append(r.Files, summary)
	r.Rows, r.Bytes, r.Stripes = r.Rows+summary.Rows, r.Bytes+summary.Bytes, r.Stripes+len(summary.Stripes)
	for i, field := range l.Schema.Fields {
		t.addCosts(t.place(l.Schema, i), &f.Columns[i], fileRange{source.Partition.Key(), field.Type, f.Columns[i].Bounds})
	}
}

// place returns the position in the report of a file's field.
func (t *tally) place(file *column.Schema, i int) int {
	field := file.Fields[i]
	if i < len(t.schema.Fields) && t.schema.Fields[i].Name == field.Name {
		return i
	}
	if at := t.schema.Index(field.Name); at >= 0 && file.Index(t.schema.Fields[at].Name) == i {
		return at
	}
	return t.addColumn(field)
}

func (t *tally) addCosts(at int, costs *inspect.Column, r fileRange) {
	summary, sums := &t.report.Columns[at], &t.columns[at]
	if joined, ok := widen.Join(summary.Type, r.typ); ok {
		summary.Type = joined
	}
	for kind, stripes := range costs.Encodings {
		summary.Encodings[kind.String()] += stripes
	}
	summary.DataBytes += costs.Data
	summary.RowIndexBytes += costs.RowIndex
	summary.FilterBytes += costs.Filters
	sums.filterBits += costs.FilterBits
	sums.neededBits += costs.NeededBits
	sums.ranges = append(sums.ranges, r)
}

func (t *tally) finish() *InspectReport {
	for i, sums := range t.columns {
		summary := &t.report.Columns[i]
		if sums.neededBits > 0 {
			summary.FilterOversize = sums.filterBits / sums.neededBits
		}
		partitions := make(map[string][]filter.Bounds)
		for _, r := range sums.ranges {
			partitions[r.partition] = append(partitions[r.partition], stats.Widen(r.bounds, r.typ, summary.Type))
		}
		summary.Overlap = inspect.Overlap(slices.Collect(maps.Values(partitions)))
	}
	return &t.report
}
