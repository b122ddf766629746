package edit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// keyOverhead is about what a window spends on each column of a key, besides its bytes.
const keyOverhead = 256

// keyWindow is some distinct keys, which are looked up together.
type keyWindow struct {
	keys *column.Batch
	// rows finds a key, as appendKey spells it. earliest has the least position among its events.
	rows     map[string]int32
	earliest []string
	// omitted are the columns whose values some event left out.
	omitted map[int]bool
	bytes   int64
}

func newKeyWindow(keys *column.Schema) *keyWindow {
	return &keyWindow{keys: column.NewBatch(keys), rows: map[string]int32{}, omitted: map[int]bool{}}
}

func appendKey(dst []byte, keys []*column.Vector, row int) []byte {
	for _, v := range keys {
		dst = sortkey.Append(dst, v, row)
	}
	return dst
}

func (w *keyWindow) add(key []byte, keys []*column.Vector, row int, position []byte) {
	if at, known := w.rows[string(key)]; known {
		w.earliest[at] = min(w.earliest[at], string(position))
		return
	}
	w.rows[string(key)], w.earliest = int32(w.keys.Len), append(w.earliest, string(position))
	w.keys.AppendRange(&column.Batch{Columns: keys}, row, row+1)
	w.bytes += int64(3*len(key) + keyOverhead*len(keys))
}

// filter passes the keys, and for a key of several columns other mixtures of their values too.
func (w *keyWindow) filter(columns []int) *filter.Node {
	tests := make([]*filter.Node, len(columns))
	for i, v := range w.keys.Columns {
		tests[i] = filter.Within(columns[i], v.Type, appendPoints(nil, v), false)
	}
	return filter.AllOf(tests...)
}

// parseInherited reads a value of layout.InheritedColumn.
func parseInherited(v *column.Vector, row int) (positions map[string]string, err error) {
	if !v.IsNull(row) && json.Unmarshal(v.Bytes(row), &positions) != nil {
		return nil, fault.Data("column %q has %q, which no change event gave it", layout.InheritedColumn, v.Bytes(row))
	}
	return positions, nil
}

// lookUp adds to the versions what the table knows of the events' keys. It closes the sorter, which
// has each event's key, position and omitted columns.
func (c *Changes) lookUp(ctx context.Context, keys *extsort.Sorter, lastDelete string) (err error) {
	// The notes are in order of hash. Asked for in order of key, they would all be read for every window.
	byName := c.newSorter(keysShare, []string{noteSchema.Fields[0].Name})
	defer func() { err = errors.Join(err, byName.Close()) }()
	var asked shape.Chunk
	err = c.eachWindow(ctx, keys, func(w *keyWindow) error {
		if b := c.mayBeDeleted(w, lastDelete); b.Len > 0 {
			asked = shape.Chunk{Shape: cmp.Or(asked.Shape, shape.Of(b.Schema)), Batch: b, Arrival: asked.Arrival}
			if err := byName.Add(ctx, 0, asked); err != nil {
				return err
			}
			asked.Arrival += int64(b.Len)
		}
		return c.addStored(ctx, w)
	})
	if err = errors.Join(err, keys.Close()); err != nil || asked.Shape == nil {
		return err
	}
	chunks := c.versionsOf(ctx, append(slices.Clone(c.keys), c.position))
	if err := byName.Emit(ctx, asked.Shape, func(b *column.Batch) error { return c.addNotes(ctx, b, chunks) }); err != nil {
		return err
	}
	return chunks.flush()
}

// eachWindow visits the sorter's distinct keys, as many at a time as fit.
func (c *Changes) eachWindow(ctx context.Context, sorter *extsort.Sorter, visit func(*keyWindow) error) error {
	narrow := new(shape.Shape)
	for _, at := range c.narrowColumns() {
		narrow.Forms = append(narrow.Forms, c.final.Forms[at])
	}
	keySchema := scan.Project(c.Schema(), c.keys)
	w, isFirst := newKeyWindow(keySchema), true
	var key, lastOmitted []byte
	err := sorter.Emit(ctx, narrow, func(b *column.Batch) error {
		keys, positions, inherited := b.Columns[:len(c.keys)], b.Columns[len(c.keys)], b.Columns[len(c.keys)+1]
		for row := range b.Len {
			if keys[0].IsNull(row) {
				continue // a truncate
			}
			key = appendKey(key[:0], keys, row)
			if _, known := w.rows[string(key)]; !known && w.bytes > c.options.Budget.Memory/windowShare {
				if err := visit(w); err != nil {
					return err
				}
				w, isFirst, lastOmitted = newKeyWindow(keySchema), false, lastOmitted[:0]
			}
			w.add(key, keys, row, positions.Bytes(row))
			if inherited.IsNull(row) || bytes.Equal(inherited.Bytes(row), lastOmitted) {
				continue
			}
			omitted, err := parseInherited(inherited, row)
			if err != nil {
				return err
			}
			for name := range omitted {
				w.omitted[c.final.Index(name)] = true
			}
			lastOmitted = append(lastOmitted[:0], inherited.Bytes(row)...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if isFirst {
		c.window = w
	}
	return visit(w)
}

func (c *Changes) narrowColumns() []int { return append(slices.Clone(c.keys), c.position, c.inherited) }

// versionsOf returns a chunker that adds to the versions some columns, and then their origins.
func (c *Changes) versionsOf(ctx context.Context, columns []int) *chunker {
	schema := scan.Project(c.Schema(), columns)
	schema.Fields = append(schema.Fields, column.Field{Name: originForm.Name, Type: originForm.Type})
	return newChunker(schema, c.options.Budget.ChunkBytes(), func(worker int, chunk shape.Chunk) error {
		if chunk.Batch.Len == 0 {
			return nil
		}
		return c.versions.Add(ctx, worker, chunk)
	})
}

// mayBeDeleted returns the names of the notes that bear on the window, and then its keys. A key whose
// events all follow the last delete needs none, so events that come in order read no note.
func (c *Changes) mayBeDeleted(w *keyWindow, lastDelete string) *column.Batch {
	b := column.NewBatch(&column.Schema{Fields: slices.Concat(noteSchema.Fields[:1], w.keys.Schema.Fields)})
	var rows []int32
	for row, earliest := range w.earliest {
		if earliest <= lastDelete {
			b.Columns[0].AppendBytes(c.notes.name(w.keys.Columns, row))
			rows = append(rows, int32(row))
		}
	}
	if b.Len = len(rows); b.Len > 0 {
		for i, v := range w.keys.Columns {
			b.Columns[1+i].AppendRows(v, rows)
		}
	}
	return b
}

// findNotes takes a batch of [Changes.mayBeDeleted], and returns by name the positions that a ledger has.
func (c *Changes) findNotes(ctx context.Context, state ledger.State, asked *column.Batch) (map[string]string, error) {
	names := make([]string, asked.Len)
	for row := range names {
		names[row] = string(asked.Columns[0].Bytes(row))
	}
	return c.ledger.Notes(ctx, state, ledger.DeletedKey, names)
}

// addNotes adds to the versions the deletes that are noted for a batch of [Changes.mayBeDeleted].
func (c *Changes) addNotes(ctx context.Context, asked *column.Batch, chunks *chunker) error {
	notes, err := c.findNotes(ctx, c.base.Ledger, asked)
	if err != nil {
		return err
	}
	positions, origins := column.NewVector(c.final.Forms[c.position].Type), column.NewVector(originForm.Type)
	origins.AppendNulls(asked.Len)
	var unnoted []int32
	for row := range asked.Len {
		position, noted := notes[string(asked.Columns[0].Bytes(row))]
		if positions.AppendBytes([]byte(position)); !noted {
			unnoted = append(unnoted, int32(row))
		}
	}
	return chunks.add(&column.Batch{Len: asked.Len, Columns: append(slices.Clip(asked.Columns[1:]), positions, origins)}, unnoted)
}

// addStored reads of most rows only what a newer event may inherit. A row is read whole if an
// older event may give it a value, and it would have to be written again.
func (c *Changes) addStored(ctx context.Context, w *keyWindow) error {
	if c.table == nil || w.keys.Len == 0 {
		return nil
	}
	columns, late := c.narrowColumns(), newKeyWindow(w.keys.Schema)
	for _, at := range slices.Sorted(maps.Keys(w.omitted)) {
		scan.Include(&columns, at)
	}
	err := c.addMatches(ctx, w, columns, func(key []byte, b *column.Batch, row int) bool {
		positions, inherited := b.Columns[len(c.keys)], b.Columns[len(c.keys)+1]
		if inherited.IsNull(row) || positions.IsNull(row) || w.earliest[w.rows[string(key)]] >= string(positions.Bytes(row)) {
			return true
		}
		late.add(key, b.Columns[:len(c.keys)], row, nil)
		return false
	})
	if err != nil || late.keys.Len == 0 {
		return err
	}
	for at := range c.final.Forms {
		scan.Include(&columns, at)
	}
	return c.addMatches(ctx, late, columns, func(_ []byte, b *column.Batch, row int) bool { return !b.Columns[len(c.keys)+1].IsNull(row) })
}

// addMatches adds to the versions those of the window's stored rows that are wanted. The columns start with the key.
func (c *Changes) addMatches(ctx context.Context, w *keyWindow, columns []int, wanted func(key []byte, b *column.Batch, row int) bool) error {
	e := c.table
	parts, err := e.passing(ctx, e.view.Files(), w.filter(c.keys))
	if err != nil || len(parts) == 0 {
		return err
	}
	next := c.found.origins(e, parts)
	chunks, origins := c.versionsOf(ctx, columns), column.NewVector(originForm.Type)
	var key []byte
	var unwanted []int32
	err = e.read(ctx, parts, columns, func(b *column.Batch, _ int64) error {
		origins.Reset()
		unwanted = unwanted[:0]
		for row := range b.Len {
			origins.AppendInt(next())
			key = appendKey(key[:0], b.Columns[:len(c.keys)], row)
			if _, ours := w.rows[string(key)]; !ours || !wanted(key, b, row) {
				unwanted = append(unwanted, int32(row))
			}
		}
		return chunks.add(&column.Batch{Len: b.Len, Columns: append(slices.Clip(b.Columns), origins)}, unwanted)
	})
	if err != nil {
		return err
	}
	return chunks.flush()
}

// positionBits is the part of a stored row's origin that has its position in its file.
const positionBits = 40

// foundRows gives stored rows their origins. It lists the files in which some were found.
type foundRows []string

// origins returns a function that gives in turn the origin of each row of some parts of files.
func (f *foundRows) origins(e *editor, parts []*segment.File) func() int64 {
	var rows roaring64.IntPeekable64
	return func() int64 {
		if rows == nil || !rows.HasNext() {
			*f, rows, parts = append(*f, parts[0].Path), e.parts[parts[0]].rows.Iterator(), parts[1:]
		}
		return ^(int64(len(*f)-1)<<positionBits | int64(rows.Next()))
	}
}

func (f *foundRows) locate(origin int64) (path string, position uint64) {
	return (*f)[^origin>>positionBits], uint64(^origin) & (1<<positionBits - 1)
}

// CheckRivals returns a conflict if the commits since the base bear on the events' keys.
func (c *Changes) CheckRivals(ctx context.Context, a *commit.Attempt, added, dropped []segment.File) error {
	if c.Events == 0 {
		return nil
	}
	lastDelete, err := c.notes.last(ctx, c.ledger, a.Base.Ledger)
	if err != nil {
		return err
	}
	notesMayDiffer := lastDelete != "" && !slices.Equal(c.base.Ledger.Runs, a.Base.Ledger.Runs)
	if len(added)+len(dropped) == 0 && !notesMayDiffer {
		return nil
	}
	if c.window == nil || c.truncates() || !c.def.HoldsColumnsOf(a.Base.Definition) {
		return commit.Overtaken("it applied other changes")
	}
	if notesMayDiffer {
		asked := c.mayBeDeleted(c.window, lastDelete)
		before, err := c.findNotes(ctx, c.base.Ledger, asked)
		if err != nil {
			return err
		}
		now, err := c.findNotes(ctx, a.Base.Ledger, asked)
		if err != nil {
			return err
		}
		if !maps.Equal(before, now) {
			return commit.Overtaken("it deleted a key that this run changes")
		}
	}
	// A row that a rival took out matters only if we take it out too, which the commit refuses.
	return c.checkNotAdded(ctx, a.Base.Index, commit.Paths(commit.Except(added, dropped)))
}

func (c *Changes) checkNotAdded(ctx context.Context, index segment.State, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	e, err := newEditor(ctx, c.store, &c.def, index, c.options)
	if err != nil {
		return err
	}
	defer e.close()
	parts, err := e.passing(ctx, e.filesAt(paths), c.window.filter(c.keys))
	if err != nil || len(parts) == 0 {
		return err
	}
	var key []byte
	return e.read(ctx, parts, c.keys, func(b *column.Batch, _ int64) error {
		for row := range b.Len {
			key = appendKey(key[:0], b.Columns, row)
			if _, ours := c.window.rows[string(key)]; ours {
				return commit.Overtaken("it wrote a row that this run changes")
			}
		}
		return nil
	})
}
