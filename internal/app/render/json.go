package render

import (
	"io"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
)

func newJSON(w io.Writer, schema *column.Schema) Writer {
	if len(schema.Fields) == 0 {
		return &lineWriter{out: w, end: "{}\n"}
	}
	before, cells := celltext.Members(distinctlyNamed(schema.Fields))
	before[0] = "{" + before[0]
	return &lineWriter{out: w, before: before, cells: cells, null: "null", end: "}\n"}
}

// distinctlyNamed renames the later fields of one name to name_2, name_3 and so on, as most readers
// keep only one value of a repeated key. It passes over the names that other fields have.
func distinctlyNamed(fields []column.Field) []column.Field {
	taken, last := map[string]bool{}, map[string]int{}
	for _, f := range fields {
		taken[f.Name] = true
	}
	fields = slices.Clone(fields)
	for i, f := range fields {
		if last[f.Name] == 0 {
			last[f.Name] = 1
			continue
		}
		for taken[fields[i].Name] {
			last[f.Name]++
			fields[i].Name = f.Name + "_" + strconv.Itoa(last[f.Name])
		}
		taken[fields[i].Name] = true
	}
	return fields
}
