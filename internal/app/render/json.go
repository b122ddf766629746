package render

import (
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
)

func newJSON(w io.Writer, schema *column.Schema) Writer {
	if len(schema.Fields) == 0 {
		return &lineWriter{out: w, end: "{}\n"}
	}
	before, cells := celltext.Members(schema.Fields)
	before[0] = "{" + before[0]
	return &lineWriter{out: w, before: before, cells: cells, null: "null", end: "}\n"}
}
