package orcwriter

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const maxUnionVariants = 256

// checkSchema refuses types that would make an unreadable file.
func checkSchema(schema *column.Schema) error {
	if schema == nil {
		return fault.Usage("an ORC file needs a schema")
	}
	for _, f := range schema.Fields {
		if problem := typeProblem(f.Type, 1); problem != "" {
			return fault.Usage("column %q cannot be written: %s", f.Name, problem)
		}
	}
	if n := len(meta.Types(schema)); n > meta.MaxColumns {
		return fault.Usage("the schema has %d columns, nested ones included; the limit is %d", n, meta.MaxColumns)
	}
	return nil
}

func typeProblem(t *column.Type, depth int) string {
	switch {
	case t == nil || t.Kind < column.Boolean || t.Kind > column.Union:
		return "a type is missing or unknown"
	case depth >= meta.MaxDepth:
		return "its types are nested too deeply"
	case t.Kind == column.Decimal && (t.Precision < 1 || t.Precision > column.MaxPrecision || t.Scale < 0 || t.Scale > t.Precision):
		return "a decimal needs 1 to 38 digits, and no more than that after the point"
	case (t.Kind == column.Char || t.Kind == column.Varchar) && t.Length < 1:
		return "char and varchar need a length"
	case !t.Nested() && len(t.Fields) > 0,
		t.Kind == column.List && len(t.Fields) != 1,
		t.Kind == column.Map && len(t.Fields) != 2,
		t.Kind == column.Union && (len(t.Fields) < 1 || len(t.Fields) > maxUnionVariants):
		return "a type has the wrong number of members"
	}
	for _, f := range t.Fields {
		if problem := typeProblem(f.Type, depth+1); problem != "" {
			return problem
		}
	}
	return ""
}

// checkBatch catches a batch of another schema, or one whose lengths were not set.
func checkBatch(schema *column.Schema, batch *column.Batch) error {
	if len(batch.Columns) != len(schema.Fields) {
		return fault.Usage("a batch has %d columns, but the file has %d", len(batch.Columns), len(schema.Fields))
	}
	for i, f := range schema.Fields {
		switch v := batch.Columns[i]; {
		case !v.Type.Equal(f.Type):
			return fault.Usage("column %q is %v in the file, but %v in a batch", f.Name, f.Type, v.Type)
		case v.Len != batch.Len:
			return fault.Usage("column %q has %d rows, but its batch's Len is %d", f.Name, v.Len, batch.Len)
		case !filled(v):
			return fault.Usage("column %q has fewer values than its Len of %d", f.Name, v.Len)
		}
	}
	return nil
}

// filled reports whether the buffers of v have a slot for every row.
func filled(v *column.Vector) bool {
	if v.Len == 0 {
		return true
	}
	slots, childRows := v.Len, v.Len
	switch v.Type.Layout() {
	case column.LayoutInt:
		slots = len(v.Ints)
	case column.LayoutFloat:
		slots = len(v.Floats)
	case column.LayoutWide:
		slots = len(v.Wide)
	case column.LayoutTime:
		slots = min(len(v.Ints), len(v.Nanos))
	case column.LayoutBytes:
		if slots = v.Strings.Len(); v.Dict != nil {
			slots = len(v.Codes)
		}
	case column.LayoutList:
		if slots = len(v.Offsets) - 1; slots >= v.Len {
			childRows = int(v.Offsets[v.Len])
		}
	case column.LayoutUnion:
		slots = len(v.Tags)
	}
	for _, child := range v.Children {
		if child.Len < childRows || !filled(child) {
			return false
		}
	}
	return slots >= v.Len && len(v.Children) == len(v.Type.Fields) && (len(v.Valid) == 0 || 8*len(v.Valid) >= v.Len)
}
