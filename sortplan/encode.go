package sortplan

import (
	"io"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// sortedRows returns the batch's row numbers, ordered by the columns.
func sortedRows(batch *column.Batch, columns []int) []int32 {
	by := make([]sortkey.Column, len(columns))
	for i, c := range columns {
		by[i].Vector = batch.Columns[c]
	}
	return new(sortkey.Sorter).Sort(nil, batch.Len, by)
}

// project returns a view of some columns of a batch.
func project(batch *column.Batch, columns []int) *column.Batch {
	view := &column.Batch{Schema: &column.Schema{}, Len: batch.Len}
	for _, c := range columns {
		view.Schema.Fields = append(view.Schema.Fields, batch.Schema.Fields[c])
		view.Columns = append(view.Columns, batch.Columns[c])
	}
	return view
}

// encoded holds the sizes of an ORC file.
type encoded struct{ data, index, file int64 }

// encode writes the listed rows of a batch as ORC, and keeps only the sizes.
func encode(batch *column.Batch, rows []int32, options orcwriter.Options) (encoded, error) {
	return encodeStripes(batch, rows, max(1, len(rows)), options)
}

// encodeStripes is encode with at most so many rows in a stripe.
func encodeStripes(batch *column.Batch, rows []int32, stripeRows int, options orcwriter.Options) (encoded, error) {
	var size encoded
	options.OnStripe = func(s orcwriter.Stripe) error {
		size.data, size.index = size.data+s.DataLength, size.index+s.IndexLength
		return nil
	}
	writer, err := orcwriter.New(io.Discard, batch.Schema, options)
	if err != nil {
		return size, err
	}
	group := column.NewBatch(batch.Schema)
	for stripe := range slices.Chunk(rows, stripeRows) {
		for piece := range slices.Chunk(stripe, orcwriter.DefaultRowGroupRows) {
			group.Reset()
			group.AppendRows(batch, piece)
			if err := writer.Write(group); err != nil {
				return size, err
			}
		}
		if err := writer.EndStripe(); err != nil {
			return size, err
		}
	}
	err = writer.Close()
	size.file = writer.Size()
	return size, err
}
