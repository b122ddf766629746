package render

import (
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
)

// These bound what a table holds in order to line up its columns.
const pageCells, pageBytes = 50_000, 8 << 20

// tableWriter prints pages of rows, each under its own header.
type tableWriter struct {
	out    io.Writer
	header []string
	cells  []cell
	grid   grid
}

func newTable(w io.Writer, schema *column.Schema) Writer {
	t := &tableWriter{out: w, header: schema.Names()}
	for _, f := range schema.Fields {
		t.cells = append(t.cells, celltext.Plain(f.Type))
		t.grid.right = append(t.grid.right, celltext.IsNumber(f.Type))
	}
	t.grid.add(t.header)
	return t
}

func (t *tableWriter) Write(batch *column.Batch) error {
	var text []byte
	line := make([]string, len(t.cells))
	for row := range batch.Len {
		if len(t.grid.rows)*len(line) > pageCells || t.grid.bytes > pageBytes {
			if err := t.Close(); err != nil {
				return err
			}
			t.grid.add(nil)
			t.grid.add(t.header)
		}
		for c, v := range batch.Columns {
			if v.IsNull(row) {
				line[c] = "NULL"
				continue
			}
			text = t.cells[c](text[:0], v, row)
			if line[c] = string(text); line[c] == "NULL" {
				line[c] = `"NULL"`
			}
		}
		t.grid.add(line)
	}
	return nil
}

func (t *tableWriter) Close() error { return t.grid.flush(t.out) }
