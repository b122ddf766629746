package decode

import (
	"fmt"
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// File reads the metadata that plans need from an ORC file itself. It is safe
// for concurrent use if its source is. Its errors name the file.
type File struct {
	*meta.Tail
	Name   string
	Source io.ReaderAt
}

// Open reads the tail of a file of the given size.
func Open(name string, source io.ReaderAt, size int64) (*File, error) {
	tail, err := meta.ReadTail(source, size)
	switch {
	case err == nil:
		return &File{Tail: tail, Name: name, Source: source}, nil
	case name == "":
		return nil, err
	default:
		return nil, fmt.Errorf("%s: %w", name, err)
	}
}

// Stripe reads the footer of a stripe.
func (f *File) Stripe(number int) (Stripe, error) {
	if number < 0 || number >= len(f.Footer.Stripes) {
		s := Stripe{File: f.Name, Number: number, Layout: f.Layout}
		return s, s.Wrap(fault.Usage("the file has %d stripes", len(f.Footer.Stripes)))
	}
	return f.StripeAt(number, f.Footer.Stripes[number])
}

// StripeAt is like Stripe, and needs only the tail's Layout.
func (f *File) StripeAt(number int, info meta.StripeInfo) (Stripe, error) {
	s := Stripe{File: f.Name, Number: number, Layout: f.Layout, Info: info}
	stored, err := meta.ReadRange(f.Source, s.Info.FooterOffset(), s.Info.FooterLength)
	if err == nil {
		s.Footer, err = f.Layout.ParseStripeFooter(stored, s.Info)
	}
	if err != nil {
		return s, s.Wrap(err)
	}
	return s, nil
}

// RowIndexes reads the row indexes of the given fields and their descendants,
// by column id. A column that has none is left out.
func (f *File) RowIndexes(s Stripe, fields []int) (map[int]*meta.RowIndex, error) {
	return readIndexes(f, s, fields, meta.StreamRowIndex, f.Layout.ParseRowIndex)
}

// BloomIndexes is like RowIndexes, for bloom filter streams of the given kind.
func (f *File) BloomIndexes(s Stripe, fields []int, kind meta.StreamKind) (map[int]*meta.BloomIndex, error) {
	return readIndexes(f, s, fields, kind, f.Layout.ParseBloomIndex)
}

func readIndexes[T any](f *File, s Stripe, fields []int, kind meta.StreamKind,
	parse func([]byte, int64) (*T, error),
) (map[int]*T, error) {
	streams := indexStreams(s, fields, kind)
	fetched, err := f.fetch(s, streams)
	if err != nil {
		return nil, s.Wrap(err)
	}
	indexes := make(map[int]*T, len(streams))
	for _, stream := range streams {
		stored := fetched.from(s.Info.Offset + stream.Offset)[:stream.Length]
		if indexes[stream.Column], err = parse(stored, s.Info.Rows); err != nil {
			return nil, s.Wrap(fmt.Errorf("column %s: %w", f.Layout.ColumnName(stream.Column), err))
		}
	}
	return indexes, nil
}

func indexStreams(s Stripe, fields []int, kind meta.StreamKind) []meta.Stream {
	if s.Layout.Stride == 0 {
		return nil
	}
	wanted := make([]bool, len(s.Layout.Columns))
	for _, field := range fields {
		id := s.Layout.FieldIDs[field]
		fill(wanted[id:s.Layout.Columns[id].End], true)
	}
	var streams []meta.Stream
	for _, stream := range s.Footer.Streams {
		if stream.Kind == kind && stream.Length > 0 && wanted[stream.Column] {
			streams = append(streams, stream)
		}
	}
	return streams
}

// fetch reads index streams, those that lie close together in one request.
func (f *File) fetch(s Stripe, streams []meta.Stream) (*Fetched, error) {
	const gap = 64 << 10
	ranges := make([]Range, len(streams))
	for i, stream := range streams {
		if stream.Length > meta.MaxSectionSize {
			return nil, fault.Data("column %s: stream %v is over the limit of %d bytes",
				f.Layout.ColumnName(stream.Column), stream.Kind, meta.MaxSectionSize)
		}
		ranges[i] = Range{s.Info.Offset + stream.Offset, stream.Length}
	}
	fetched := new(Fetched)
	for _, r := range Coalesce(ranges, gap) {
		data, err := meta.ReadRange(f.Source, r.Offset, r.Length)
		if err != nil {
			return nil, err
		}
		fetched.Add(r.Offset, data)
	}
	return fetched, nil
}

// RowBytes estimates, from the file's statistics, the memory that one row of
// the given fields takes once decoded. It is at least 1.
func (f *File) RowBytes(fields []int) int {
	const slotSize = 8
	rows, size := float64(max(f.Footer.Rows, 1)), 1.0
	for _, field := range fields {
		first := f.Layout.FieldIDs[field]
		for id := first; id < f.Layout.Columns[first].End; id++ {
			size += slotSize
			if id < len(f.Footer.Statistics) {
				size += extraBytes(f.Layout.Columns[id].Type, &f.Footer.Statistics[id], rows) / rows
			}
		}
	}
	return int(min(size, MaxBatchBytes))
}

// extraBytes is what a column takes beyond one slot for each of the file's rows.
func extraBytes(t *column.Type, s *meta.Statistics, rows float64) float64 {
	const slotSize = 8
	values := float64(s.Values.Value)
	extra := slotSize * max(0, values-rows)
	switch {
	case s.String != nil:
		return extra + float64(max(0, s.String.Sum.Value))
	case s.Binary != nil:
		return extra + float64(max(0, s.Binary.Sum.Value))
	case t.Layout() == column.LayoutWide || t.Layout() == column.LayoutTime:
		return extra + slotSize*values
	default:
		return extra
	}
}
