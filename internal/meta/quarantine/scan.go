package quarantine

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/storage"
)

// The positions of the columns in [Schema].
const (
	FileColumn = iota
	LineColumn
	ReasonColumn
	RawColumn
	HeaderColumn
)

const batchBytes = 1 << 20

// Schema returns the columns in which records are queried.
func Schema() *column.Schema {
	text := &column.Type{Kind: column.String}
	return &column.Schema{Fields: []column.Field{
		{Name: "file", Type: text}, {Name: "line", Type: &column.Type{Kind: column.BigInt}},
		{Name: "reason", Type: text}, {Name: "raw", Type: text}, {Name: "header", Type: text},
	}}
}

// Scan emits the objects' records as batches of [Schema], each valid during the call.
func Scan(ctx context.Context, store storage.Store, objects []Object, emit func(*column.Batch) error) error {
	batch, size := column.NewBatch(Schema()), 0
	add := func(r Record) error {
		batch.Columns[FileColumn].AppendBytes([]byte(r.File))
		batch.Columns[LineColumn].AppendInt(r.Line)
		batch.Columns[ReasonColumn].AppendBytes([]byte(r.Reason))
		batch.Columns[RawColumn].AppendBytes(r.Raw)
		if len(r.Header) == 0 {
			batch.Columns[HeaderColumn].AppendNulls(1)
		} else {
			batch.Columns[HeaderColumn].AppendBytes(r.Header)
		}
		batch.Len++
		if size += len(r.File) + len(r.Reason) + len(r.Raw) + len(r.Header); size < batchBytes {
			return nil
		}
		defer batch.Reset()
		size = 0
		return emit(batch)
	}
	for _, object := range objects {
		if err := Read(ctx, store, object, add); err != nil {
			return err
		}
	}
	if batch.Len == 0 {
		return nil
	}
	return emit(batch)
}
