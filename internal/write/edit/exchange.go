package edit

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/spill"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
)

// Changed rows are few in each of many partitions. Each small file mostly waits for the store, so up
// to maxWriters are written at once, if each can have writerMemory.
const maxWriters, writerMemory = 4, 64 << 20

// Rows are some rows with all of a table's columns.
type Rows struct {
	Count int64
	// Read may be called more than once, and at the same time as that of other rows.
	Read func(ctx context.Context, emit func(*column.Batch) error) error
}

// Exchanged is what an exchange of rows does to an index.
type Exchanged struct {
	Added             []segment.Added
	Dropped, Features []string
	Inserted, Deleted int64
	// Copied counts the rows that stay, and were written again.
	Copied int64
}

// Exchange takes one equal row out of base for each that is gone, and writes those that come. It commits nothing.
// base must have those rows. If it is found to lack one, the error is [ErrRowMissing].
func Exchange(ctx context.Context, store storage.Store, base *snapshot.Snapshot, gone, come Rows, options Options) (*Exchanged, error) {
	x := &Exchanged{Inserted: come.Count, Deleted: gone.Count}
	if gone.Count+come.Count == 0 {
		return x, nil
	}
	options.Budget.Memory /= 2
	e, err := newEditor(ctx, store, base.Definition, base.Index, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	var removed removal
	var written rewritten
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		removed, err = e.removeEqual(ctx, store, gone)
		return err
	})
	group.Go(func() (err error) {
		written, err = e.writeScattered(ctx, store, come)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	x.Added, x.Dropped, x.Features = append(removed.added, written.Added...), removed.dropped, written.Features
	x.Copied = rewritten{Added: removed.added}.totals().Rows
	return x, nil
}

// writeScattered shares the partitions out among some writers.
func (e *editor) writeScattered(ctx context.Context, store storage.Store, rows Rows) (all rewritten, _ error) {
	schema, config := e.def.Schema(), e.config(e.def)
	writers := min(max(config.Budget.Memory/writerMemory, 1), maxWriters)
	shares := spill.New(schema, int(writers), e.Budget.Memory/scanShare, e.Budget.SpillDir)
	defer shares.Close()
	err := rows.Read(ctx, func(b *column.Batch) error {
		return coded.InPieces(b, func(b *column.Batch) error { return shares.Scatter(b, []*column.Vector{e.partitionsOf(b)}, 0) })
	})
	if err != nil {
		return all, err
	}
	config.Budget.Memory /= writers
	config.Budget = config.Budget.WithDefaults()
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for i := range shares.Len() {
		if shares.Rows(i) == 0 {
			continue
		}
		group.Go(func() error {
			out, err := pipeline.Run(ctx, store, func(ctx context.Context, emit func(int, shape.Chunk) error) error {
				chunks := newChunker(schema, config.Budget.ChunkBytes(), emit)
				if err := shares.Read(ctx, i, func(b *column.Batch) error { return chunks.add(b, nil) }); err != nil {
					return err
				}
				return chunks.flush()
			}, config)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				all.add(rewritten{out.Added, out.Features})
			}
			return err
		})
	}
	err = group.Wait()
	return all, err
}

// partitionsOf returns, for each row, text that is equal for the rows of one partition.
func (e *editor) partitionsOf(b *column.Batch) *column.Vector {
	names, values := column.NewVector(&column.Type{Kind: column.Binary}), make(layout.Values, len(e.def.Partitions))
	columns := make([]*column.Vector, len(values))
	for level, p := range e.def.Partitions {
		columns[level] = b.Columns[e.view.Schema.Index(p.Column)]
	}
	var name []byte
	for row := range b.Len {
		for level, p := range e.def.Partitions {
			if row == 0 || !p.Same(columns[level], row-1, row) {
				values[level] = p.Value(columns[level], row)
				name = append(name[:0], values.Key()...)
			}
		}
		names.AppendBytes(name)
	}
	return names
}
