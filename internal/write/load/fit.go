package load

import (
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// Related is for batches from memory. It passes on those that share a column with
// the table, and judges the drift of each new schema as it comes.
func (l *Load) Related(emit source.Emit) source.Emit {
	if !l.Config.Planned {
		return emit
	}
	var last *shape.Shape
	told := make(map[string]bool)
	return l.relatedOnly(func(worker int, chunk shape.Chunk) error {
		if chunk.Shape == last || chunk.Batch.Len == 0 {
			return emit(worker, chunk)
		}
		last = chunk.Shape
		columns, err := l.columnsOf([]*shape.Shape{last})
		if err != nil {
			return err
		}
		found := l.findDrift([]*delivery{{name: last.Origin, rows: int64(chunk.Batch.Len), Content: Content{Columns: columns}}}, &l.Config.Table)
		if err := l.refuseDrift(found); err != nil {
			return err
		}
		if len(found) > 0 && len(told) < shownDrifts && !told[found[0].changes] {
			told[found[0].changes] = true
			l.warnOfDrift(found, l.Txn.Base.Number+1)
		}
		return emit(worker, chunk)
	})
}

// relatedOnly passes on the chunks that share a column with the table. A stray file
// of another kind would otherwise load, as new columns in rows without a key.
func (l *Load) relatedOnly(emit source.Emit) source.Emit {
	// A stray message is loaded alone just as it would be among others.
	if !l.Config.Planned || l.Settings.Stream {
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
		fix := "if it has no header, give --no-header"
		if forms[0].Spelling == "" {
			// Typed input has no header to doubt.
			fix = "if they are the same columns, rename the table's, as in " +
				fault.Command("orcsmith", "alter", l.Settings.location, "--rename", schema.Fields[0].Name+"="+forms[0].Name)
		}
		return &source.FileError{Location: chunk.Shape.Origin, Err: fault.Data(
			"%s has none of the table's columns: it starts with %q, and the table with %q; %s",
			chunk.Shape.Origin, forms[0].Name, schema.Fields[0].Name, fix)}
	}
}

// checkWidening refuses a schema under which the table's folders would be spelled
// differently, as rate=2 and rate=2.0 are: one partition would become two.
func (l *Load) checkWidening(wider *column.Schema) error {
	for _, p := range l.Config.Table.Partitions {
		was, known := l.Config.Table.Column(p.Column)
		if !known || p.Derived() {
			continue
		}
		now := wider.Fields[wider.Index(p.Column)].Type
		if now.Scale != was.Type.Scale || (now.Kind == column.Date) != (was.Type.Kind == column.Date) {
			return fault.Data("column %q names the table's folders, so a load cannot widen it from %s to %s: mend the input, or first run: %s",
				p.Column, was.Type, now, l.retypeCommand(p.Column, now))
		}
	}
	return nil
}

func (l *Load) retypeCommand(name string, t *column.Type) string {
	return fault.Command("orcsmith", "alter", l.Txn.Store().Location(), "--type", name+"="+t.String())
}

// adviseOnClash adds the ways out to the error of a typed source whose column the table cannot take.
func (l *Load) adviseOnClash(err error, shapes []*shape.Shape) error {
	table := l.Config.Table.Schema()
	for _, one := range shapes {
		for _, form := range one.Forms {
			at := table.Index(form.Name)
			if at < 0 || form.Spelling != "" {
				continue
			}
			was := table.Fields[at]
			switch _, fits := widen.Join(was.Type, form.Type); {
			case fits:
			case was.Type.Kind == column.String && form.Type.Nested():
				return fmt.Errorf("%w: if the table's text is JSON of that type, convert it with: %s", err, l.retypeCommand(was.Name, form.Type))
			case !was.Type.Nested() && !form.Type.Nested():
				return fmt.Errorf("%w: convert the input with %s, or the table with: %s",
					err, fault.Command("--type", was.Name+"="+was.Type.String()), l.retypeCommand(was.Name, form.Type))
			}
		}
	}
	return err
}
