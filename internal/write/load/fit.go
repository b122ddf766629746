package load

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
)

// Related passes on the chunks that share a column with the table. A stray file
// of another kind would otherwise load, as new columns in rows without a key.
func (l *Load) Related(emit source.Emit) source.Emit {
	if !l.Config.Planned {
		return emit
	}
	schema := l.Config.Table.Schema()
	return func(worker int, chunk shape.Chunk) error {
		forms := chunk.Shape.Forms
		switch {
		case len(forms) == 0, slices.ContainsFunc(forms, func(f shape.Form) bool { return schema.Index(f.Name) >= 0 }):
			return emit(worker, chunk)
		case chunk.Batch.Len == 0:
			return nil
		}
		return fault.Data("%s has none of the table's columns: it starts with %q, and the table with %q; if it has no header, give --no-header",
			chunk.Shape.Origin, forms[0].Name, schema.Fields[0].Name)
	}
}

// CheckWidening refuses a schema under which the table's folders would be spelled
// differently, as rate=2 and rate=2.0 are: one partition would become two.
func (l *Load) CheckWidening(wider *column.Schema) error {
	for _, p := range l.Config.Table.Partitions {
		was, known := l.Config.Table.Column(p.Column)
		if !known || p.Derived() {
			continue
		}
		now := wider.Fields[wider.Index(p.Column)].Type
		if now.Scale != was.Type.Scale || (now.Kind == column.Date) != (was.Type.Kind == column.Date) {
			return fault.Data("column %q names the table's folders, so it cannot widen from %s to %s: mend the input, or replace the table with rewrite --overwrite",
				p.Column, was.Type, now)
		}
	}
	return nil
}
