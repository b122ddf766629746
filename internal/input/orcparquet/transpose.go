package orcparquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"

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
	// rowBytes is the mean size of a row of batch.
	rowBytes int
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

// blockChunks sizes the blocks: one from each band adds up to at most this many chunks.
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
	plain column.Vector
	// dictionaries stay in memory, up to about a batch in all. The first is nil.
	dictionaries    []*column.Strings
	places          map[*column.Strings]int
	dictionaryBytes int
}

func (f *File) transpose(ctx context.Context, p part, rows int64, bands []*band, batchBytes int) (cursor, error) {
	t := &transposer{file: f, schema: f.shape.Schema(), bands: bands, batchBytes: batchBytes, rows: rows, spool: wire.Spool{Dir: f.SpillDir}}
	t.dictionaries, t.places = []*column.Strings{nil}, map[*column.Strings]int{}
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
	block := max(1, blockChunks*t.batchBytes/max(blockChunks, len(t.bands)))
	c, err := p.open(b.fields, sizes{batch: min(block, 1+t.batchBytes/4), fetch: block})
	if err != nil {
		return err
	}
	defer c.close()
	var own batches
	for own.fit(c); err == nil; {
		if err = c.next(own.stored, 1+t.file.SpareThreads); errors.Is(err, io.EOF) {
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
	for size := 0; size <= t.batchBytes/2 && int64(out.Len) < t.rows; {
		added, err := t.appendRows(out)
		if err != nil {
			return fmt.Errorf("%s: %w", t.file.name, err)
		}
		size += added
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
		t.bytes = t.appendVector(t.bytes, v)
	}
	b.blocks = append(b.blocks, t.spool.Add(t.bytes))
	return t.spool.Err
}

// appendRows adds at most half a chunk, and stops at the nearest end of a block. It returns about how many bytes that is.
func (t *transposer) appendRows(out *column.Batch) (size int, _ error) {
	n := maxBatchRows
	for _, b := range t.bands {
		if b.used == b.batch.Len {
			if err := t.load(b); err != nil {
				return 0, err
			}
		}
		n = min(n, b.batch.Len-b.used, 1+b.batch.Len/(2*blockChunks))
	}
	for _, b := range t.bands {
		for i, v := range b.batch.Columns {
			out.Columns[b.fields[i]].AppendRange(v, b.used, b.used+n)
		}
		b.used, size = b.used+n, size+n*b.rowBytes
	}
	out.Len += n
	return size, nil
}

func (t *transposer) load(b *band) (err error) {
	if t.bytes, err = t.spool.Append(t.bytes[:0], b.blocks[0]); err != nil {
		return err
	}
	rest := t.bytes
	for _, v := range b.batch.Columns {
		rest = t.takeVector(rest, v)
	}
	b.blocks, b.batch.Len, b.used = b.blocks[1:], b.batch.Columns[0].Len, 0
	b.rowBytes = batchSize(b.batch) / b.batch.Len
	return nil
}

// placeOf returns the place of a dictionary that is kept, or else 0.
func (t *transposer) placeOf(dict *column.Strings) int {
	const overhead = 256
	if dict == nil || t.places[dict] > 0 {
		return t.places[dict]
	}
	if size := overhead + cap(dict.Data) + 4*cap(dict.Offsets); t.dictionaryBytes+size <= t.batchBytes {
		t.places[dict], t.dictionaries, t.dictionaryBytes = len(t.dictionaries), append(t.dictionaries, dict), t.dictionaryBytes+size
	}
	return t.places[dict]
}

func (t *transposer) appendVector(dst []byte, v *column.Vector) []byte {
	place := t.placeOf(v.Dict)
	if v.Dict != nil && place == 0 {
		v = coded.SpellOut(&t.plain, v)
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(v.Len)), uint64(place))
	dst = appendSlice(appendSlice(appendSlice(appendSlice(dst, v.Valid), v.Ints), v.Nanos), v.Codes)
	dst = appendSlice(appendSlice(appendSlice(dst, v.Floats), v.Wide), v.Tags)
	dst = appendSlice(appendSlice(appendSlice(dst, v.Offsets), v.Strings.Offsets), v.Strings.Data)
	for _, child := range v.Children {
		dst = t.appendVector(dst, child)
	}
	return dst
}

func (t *transposer) takeVector(src []byte, v *column.Vector) []byte {
	v.Len, src = takeCount(src)
	place, src := takeCount(src)
	v.Dict = t.dictionaries[place]
	src = takeSlice(takeSlice(takeSlice(takeSlice(src, &v.Valid), &v.Ints), &v.Nanos), &v.Codes)
	src = takeSlice(takeSlice(takeSlice(src, &v.Floats), &v.Wide), &v.Tags)
	src = takeSlice(takeSlice(takeSlice(src, &v.Offsets), &v.Strings.Offsets), &v.Strings.Data)
	for _, child := range v.Children {
		src = t.takeVector(src, child)
	}
	return src
}

// fixedSize lists types that hold no pointer.
type fixedSize interface {
	byte | int32 | int64 | float64 | column.Int128
}

// bytesOf shows values as they are in memory, which will do for a file that only this process reads.
func bytesOf[T fixedSize](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func appendSlice[T fixedSize](dst []byte, values []T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(values))), bytesOf(values)...)
}

func takeSlice[T fixedSize](src []byte, values *[]T) []byte {
	n, src := takeCount(src)
	*values = slices.Grow((*values)[:0], n)[:n]
	return src[copy(bytesOf(*values), src):]
}

func takeCount(src []byte) (int, []byte) {
	n, size := binary.Uvarint(src)
	return int(n), src[size:]
}
