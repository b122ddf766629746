package changes

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/exec"
)

// The column that says what happened to a row, and its values.
const (
	signColumn     = "_change"
	insert, remove = "insert", "delete"
)

// Operator returns the feed's rows, whose columns come after one that says what happened to each row.
func (f *Feed) Operator(reading Reading) exec.Operator {
	sign := column.Field{Name: signColumn, Type: &column.Type{Kind: column.String}}
	for f.Schema.Index(sign.Name) >= 0 {
		sign.Name = "_" + sign.Name
	}
	schema := &column.Schema{Fields: slices.Concat([]column.Field{sign}, f.Schema.Fields)}
	for col := range f.Schema.Fields {
		reading.Columns = append(reading.Columns, col)
	}
	words := new(column.Strings)
	words.Append([]byte(remove))
	words.Append([]byte(insert))
	return exec.Unindexed{Columns: schema, Rows: f.Rows(), Read: func(ctx context.Context, emit exec.Emit) error {
		signs := &column.Vector{Type: sign.Type, Dict: words}
		return f.Read(ctx, reading, func(b *column.Batch, sign Sign) error {
			for signs.Len, signs.Codes = b.Len, signs.Codes[:0]; len(signs.Codes) < b.Len; {
				signs.Codes = append(signs.Codes, int32(max(sign, 0)))
			}
			return emit(&column.Batch{Schema: schema, Len: b.Len, Columns: append([]*column.Vector{signs}, b.Columns...)})
		})
	}}
}
