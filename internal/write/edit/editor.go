// Package edit rewrites a table's own files: to delete rows, to drop the losers
// of a record key, to compact, and to alter the table's definition.
package edit

import (
	"context"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// The shares of the budget that reading and the index's cache take. Sorting has the rest.
const (
	scanShare  = 4
	cacheShare = 16
)

// Options are common to all edits.
type Options struct {
	Budget budget.Budget
	// Spreader may have other processes do the work of a compaction or an alteration.
	Spreader *remote.Spreader
	// Tiers, if set, make a compaction merge only files of a like size.
	Tiers *Tiers
	// Holds, if set, keep their rows from being taken out.
	Holds *guard.Holds
	// Erasing makes a delete leave none of its rows in any live file, whatever the write mode, and a
	// compaction fail unless it has tidied the index.
	Erasing bool
	// Progress, if set, is told the rows rewritten so far and in all.
	Progress func(done, total int64)
	Warn     func(message string)
}

func (o Options) progress(done, total int64) {
	if o.Progress != nil {
		o.Progress(done, total)
	}
}

func (o Options) sortMemory() int64 {
	return o.Budget.Memory - o.Budget.Memory/scanShare - o.Budget.Memory/cacheShare
}

// editor reads the files of one index, committed or not, and writes them anew.
type editor struct {
	Options
	def   *layout.Definition
	cache *prune.Cache
	view  *prune.View
	table scan.Table
	// whole holds every file's stripes, by path, once any is read whole.
	whole map[string][]prune.Stripe
	// parts are by the files that stand in for them.
	parts  map[*segment.File]part
	merged *scan.MergedHours
	// mayBeHeld has the candidates of each hold's filter.
	mayBeHeld map[*filter.Node]map[string][]prune.Stripe
}

func newEditor(ctx context.Context, store storage.Store, def *layout.Definition, index segment.State, options Options) (*editor, error) {
	store = snapshot.FindingReplaced(store)
	cache, err := prune.New(store, prune.Options{Memory: max(options.Budget.Memory/cacheShare, 1<<20), Warn: options.Warn})
	if err != nil {
		return nil, err
	}
	view, err := cache.Open(ctx, &snapshot.Snapshot{Content: snapshot.Content{Definition: def, Index: index}})
	if err != nil {
		cache.Close()
		return nil, err
	}
	table := scan.Table{Store: store, Definition: def, Source: scan.Indexed{View: view}}
	return &editor{Options: options, def: def, cache: cache, view: view, table: table, parts: map[*segment.File]part{}}, nil
}

func (e *editor) close() { e.cache.Close() }

func (e *editor) bind(where syntax.Expr) (*filter.Node, error) {
	return filter.Binder{Schema: e.view.Schema}.Bind(where)
}

// candidates returns, by path, the stripes that may hold a row that passes.
func (e *editor) candidates(ctx context.Context, f *filter.Node) (map[string][]prune.Stripe, error) {
	stripes, err := e.view.Prune(ctx, f)
	byPath := make(map[string][]prune.Stripe)
	for _, stripe := range stripes {
		byPath[stripe.File.Path] = append(byPath[stripe.File.Path], stripe)
	}
	return byPath, err
}

// filesAt returns the live files that have one of the paths.
func (e *editor) filesAt(paths []string) []*segment.File {
	paths = slices.Sorted(slices.Values(paths))
	return slices.DeleteFunc(e.view.Files(), func(f *segment.File) bool {
		_, wanted := slices.BinarySearch(paths, f.Path)
		return !wanted
	})
}

// partitions returns the live files of each partition.
func (e *editor) partitions() [][]*segment.File {
	var partitions [][]*segment.File
	for _, file := range e.view.Files() {
		if n := len(partitions); n == 0 || partitions[n-1][0].Place != file.Place {
			partitions = append(partitions, nil)
		}
		partitions[len(partitions)-1] = append(partitions[len(partitions)-1], file)
	}
	return partitions
}

func (e *editor) request(f *filter.Node, columns []int) scan.Request {
	return scan.Request{Filter: f, Columns: columns, Memory: e.Budget.Memory / scanShare, Threads: e.Budget.Threads}
}

// read passes on some columns of every live row of the files, in order. first
// counts the rows before the batch.
func (e *editor) read(ctx context.Context, files []*segment.File, columns []int, emit func(b *column.Batch, first int64) error) (err error) {
	if e.whole == nil {
		if e.whole, err = e.candidates(ctx, filter.All); err != nil {
			return err
		}
	}
	stripes, err := e.stripesOf(ctx, files, e.whole, filter.All)
	if err != nil {
		return err
	}
	var rows int64
	err = e.table.ScanStripes(ctx, stripes, e.request(filter.All, columns), func(b *column.Batch) error {
		rows += int64(b.Len)
		return emit(b, rows-int64(b.Len))
	})
	if err == nil && rows != rowsOf(files) {
		err = fault.Data("%s gave %d rows where the index has %d: run `orcsmith verify`", files[0].Path, rows, rowsOf(files))
	}
	return err
}

func rowsOf(files []*segment.File) (rows int64) {
	for _, file := range files {
		rows += file.LiveRows()
	}
	return rows
}

// dropper returns, in order, the rows of a batch to leave out.
type dropper func(b *column.Batch, first int64) []int32

// rewrite writes a file's live rows to store as new files. Rows that tie keep their order.
func (e *editor) rewrite(ctx context.Context, store storage.Store, file *segment.File, progress func(rows int64)) (*pipeline.Output, error) {
	files := []*segment.File{file}
	out, err := e.rewriteAs(ctx, store, e.def, files, e.feed(e.def.Schema(), files, allColumns(len(e.def.Columns)), func(chunks *chunker, b *column.Batch, _ int64) error {
		progress(int64(b.Len))
		return chunks.add(b, nil)
	}))
	if err != nil {
		return nil, fmt.Errorf("rewrite %s: %w", file.Path, err)
	}
	return out, nil
}

func allColumns(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}

// rewriteAs writes a feed of the files' rows, under a definition that may be another than their own.
func (e *editor) rewriteAs(ctx context.Context, store storage.Store, def *layout.Definition, files []*segment.File, feed pipeline.Feed) (_ *pipeline.Output, err error) {
	config := e.config(def)
	if def.Clock() == e.def.Clock() {
		if config.MergedHours, err = e.mergedHours(ctx, files); err != nil {
			return nil, err
		}
	}
	return pipeline.Run(ctx, store, feed, config)
}

func (e *editor) config(def *layout.Definition) pipeline.Config {
	sorting := e.Budget
	sorting.Memory = e.sortMemory()
	return pipeline.Config{Table: *def, Planned: true, Budget: sorting.WithDefaults(), Warn: e.Warn}
}

// feed reads some columns of the files. add gives chunks, which has the schema, what is to be written of each batch.
func (e *editor) feed(schema *column.Schema, files []*segment.File, columns []int, add func(chunks *chunker, b *column.Batch, first int64) error) pipeline.Feed {
	return func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		chunks := newChunker(schema, e.config(e.def).Budget.ChunkBytes(), emit)
		if err := e.read(ctx, files, columns, func(b *column.Batch, first int64) error { return add(chunks, b, first) }); err != nil {
			return err
		}
		return chunks.flush()
	}
}

// mergedHours returns what the files that replace these must go on saying to verify.
func (e *editor) mergedHours(ctx context.Context, files []*segment.File) (_ []int64, err error) {
	if e.merged == nil {
		if e.merged, err = e.table.MergedHours(ctx); err != nil {
			return nil, err
		}
	}
	return e.merged.In(ctx, pathsOf(files), e.request(filter.All, nil))
}

// chunker gathers a scan's small batches into chunks that are worth sorting.
type chunker struct {
	shape.Chunk
	bytes, limit int
	kept         []int32
	emit         func(int, shape.Chunk) error
}

func newChunker(schema *column.Schema, limit int, emit func(int, shape.Chunk) error) *chunker {
	return &chunker{Chunk: shape.Chunk{Shape: shape.Of(schema), Batch: column.NewBatch(schema)}, limit: limit, emit: emit}
}

// add takes b's leading columns, without the dropped rows.
func (c *chunker) add(b *column.Batch, dropped []int32) error {
	b = &column.Batch{Schema: c.Batch.Schema, Len: b.Len, Columns: b.Columns[:len(c.Batch.Columns)]}
	if len(dropped) == 0 {
		c.Batch.AppendRange(b, 0, b.Len)
	} else {
		c.kept = c.kept[:0]
		for row := range int32(b.Len) {
			if len(dropped) > 0 && dropped[0] == row {
				dropped = dropped[1:]
			} else {
				c.kept = append(c.kept, row)
			}
		}
		c.Batch.AppendRows(b, c.kept)
	}
	if c.bytes += extsort.Weight(b.Columns); c.bytes < c.limit {
		return nil
	}
	return c.flush()
}

func (c *chunker) flush() error {
	err := c.emit(0, c.Chunk)
	c.Arrival += int64(c.Batch.Len)
	c.Batch.Reset()
	c.bytes = 0
	return err
}
