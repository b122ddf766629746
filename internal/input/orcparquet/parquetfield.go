package orcparquet

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/column/arrowbridge"
	"github.com/orcsmith/orcsmith/internal/input/parquetflat"
)

// fieldReader reads one top-level column of a row group: with flat for as long as that is set, and
// then through the library.
type fieldReader struct {
	group *groupReader
	field int
	place string

	flat   *parquetflat.Reader
	values *pqarrow.ColumnReader
	// schema and stored have only this column.
	schema *arrow.Schema
	stored *column.Schema

	// added and err are the outcome of the last appendRows.
	added int
	err   error
}

func (r *groupReader) newFieldReader(field int, flat *parquetflat.Reader) fieldReader {
	f := fieldReader{group: r, field: field, place: r.place() + ": column " + r.stored.Fields[field].Name}
	if chunk := r.flatChunks[field]; chunk != nil &&
		flat.Reset(io.NewSectionReader(r.source, 0, r.size), chunk, r.meta.Schema.Column(r.firstLeaves[field]), r.arrowFields[field].Type, r.buffers) {
		f.flat = flat
	}
	return f
}

func (f *fieldReader) appendRows(dst *column.Vector, n int) {
	f.err = f.group.guard(f.place, func() error {
		earlier := dst.Len
		if f.flat != nil {
			if text, ok := f.flat.Append(dst, n); ok {
				f.added = slotSize*n + text
				return nil
			}
			if failure := f.group.source.failure.Load(); failure != nil {
				return *failure
			}
			f.flat = nil
			f.group.declined.Add(1)
		}
		if f.values == nil {
			if err := f.startLibrary(dst, earlier); err != nil {
				return err
			}
		}
		before := vectorsSize([]*column.Vector{dst})
		err := f.appendFromLibrary(dst, n)
		f.added = vectorsSize([]*column.Vector{dst}) - before
		return err
	})
}

// startLibrary has the library catch up, and leaves in dst so many rows of the current batch.
func (f *fieldReader) startLibrary(dst *column.Vector, rows int) error {
	g := f.group
	file, err := g.library()
	if err != nil {
		return err
	}
	leaves := make(map[int]bool)
	for leaf := range g.leaves(f.field) {
		leaves[g.firstLeaves[f.field]+leaf] = true
	}
	// The library takes only its own settings from this context.
	if f.values, err = file.GetFieldReader(context.Background(), f.field, leaves, []int{g.number}); err != nil {
		return err
	}
	f.schema, f.stored = arrow.NewSchema([]arrow.Field{*f.values.Field()}, nil), pick(g.stored, []int{f.field})
	dst.Reset()
	for left := g.row; left > 0 && err == nil; left -= int64(g.step) {
		err = f.appendFromLibrary(dst, int(min(left, int64(g.step))))
		dst.Reset()
	}
	if err != nil || rows == 0 {
		return err
	}
	return f.appendFromLibrary(dst, rows)
}

func (f *fieldReader) appendFromLibrary(dst *column.Vector, n int) error {
	chunks, err := f.values.NextBatch(int64(n))
	if err != nil {
		return err
	}
	defer chunks.Release()
	if chunks.Len() != n {
		return errors.New("its values do not match the row group's number of rows")
	}
	for _, chunk := range chunks.Chunks() {
		record := array.NewRecordBatch(f.schema, []arrow.Array{chunk}, int64(chunk.Len()))
		err := arrowbridge.AppendRecord(&column.Batch{Schema: f.stored, Len: dst.Len, Columns: []*column.Vector{dst}}, record)
		record.Release()
		if err != nil {
			return err
		}
	}
	return nil
}
