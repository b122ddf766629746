package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/input/orcparquet"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// nextColumnarTask returns the task of the next stripe or row group. When all have begun,
// it returns one that helps with an unfinished part.
func (f *file) nextColumnarTask() task {
	source, part := f.columnar, f.nextPart
	if f.run.Hash && f.hasher == nil && f.Length == 0 && !f.hashing {
		// The parts are read by range, so the hash takes a pass of its own beside them.
		f.hashing = true
		return func(ctx context.Context, _ *worker) (err error) {
			f.report.Hash, err = hashObject(ctx, f.store, f.object, f.Version)
			return f.blame(f.name(), err)
		}
	}
	f.readings = slices.DeleteFunc(f.readings, (*orcparquet.Reading).Ended)
	if part == source.Parts() {
		if len(f.readings) == 0 {
			return nil
		}
		// Helpers go round the parts.
		f.readings = append(f.readings[1:], f.readings[0])
		return f.columnarTask(f.readings[0], 0)
	}
	if f.nextPart++; part == 0 {
		source.SetZone(clock.In(f.run.Zone))
		if source.BufferBytes = f.run.DecodeBytes; len(f.run.pieces) == 1 {
			source.SpareThreads = max(0, f.run.Threads/source.Parts()-1)
		}
	}
	reading := source.Begin(part, f.run.ChunkBytes)
	f.readings = append(f.readings, reading)
	return f.columnarTask(reading, f.Size/int64(source.Parts()))
}

// columnarTask takes part in a reading, and then counts so many bytes as read.
func (f *file) columnarTask(reading *orcparquet.Reading, bytes int64) task {
	source := f.columnar
	return func(ctx context.Context, w *worker) error {
		var emitErr error
		err := reading.Join(ctx, func(c shape.Chunk) error {
			f.rows.Add(int64(c.Batch.Len))
			emitErr = w.emitColumnar(f, source, c)
			return emitErr
		})
		if emitErr != nil {
			return emitErr
		}
		f.advance(bytes)
		return f.blame(f.name(), err)
	}
}

// emitColumnar emits rows of an ORC or Parquet file. A column that --type or
// --time-format names is converted, by way of its text. source is nil for a table's rows.
func (w *worker) emitColumnar(f *file, source *orcparquet.File, c shape.Chunk) error {
	if f.nameless && c.Batch.Len > 0 {
		return f.blame(f.name(), w.run.errNameless())
	}
	t, declaredTypes, err := f.shapeTyped(source, c)
	if err != nil {
		return err
	}
	if w.run.unnest != nil {
		c.Arrival = f.unnestedArrival(c.Arrival, source)
	}
	forms, vectors := t.forms, t.vectors
	for i, form := range forms {
		declared := declaredTypes[i]
		format, _ := lookUp(w.run.formats, form.Name)
		if (declared == nil || declared.Equal(form.Type)) && (format == nil || layout.IsTime(form.Type)) {
			if source != nil && form.Type.Layout() == column.LayoutBytes && len(forms) <= budget.WideColumns {
				vectors[i] = w.dictionaries.apply(form.Name, vectors[i], w.run.ChunkBytes)
			}
			continue
		}
		if form.Type.Nested() {
			return f.blame(f.name(), fault.Usage("column %q is %s, and a nested column cannot be converted", form.Name, form.Type))
		}
		b := w.builder(w.run.spec(form.Name, typedDialect, nil))
		if misfit := addAll(b, asText(vectors[i], clock.In(w.run.Zone))); misfit != "" {
			return f.blame(f.name(), fault.Data("column %q: %s is not %s", form.Name, misfit, b.Expected()))
		}
		defer b.Reset()
		forms[i], vectors[i] = b.Form(), b.Vector()
	}
	return w.emit(f, forms, vectors, t.rows, c.Arrival, c.Shape)
}

// typedDialect is that of the text by way of which typed values are converted.
var typedDialect = &dialect.Table{JSON: true}

// shapeTyped returns a chunk's rows with their times placed, and the type to which each column is to be converted, or nil.
func (f *file) shapeTyped(source *orcparquet.File, c shape.Chunk) (t typedRows, declared []*column.Type, err error) {
	whole, run := typedRows{rows: c.Batch.Len}, f.run
	whole.forms, whole.vectors = nameByPosition(f.givenNames, slices.Clone(c.Shape.Forms), slices.Clone(c.Batch.Columns))
	if t = whole; run.shapesTyped() {
		if t, err = f.expandTyped(whole); err != nil {
			return t, nil, f.blame(f.name(), err)
		}
		_ = run.sawColumns(f, (&shape.Shape{Forms: t.forms}).Schema().Names(), false)
	}
	for i, form := range t.forms {
		field := i
		if t.fields != nil {
			field = t.fields[i]
		}
		declared = append(declared, cmp.Or(run.convertsTo(form), f.typeByPosition(form)))
		t.vectors[i] = run.placeTimes(t.vectors[i], form.Name, f.name(), source, field)
		t.forms[i].Type = t.vectors[i].Type
	}
	if run.shapesTyped() {
		err = f.siftTyped(&t, whole, source, c.Arrival)
	}
	return t, declared, err
}

// placeTimes converts between instants and times in the table's zone, to suit the column's
// declared type or the table's. With neither, Parquet's instants become timestamps,
// which Spark and Trino's Hive connector can read.
func (r *run) placeTimes(v *column.Vector, name, origin string, file *orcparquet.File, field int) *column.Vector {
	zone := clock.In(r.Zone)
	from, want := zone, v.Type
	if file != nil && file.TimestampsAreUTC(field) {
		from = nil
	}
	switch known, _ := r.declaredType(name); {
	case known != nil && known.Kind == column.Instant && v.Type.Kind == column.Timestamp:
		want = known
	case known != nil && clock.Holds(known, column.Instant):
	case known != nil && (layout.IsTime(known) || known.Nested()), known == nil && file != nil && file.IsParquet():
		want = clock.AsTimestamps(v.Type)
	case known == nil && v.Type.Kind == column.Instant:
		r.warnings.addOnce(origin, "instants", fmt.Sprintf(
			"column %q is a %s, which spark.read.orc and Trino's Hive connector refuse: %s makes it one that they read",
			name, v.Type, fault.Command("--type", name+"=timestamp")), false)
	}
	if want == v.Type && from == zone {
		return v
	}
	return clock.Convert(v, from, want, zone)
}

func asText(v *column.Vector, zone *clock.Zone) (text textcol.Values) {
	for i := range v.Len {
		span := null
		if start := len(text.Data); !v.IsNull(i) {
			text.Data = zone.Format(text.Data, v, i)
			span = spelling.Span{Start: int32(start), Len: int32(len(text.Data) - start)}
		}
		text.Spans = append(text.Spans, span)
	}
	text.Data, text.HasNulls = append(text.Data, make([]byte, spelling.Slack)...), true
	return text
}

// addAll adds values that cannot be quarantined, as they come from no text record. If one does not
// fit, it adds none and returns that one in quotes.
func addAll(b *textcol.Builder, values textcol.Values) (misfit string) {
	if !b.Checks() {
		b.Add(values)
		return ""
	}
	b.Check(values, func(row int) { misfit = cmp.Or(misfit, dialect.Excerpt(values.Spans[row].Of(values.Data))) })
	if misfit == "" {
		b.Accept(nil)
	}
	return misfit
}
