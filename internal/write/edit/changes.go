package edit

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// The shares of the budget that change events take. Reading the input or the table has a
// quarter, and the pipeline that writes the winners must keep to [WinnersShare].
const (
	versionsShare = 4
	keysShare     = 16
	windowShare   = 16
	// WinnersShare divides the budget for the pipeline that [Changes.Winners] feeds.
	WinnersShare = 2
)

// originForm says where a version is from. It is an event's arrival, null for a note
// of a delete, and negative for a stored row. No column of the input has its name.
var originForm = shape.Form{Name: "\x00origin", Type: &column.Type{Kind: column.BigInt}}

// Changes applies one commit's change events, as package debezium spells them, to a table.
//
// Events, the stored rows of their keys and the notes of earlier deletes are all versions of a
// record. They are sorted together by key and position, and each key's are then folded in order.
// So the outcome depends only on which events have ever come, and not on when, unless they share a position.
type Changes struct {
	// Events counts the input's rows, Written those that stay, and Deletes those that are deletes or truncates.
	Events, Written, Deletes int64
	// Unfilled counts the written rows with a value that their event left out and no other has given.
	Unfilled int64
	// Truncated is the position of the last truncate, of this commit or an earlier one.
	Truncated string

	options Options
	store   storage.Store
	ledger  *ledger.Reader
	// base has no index and no ledger if the events start the table anew.
	base snapshot.Content
	// isNew is set if the table has no columns yet. def has the final ones, once the events are gathered.
	isNew               bool
	def                 layout.Definition
	final               *shape.Shape
	keys                []int
	position, inherited int

	versions *extsort.Sorter
	notes    *deletedKeys
	// table is nil if it has no row.
	table *editor
	// found are the stored rows among the versions, and losers, by path, the positions of those that go.
	found  foundRows
	losers rowSet
	kept   guard.Kept
	// window has all the keys of the events, unless they are too many.
	window *keyWindow
}

// NewChanges returns changes, which must be closed, to the rows and the ledger of base. def is the
// table's definition, or as much of it as is decided.
func NewChanges(store storage.Store, reader *ledger.Reader, def layout.Definition, base snapshot.Content, options Options) *Changes {
	c := &Changes{options: options, store: store, ledger: reader, def: def, base: base, Truncated: def.CDC.Truncated, losers: rowSet{}}
	c.isNew = len(def.Columns) == 0
	c.versions = c.newSorter(versionsShare, slices.Concat(def.RecordKey, []string{layout.PositionColumn, originForm.Name}))
	c.notes = newDeletedKeys(def.CDC.Series, c.newSorter(keysShare, []string{noteSchema.Fields[0].Name}), options.Budget.ChunkBytes())
	return c
}

func (c *Changes) newSorter(share int64, by []string) *extsort.Sorter {
	b := c.options.Budget
	options := extsort.Options{Memory: b.Memory / share, Threads: b.Threads, SpillDir: b.SpillDir}
	for _, name := range by {
		options.By = append(options.By, extsort.Key{Column: name, Zone: c.def.Clock()})
	}
	return extsort.New(options)
}

// Close frees what the changes hold.
func (c *Changes) Close() error {
	if c.table != nil {
		c.table.close()
	}
	return errors.Join(c.versions.Close(), c.notes.sorter.Close())
}

// Schema returns the final columns, once the events are gathered.
func (c *Changes) Schema() *column.Schema { return c.def.Schema() }

// Gather reads the events, and finds what the table holds of their keys.
func (c *Changes) Gather(ctx context.Context, events pipeline.Feed) (err error) {
	lastDelete, err := c.notes.last(ctx, c.ledger, c.base.Ledger)
	if err != nil {
		return err
	}
	keys := c.newSorter(keysShare, c.def.RecordKey)
	defer func() { err = errors.Join(err, keys.Close()) }()
	// A first load has nothing to look up.
	looksUp := !c.isNew || lastDelete != ""
	shapes := eventShapes{narrowNames: slices.Concat(c.def.RecordKey, []string{layout.PositionColumn, layout.InheritedColumn})}
	err = events(ctx, func(worker int, chunk shape.Chunk) error {
		if chunk.Batch.Len == 0 {
			return nil
		}
		whole, narrow := shapes.split(chunk)
		if err := c.versions.Add(ctx, worker, whole); err != nil || !looksUp {
			return err
		}
		return keys.Add(ctx, worker, narrow)
	})
	if c.Events = shapes.rows; err != nil || c.Events == 0 {
		return err
	}
	if err := c.settleColumns(shapes.seen); err != nil || !looksUp {
		return err
	}
	if c.base.Index.Totals().Files > 0 {
		if c.table, err = newEditor(ctx, c.store, &c.def, c.base.Index, c.options); err != nil {
			return err
		}
	}
	return c.lookUp(ctx, keys, lastDelete)
}

// settleColumns gives the columns their final types. In a new table, ours come last.
func (c *Changes) settleColumns(shapes []*shape.Shape) (err error) {
	if !c.isNew {
		existing := shape.Of(c.def.Schema())
		existing.Origin, existing.First = "the table", -1
		shapes = append(shapes, existing)
	}
	if c.final, err = shape.Unify(shapes...); err != nil {
		return err
	}
	if c.isNew {
		isOurs := func(f shape.Form) bool { return f.Name == layout.PositionColumn || f.Name == layout.InheritedColumn }
		theirs := slices.DeleteFunc(slices.Clone(c.final.Forms), isOurs)
		c.final = &shape.Shape{Forms: append(theirs, slices.DeleteFunc(c.final.Forms, func(f shape.Form) bool { return !isOurs(f) })...)}
	}
	schema := c.final.Schema()
	c.def.SetSchema(schema)
	for _, name := range c.def.RecordKey {
		at := schema.Index(name)
		if t := schema.Fields[at].Type; t.Nested() {
			return fault.Usage("--record-key: column %q is %s, which has no order", name, t)
		}
		c.keys = append(c.keys, at)
	}
	c.position, c.inherited = schema.Index(layout.PositionColumn), schema.Index(layout.InheritedColumn)
	for _, at := range []int{c.position, c.inherited} {
		if f := schema.Fields[at]; f.Type.Kind != column.String {
			return fault.Usage("--cdc needs the column %q for itself, as a string, and it is %s", f.Name, f.Type)
		}
	}
	return nil
}

// eventShapes makes of each chunk of events one with its origins, and one with only some columns.
type eventShapes struct {
	narrowNames []string

	mu      sync.Mutex
	rows    int64
	seen    []*shape.Shape
	derived map[*shape.Shape]derivedShapes
}

type derivedShapes struct {
	whole, narrow             *shape.Shape
	wholeSchema, narrowSchema *column.Schema
	narrowColumns             []int
}

func (s *eventShapes) of(chunk shape.Chunk) derivedShapes {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows += int64(chunk.Batch.Len)
	d, known := s.derived[chunk.Shape]
	if known {
		return d
	}
	from := chunk.Shape
	d.whole = &shape.Shape{Forms: append(slices.Clip(from.Forms), originForm), Origin: from.Origin, First: from.First}
	d.narrow = &shape.Shape{Origin: from.Origin, First: from.First}
	for _, name := range s.narrowNames {
		at := from.Index(name)
		d.narrow.Forms, d.narrowColumns = append(d.narrow.Forms, from.Forms[at]), append(d.narrowColumns, at)
	}
	d.wholeSchema, d.narrowSchema = d.whole.Schema(), d.narrow.Schema()
	if s.derived == nil {
		s.derived = map[*shape.Shape]derivedShapes{}
	}
	s.derived[from], s.seen = d, append(s.seen, from)
	return d
}

func (s *eventShapes) split(chunk shape.Chunk) (whole, narrow shape.Chunk) {
	d, b := s.of(chunk), chunk.Batch
	origins := column.NewVector(originForm.Type)
	for row := range b.Len {
		origins.AppendInt(chunk.Arrival + int64(row))
	}
	whole, narrow = chunk, chunk
	whole.Shape, whole.Batch = d.whole, &column.Batch{Schema: d.wholeSchema, Len: b.Len, Columns: append(slices.Clip(b.Columns), origins)}
	narrow.Shape, narrow.Batch = d.narrow, &column.Batch{Schema: d.narrowSchema, Len: b.Len, Columns: columnsOf(b, d.narrowColumns)}
	return whole, narrow
}

func columnsOf(b *column.Batch, columns []int) []*column.Vector {
	vectors := make([]*column.Vector, len(columns))
	for i, at := range columns {
		vectors[i] = b.Columns[at]
	}
	return vectors
}

// Winners is the feed of the rows to write. It runs once. It gives no chunk if only deletes have
// come to a table without columns, as their keys alone must not decide its schema and plan.
func (c *Changes) Winners(ctx context.Context, emit func(int, shape.Chunk) error) error {
	if c.Events == 0 {
		return nil
	}
	f := c.newFolder(newChunker(c.Schema(), c.options.Budget.ChunkBytes(), emit))
	err := c.versions.Emit(ctx, &shape.Shape{Forms: append(slices.Clip(c.final.Forms), originForm)}, func(b *column.Batch) error { return f.add(ctx, b) })
	if err == nil {
		err = f.end(ctx)
	}
	if err = errors.Join(err, c.versions.Close()); err != nil || c.isNew && c.Deletes == c.Events {
		return err
	}
	return f.winners.flush()
}

// Remove takes the rows that lost out of the table. def is the final definition, and
// winners the index of the files that were written.
func (c *Changes) Remove(ctx context.Context, def *layout.Definition, winners []segment.Added) (*Merged, error) {
	m := &Merged{Outdated: c.Events - c.Written - c.Deletes, Held: c.kept}
	if c.table == nil {
		return m, nil
	}
	if err := c.findTruncated(ctx); err != nil || len(c.losers) == 0 {
		return m, err
	}
	e := c.table
	if !def.Schema().Equal(c.Schema()) {
		// The pipeline has left room in a widened type.
		wider, err := newEditor(ctx, c.store, def, c.base.Index, c.options)
		if err != nil {
			return nil, err
		}
		defer wider.close()
		e = wider
	}
	e.def = def
	var next successors
	if c.options.Holds != nil && len(winners) > 0 {
		index, err := segment.Apply(ctx, c.store, segment.State{}, def, winners, nil)
		if err == nil {
			next.editor, err = newEditor(ctx, c.store, def, index, c.options)
		}
		if err != nil {
			return nil, err
		}
		defer next.close()
		next.files = next.view.Files()
	}
	r, err := e.removeUnheld(ctx, c.store, e.view.Files(), c.losers, next)
	m.Added, m.Dropped, m.Replaced = r.added, r.dropped, r.rows
	m.Held.Add(r.kept)
	return m, err
}

// truncates reports whether this commit brings a truncate that is newer than the table's.
func (c *Changes) truncates() bool { return c.Truncated != c.def.CDC.Truncated }

func (c *Changes) findTruncated(ctx context.Context) error {
	if !c.truncates() {
		return nil
	}
	t := c.final.Forms[c.position].Type
	f := filter.Within(c.position, t, []filter.Range{filter.Closed(t, filter.Bytes(nil), filter.Bytes([]byte(c.Truncated)))}, true)
	found, err := c.table.find(ctx, c.table.view.Files(), f)
	for path, rows := range found {
		c.losersOf(path).Or(rows)
	}
	return err
}

func (c *Changes) losersOf(path string) *roaring64.Bitmap {
	if c.losers[path] == nil {
		c.losers[path] = roaring64.New()
	}
	return c.losers[path]
}
