package source

import (
	"context"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
)

// worker runs tasks on one goroutine. It keeps its buffers and dictionaries from file to file.
type worker struct {
	run      *run
	id       int
	builders map[builderKey]*textcol.Builder
	// streamed holds a section of a stream.
	streamed []byte
	parser   parser
	// dictionaries serve the text of ORC and Parquet files.
	dictionaries dictionaries

	// shape and batch are those of the last chunk. If that came from ORC or Parquet, base is the file's own shape.
	shape, base *shape.Shape
	batch       column.Batch
}

// builderKey is a spec that compares by value.
type builderKey struct {
	textcol.Spec
	declared string
}

func newWorker(r *run, id int) *worker {
	w := &worker{run: r, id: id, builders: map[builderKey]*textcol.Builder{}}
	w.parser.worker = w
	return w
}

func (w *worker) work(ctx context.Context) error {
	for f := w.run.nextFile(nil); f != nil; f = w.run.nextFile(f) {
		for {
			if err := ctx.Err(); err != nil {
				return err
			}
			task, err := f.next(ctx, w)
			if err != nil {
				return err
			}
			if task == nil {
				break
			}
			if err := task(ctx, w); err != nil {
				return err
			}
			if err := f.done(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) builder(spec textcol.Spec) *textcol.Builder {
	if w.run.Stream {
		w.run.suitToStream(&spec)
	}
	key := builderKey{Spec: spec}
	if spec.Type != nil {
		key.Type, key.declared = nil, spec.Type.String()
	}
	// A column widens for each file anew, so that it is known which files widen it.
	if b := w.builders[key]; b == nil || b.Widened() && b.Vector().Len == 0 {
		w.builders[key] = textcol.New(spec)
	}
	return w.builders[key]
}

// keepOnly frees the builders of other files' columns, if they are many.
func (w *worker) keepOnly(builders []*textcol.Builder) {
	if len(w.builders) > 2*len(builders)+16 {
		maps.DeleteFunc(w.builders, func(_ builderKey, b *textcol.Builder) bool { return !slices.Contains(builders, b) })
	}
}

// emit adds the columns of the file's folders to some rows, and emits them. Base is
// the shape of a columnar file.
func (w *worker) emit(f *file, forms []shape.Form, vectors []*column.Vector, rows int, arrival int64, base *shape.Shape) error {
	if rows == 0 && w.run.FanOut != "" {
		return nil // The file's columns are not this table's.
	}
	// The parser has looked at the columns of a text.
	checked := 0
	if base == nil {
		checked = len(forms)
	}
	for _, text := range f.Folders {
		folder, _ := hive.ParseFolder(text)
		if (&shape.Shape{Forms: forms}).Index(folder.Name) >= 0 {
			continue
		}
		b, err := w.folderColumn(f, folder.Name, folder.Value, rows)
		if err != nil {
			return f.blame(f.name(), err)
		}
		defer b.Reset()
		forms, vectors = append(slices.Clip(forms), b.Form()), append(slices.Clip(vectors), b.Vector())
	}
	if table := w.run.Table; len(forms) == 0 && rows > 0 && table != nil && len(table.Fields) > 0 {
		// Empty objects are rows of nulls, even where no other record gives them a column.
		nulls := column.NewVector(table.Fields[0].Type)
		nulls.AppendNulls(rows)
		forms, vectors = []shape.Form{{Name: table.Fields[0].Name, Type: nulls.Type}}, []*column.Vector{nulls}
	}
	if len(forms) == 0 {
		return nil
	}
	if w.run.ArrivalTime != "" {
		// A table's rows keep the times that they have.
		if !slices.ContainsFunc(forms, func(form shape.Form) bool { return w.run.isArrival(form.Name) }) {
			name, v := f.arrivalColumn(rows)
			forms, vectors = append(slices.Clip(forms), shape.Form{Name: name, Type: v.Type}), append(slices.Clip(vectors), v)
		} else if f.Table == nil {
			return f.blame(f.name(), fault.Data("%s", w.run.arrivalClash()))
		}
	}
	if err := w.run.checkStorable(forms[checked:], vectors[checked:]); err != nil {
		return f.blame(f.name(), err)
	}
	if w.shape == nil || base != w.base || arrival < w.shape.First || !slices.Equal(forms, w.shape.Forms) {
		w.shape, w.base = &shape.Shape{Forms: slices.Clone(forms), Origin: f.name(), First: arrival}, base
		if base != nil {
			w.shape.Attributes, w.shape.Metadata = base.Attributes, base.Metadata
		}
		w.batch.Schema = w.shape.Schema()
	}
	w.batch.Len, w.batch.Columns = rows, vectors
	return w.run.emit(w.id, shape.Chunk{Shape: w.shape, Batch: &w.batch, Arrival: arrival})
}

// folderColumn returns a builder that holds a folder's value in every row.
func (w *worker) folderColumn(f *file, name string, value *string, rows int) (*textcol.Builder, error) {
	spec := w.run.spec(name, &dialect.Table{Syntax: dialect.Syntax{Delimiter: ','}}, func() []string { return nil })
	b := w.builder(spec)
	if value == nil {
		b.AddNulls(rows)
		return b, nil
	}
	values := textcol.Values{
		Data:  append([]byte(*value), make([]byte, spelling.Slack)...),
		Spans: slices.Repeat([]spelling.Span{{Len: int32(len(*value))}}, rows),
	}
	if addAll(b, values) != "" {
		return nil, fault.Data("%s: the folder's %s=%s is not %s", f.name(), name, *value, b.Expected())
	}
	return b, nil
}

func (f *file) folderNames() (names []string) {
	for _, text := range f.Folders {
		folder, _ := hive.ParseFolder(text)
		names = append(names, folder.Name)
	}
	return names
}
