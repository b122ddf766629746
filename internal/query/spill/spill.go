// Package spill keeps rows for later, in memory while they are few and otherwise in a temporary file.
package spill

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/spool"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
)

const (
	batchRows = 8192
	// A chunk of the file is read whole, and has a fixed cost.
	minChunk, maxChunk = 16 << 10, 4 << 20
)

// Buckets holds lists of rows. Once all are added, it may be read any number of times, by several goroutines.
type Buckets struct {
	schema  *column.Schema
	dir     string
	limit   int64
	buckets []bucket

	file    *spool.File
	written int64
	encoded bytes.Buffer
	hashes  []uint64
}

type bucket struct {
	chunks []extent
	// held and then pending have the rows after those of the chunks. heldBytes is the size of the former.
	held      []*column.Batch
	heldBytes int64
	pending   *column.Batch
	rows      int64
	picks     []int32
}

type extent struct{ offset, length int64 }

// New returns so many empty lists, which share a budget of bytes. The caller must close them.
func New(schema *column.Schema, count int, memory int64, dir string) *Buckets {
	// A buffer that grows takes up to twice its content.
	s := &Buckets{schema: schema, dir: dir, limit: max(memory/2/int64(count), minChunk), buckets: make([]bucket, count)}
	for i := range s.buckets {
		s.buckets[i].pending = column.NewBatch(schema)
	}
	return s
}

// Fitting returns how many lists, up to most, a budget can gather chunks for.
func Fitting(memory int64, most int) int { return int(min(max(memory/(4*minChunk), 4), int64(most))) }

// Len returns the number of lists.
func (s *Buckets) Len() int { return len(s.buckets) }

// Rows counts the rows of a list.
func (s *Buckets) Rows(list int) int64 { return s.buckets[list].rows }

// Add copies a batch to the end of a list.
func (s *Buckets) Add(list int, b *column.Batch) error {
	return coded.InPieces(b, func(piece *column.Batch) error {
		s.buckets[list].pending.AppendRange(piece, 0, piece.Len)
		return s.added(&s.buckets[list], piece.Len)
	})
}

// Scatter copies each row to the list that its keys and the seed choose. The batch must be no larger than [coded.InPieces] makes them.
func (s *Buckets) Scatter(b *column.Batch, keys []*column.Vector, seed uint64) error {
	s.hashes = rowcode.Hashes(s.hashes, keys, b.Len, seed)
	for row, hash := range s.hashes {
		to := &s.buckets[hash%uint64(len(s.buckets))]
		to.picks = append(to.picks, int32(row))
	}
	for i := range s.buckets {
		to := &s.buckets[i]
		picks := to.picks
		to.pending.AppendRows(b, picks)
		to.picks = picks[:0]
		if err := s.added(to, len(picks)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Buckets) added(b *bucket, rows int) (err error) {
	// A dictionary is not kept, as it may be far larger than the rows that use it.
	coded.DropDictionaries(b.pending.Columns)
	b.rows += int64(rows)
	size := scan.Size(b.pending)
	switch {
	case b.heldBytes+size >= s.limit:
		for _, chunk := range append(b.held, b.pending) {
			if err == nil {
				err = s.write(b, chunk)
			}
		}
		b.held, b.heldBytes = nil, 0
		b.pending.Reset()
	case b.pending.Len >= batchRows/2 || size >= maxChunk:
		// One batch that went on growing would be copied again and again.
		b.held, b.heldBytes, b.pending = append(b.held, b.pending), b.heldBytes+size, column.NewBatch(s.schema)
	}
	return err
}

func (s *Buckets) write(b *bucket, chunk *column.Batch) (err error) {
	if s.file == nil {
		s.file, err = spool.Create(s.dir, "rows")
	}
	if s.encoded.Reset(); err == nil {
		err = gob.NewEncoder(&s.encoded).Encode(stored{Len: chunk.Len, Children: storedAll(chunk.Columns)})
	}
	if err == nil {
		_, err = s.file.Write(s.encoded.Bytes())
	}
	if err != nil {
		return fmt.Errorf("spill rows to %s: %w; give --spill-dir a folder with room, or raise --memory", spool.Dir(s.dir), err)
	}
	b.chunks = append(b.chunks, extent{s.written, int64(s.encoded.Len())})
	s.written += int64(s.encoded.Len())
	return nil
}

// Read emits the rows of a list, in the order in which they were added.
func (s *Buckets) Read(ctx context.Context, list int, emit func(*column.Batch) error) error {
	b := &s.buckets[list]
	for _, at := range b.chunks {
		var chunk stored
		if err := gob.NewDecoder(io.NewSectionReader(s.file, at.offset, at.length)).Decode(&chunk); err != nil {
			return fmt.Errorf("read spilled rows from %s: %w", spool.Dir(s.dir), err)
		}
		if err := inBatches(ctx, &column.Batch{Schema: s.schema, Len: chunk.Len, Columns: chunk.children(s.schema.Fields)}, emit); err != nil {
			return err
		}
	}
	for _, batch := range b.held {
		if err := inBatches(ctx, batch, emit); err != nil {
			return err
		}
	}
	return inBatches(ctx, b.pending, emit)
}

func inBatches(ctx context.Context, b *column.Batch, emit func(*column.Batch) error) (err error) {
	for from := 0; from < b.Len && err == nil; from += batchRows {
		if err = ctx.Err(); err == nil {
			err = emit(b.Slice(from, min(from+batchRows, b.Len)))
		}
	}
	return err
}

// Close frees the rows. It does nothing to nil.
func (s *Buckets) Close() {
	if s != nil && s.file != nil {
		_ = s.file.Close() // Nothing in it is needed any more.
	}
}

// stored is a vector without its type.
type stored struct {
	Len            int
	Valid, Tags    []byte
	Ints           []int64
	Nanos, Offsets []int32
	Floats         []float64
	Wide           []column.Int128
	Strings        column.Strings
	Children       []stored
}

func storedAll(vectors []*column.Vector) []stored {
	all := make([]stored, len(vectors))
	for i, v := range vectors {
		all[i] = stored{v.Len, v.Valid, v.Tags, v.Ints, v.Nanos, v.Offsets, v.Floats, v.Wide, v.Strings, storedAll(v.Children)}
	}
	return all
}

func (s *stored) children(fields []column.Field) []*column.Vector {
	all := make([]*column.Vector, len(fields))
	for i, f := range fields {
		c := &s.Children[i]
		all[i] = &column.Vector{
			Type: f.Type, Len: c.Len, Valid: c.Valid, Tags: c.Tags, Ints: c.Ints, Nanos: c.Nanos, Offsets: c.Offsets,
			Floats: c.Floats, Wide: c.Wide, Strings: c.Strings, Children: c.children(f.Type.Fields),
		}
	}
	return all
}
