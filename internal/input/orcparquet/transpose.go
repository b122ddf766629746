package orcparquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

// Reading a column needs its dictionary and a block or page of each stream in memory, however small
// the batches are. If that is too much for all columns at once, they are copied a few at a time to a
// temporary file, in blocks of our own size, and rows are assembled from there.

// band is a group of adjacent columns that are read together.
type band struct {
	fields []int
	// blocks locate the band's batches in the temporary file. batch is the one last read back, and used
	// counts its rows that have been emitted.
	blocks []wire.Extent
	batch  *column.Batch
	used   int
}

// divide puts fields into bands that each cost at most limit, unless one field alone costs more.
func divide(costs []int64, limit int64) []*band {
	bands, total := []*band{{}}, int64(0)
	for field, cost := range costs {
		if total += cost; total > limit && field > 0 {
			bands, total = append(bands, &band{}), cost
		}
		last := bands[len(bands)-1]
		last.fields = append(last.fields, field)
	}
	return bands
}

// blockChunks sizes the blocks: one from each band adds up to this many chunks.
const blockChunks = 4

// transposer is the cursor of a part that has been copied.
type transposer struct {
	file       *File
	schema     *column.Schema
	bands      []*band
	batchBytes int
	// rows counts those that are left.
	rows  int64
	spool wire.Spool
	bytes []byte
}

func (f *File) transpose(ctx context.Context, p part, rows int64, bands []*band, batchBytes int) (cursor, error) {
	t := &transposer{file: f, schema: f.shape.Schema(), bands: bands, batchBytes: batchBytes, rows: rows, spool: wire.Spool{Dir: f.SpillDir}}
	for _, b := range bands {
		b.batch = column.NewBatch(pick(t.schema, b.fields))
		if err := t.copyBand(ctx, p, b); err != nil {
			t.close()
			return nil, err
		}
	}
	return t, nil
}

func (t *transposer) copyBand(ctx context.Context, p part, b *band) error {
	c, err := p.open(b.fields, max(1, blockChunks*t.batchBytes/max(blockChunks, len(t.bands))/2))
	if err != nil {
		return err
	}
	defer c.close()
	var own batches
	for own.fit(c); err == nil; {
		if err = c.next(own.stored, 1); errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = own.finish(c)
		}
		if err == nil {
			err = errors.Join(ctx.Err(), t.store(b, own.final))
		}
	}
	return err
}

func (t *transposer) schemas() (stored, final *column.Schema) { return t.schema, t.schema }

func (t *transposer) next(out *column.Batch, _ int) error {
	if t.rows == 0 {
		return io.EOF
	}
	out.Reset()
	for size := 0; size <= t.batchBytes/2 && int64(out.Len) < t.rows; size = batchSize(out) {
		if err := t.appendRows(out); err != nil {
			return fmt.Errorf("%s: %w", t.file.name, err)
		}
	}
	t.rows -= int64(out.Len)
	return nil
}

func (*transposer) finish(_ int, dst, stored *column.Vector) error {
	*dst = *stored
	return nil
}

func (t *transposer) close() error { return t.spool.Close() }

func (t *transposer) store(b *band, batch *column.Batch) error {
	t.bytes = t.bytes[:0]
	for _, v := range batch.Columns {
		t.bytes = appendVector(t.bytes, v)
	}
	b.blocks = append(b.blocks, t.spool.Add(t.bytes))
	return t.spool.Err
}

// appendRows adds up to half a chunk, and stops at the nearest end of a block.
func (t *transposer) appendRows(out *column.Batch) error {
	n := maxBatchRows
	for _, b := range t.bands {
		if b.used == b.batch.Len {
			if err := t.load(b); err != nil {
				return err
			}
		}
		n = min(n, b.batch.Len-b.used, 1+b.batch.Len/(2*blockChunks))
	}
	for _, b := range t.bands {
		for i, v := range b.batch.Columns {
			out.Columns[b.fields[i]].AppendRange(v, b.used, b.used+n)
		}
		b.used += n
	}
	out.Len += n
	return nil
}

func (t *transposer) load(b *band) (err error) {
	if t.bytes, err = t.spool.Append(t.bytes[:0], b.blocks[0]); err != nil {
		return err
	}
	rest := t.bytes
	for _, v := range b.batch.Columns {
		rest = takeVector(rest, v)
	}
	b.blocks, b.batch.Len, b.used = b.blocks[1:], b.batch.Columns[0].Len, 0
	return nil
}

func appendVector(dst []byte, v *column.Vector) []byte {
	if v.Dict != nil {
		v = coded.SpellOut(new(column.Vector), v)
	}
	dst = binary.AppendUvarint(dst, uint64(v.Len))
	dst = appendSlice(appendSlice(appendSlice(dst, v.Valid), v.Ints), v.Nanos)
	dst = appendSlice(appendSlice(appendSlice(dst, v.Floats), v.Wide), v.Tags)
	dst = appendSlice(appendSlice(appendSlice(dst, v.Offsets), v.Strings.Offsets), v.Strings.Data)
	for _, child := range v.Children {
		dst = appendVector(dst, child)
	}
	return dst
}

func takeVector(src []byte, v *column.Vector) []byte {
	v.Len, src = takeCount(src)
	src = takeSlice(takeSlice(takeSlice(src, &v.Valid), &v.Ints), &v.Nanos)
	src = takeSlice(takeSlice(takeSlice(src, &v.Floats), &v.Wide), &v.Tags)
	src = takeSlice(takeSlice(takeSlice(src, &v.Offsets), &v.Strings.Offsets), &v.Strings.Data)
	for _, child := range v.Children {
		src = takeVector(src, child)
	}
	return src
}

// fixedSize lists types with which encoding/binary cannot fail.
type fixedSize interface {
	byte | int32 | int64 | float64 | column.Int128
}

func appendSlice[T fixedSize](dst []byte, values []T) []byte {
	if dst = binary.AppendUvarint(dst, uint64(len(values))); len(values) > 0 {
		dst, _ = binary.Append(dst, binary.LittleEndian, values)
	}
	return dst
}

func takeSlice[T fixedSize](src []byte, values *[]T) []byte {
	n, src := takeCount(src)
	if *values = slices.Grow((*values)[:0], n)[:n]; n == 0 {
		return src
	}
	size, _ := binary.Decode(src, binary.LittleEndian, *values)
	return src[size:]
}

func takeCount(src []byte) (int, []byte) {
	n, size := binary.Uvarint(src)
	return int(n), src[size:]
}
