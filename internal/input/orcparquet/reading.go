package orcparquet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

// Read is [Reading.Join] of a part that no other goroutine reads.
func (f *File) Read(ctx context.Context, number, chunkBytes int, emit func(shape.Chunk) error) error {
	return f.Begin(number, chunkBytes).Join(ctx, emit)
}

// Reading is one pass over a part. Goroutines that join it take turns to decode a chunk,
// and emit their chunks side by side.
type Reading struct {
	file               *File
	number, chunkBytes int
	ended              atomic.Bool
	// waiting counts the goroutines that are in a turn or want one.
	waiting atomic.Int32

	mu     sync.Mutex
	cursor cursor
	// row is the file's next row. users counts the goroutines that have joined and not yet left.
	row   int64
	users int
}

// Begin prepares to read a part in chunks of about chunkBytes. Each goroutine uses about three times that in
// memory. Together they use up to BufferBytes for dictionaries and blocks, unless one column alone needs more.
func (f *File) Begin(number, chunkBytes int) *Reading {
	return &Reading{file: f, number: number, chunkBytes: chunkBytes, row: f.starts[number]}
}

// Ended reports whether there is nothing more to join for.
func (r *Reading) Ended() bool { return r.ended.Load() }

// Join emits chunks until the part ends or any goroutine fails. Only that one gets the error, and emit's
// errors come back as they are. The batch is reused once emit returns; its dictionaries stay valid.
// A chunk's Arrival counts from the file's number.
func (r *Reading) Join(ctx context.Context, emit func(shape.Chunk) error) (err error) {
	f := r.file
	if f.Rows() == 0 {
		if r.ended.Swap(true) {
			return nil
		}
		return emit(shape.Chunk{Shape: f.shape, Batch: column.NewBatch(f.shape.Schema()), Arrival: f.shape.First})
	}
	c, err := r.enter(ctx)
	if c == nil {
		return err
	}
	own := spareBatches.Get().(*batches)
	defer func() {
		spareBatches.Put(own)
		if closeErr := r.leave(); err == nil {
			err = closeErr
		}
	}()
	for own.fit(c); err == nil; {
		var row int64
		if row, err = r.takeTurn(own.stored); errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = errors.Join(ctx.Err(), own.finish(c))
		}
		if err == nil {
			err = emit(shape.Chunk{Shape: f.shape, Batch: own.final, Arrival: f.shape.First + row})
		}
	}
	return err
}

// enter returns the cursor, which the first goroutine opens, or nil if there is nothing to read.
func (r *Reading) enter(ctx context.Context) (_ cursor, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cursor == nil && !r.Ended() {
		r.cursor, err = r.open(ctx)
	}
	if r.cursor == nil || err != nil || r.Ended() {
		r.ended.Store(true)
		return nil, err
	}
	r.users++
	return r.cursor, nil
}

func (r *Reading) open(ctx context.Context) (cursor, error) {
	rows := r.file.starts[r.number+1] - r.row
	if rows == 0 {
		return nil, nil
	}
	p, err := r.file.format.part(r.number)
	if err != nil {
		return nil, err
	}
	costs, chunk := p.costs(), r.chunkBytes
	limit := max(cmp.Or(r.file.BufferBytes, bufferChunks*int64(chunk))*int64(1+r.file.SpareThreads), leastBufferBytes)
	bands := divide(costs, limit)
	if len(bands) > 1 {
		return r.file.transpose(ctx, p, rows, bands, chunk)
	}
	for _, cost := range costs {
		limit -= cost
	}
	// A chunk of text becomes about half as much again in values, and the sorter's pages are sized for that.
	return p.open(bands[0].fields, sizes{batch: chunk + chunk/2, fetch: chunk, spare: limit})
}

// takeTurn fills a batch, and returns the number of its first row.
func (r *Reading) takeTurn(stored *column.Batch) (row int64, err error) {
	r.waiting.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.waiting.Add(-1)
	if r.Ended() {
		return 0, io.EOF
	}
	// The cores of those who wait are free to decode.
	err = r.cursor.next(stored, int(r.waiting.Load()))
	row, r.row = r.row, r.row+int64(stored.Len)
	if err != nil {
		r.ended.Store(true)
	}
	return row, err
}

func (r *Reading) leave() error {
	r.ended.Store(true)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.users--; r.users > 0 {
		return nil
	}
	c := r.cursor
	r.cursor = nil
	return c.close()
}

// batches are one goroutine's buffers. final shares most of its values with stored.
type batches struct {
	stored, final *column.Batch
	// plain has a vector for each column, for when its dictionary is too big to pass on.
	plain []*column.Vector
}

var spareBatches = sync.Pool{New: func() any { return new(batches) }}

func (b *batches) fit(c cursor) {
	stored, final := c.schemas()
	if b.stored == nil || !slices.Equal(b.stored.Schema.Fields, stored.Fields) || !slices.Equal(b.final.Schema.Fields, final.Fields) {
		b.stored, b.final, b.plain = column.NewBatch(stored), column.NewBatch(final), column.NewBatch(stored).Columns
	}
	b.final.Schema = final
}

// finish makes final show the rows of stored.
func (b *batches) finish(c cursor) error {
	b.final.Len = b.stored.Len
	for i, v := range b.stored.Columns {
		if b.final.Columns[i].Type.Layout() == column.LayoutBytes {
			v = withSmallDictionary(v, b.plain[i])
		}
		if err := c.finish(i, b.final.Columns[i], v); err != nil {
			return err
		}
	}
	return nil
}

// withSmallDictionary returns v, or its strings in spare. Consumers keep what
// they learn about each entry of a dictionary, which pays only for small ones.
func withSmallDictionary(v, spare *column.Vector) *column.Vector {
	if v.Dict == nil || !coded.IsLarge(v.Dict) {
		return v
	}
	return coded.SpellOut(spare, v)
}
