package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
)

// digest identifies a set of rows, in whatever order they come.
type digest struct {
	Rows int64  `json:"rows"`
	Sum  uint64 `json:"sum,string"`
}

func (d digest) String() string { return fmt.Sprintf("%d rows with checksum %016x", d.Rows, d.Sum) }

func (d *digest) add(hashes []uint64) {
	d.Rows += int64(len(hashes))
	for _, hash := range hashes {
		d.Sum += hash
	}
}

// hashRows returns a hash of each row's values, whatever the width of their types.
func hashRows(batch *column.Batch) []uint64 {
	hashes := make([]uint64, batch.Len)
	var text []byte
	for _, v := range batch.Columns {
		layout := v.Type.Layout()
		for i := range hashes {
			var value uint64
			switch {
			case v.IsNull(i):
				value = 0x6e756c6c6e756c6c
			case layout == column.LayoutInt:
				value = uint64(v.Ints[i])
			case layout == column.LayoutTime:
				value = uint64(v.Ints[i])*1e9 + uint64(v.Nanos[i])
			case layout == column.LayoutFloat:
				value = math.Float64bits(v.Floats[i])
			case layout == column.LayoutBytes:
				value = xxh3.Hash(v.Bytes(i))
			default:
				text = v.Format(text[:0], i)
				value = xxh3.Hash(text)
			}
			hashes[i] = keysample.Mix(hashes[i] ^ value)
		}
	}
	return hashes
}

// readAll calls visit, from several goroutines, with each chunk of a file or folder.
func readAll(ctx context.Context, location string, threads int, visit func(shape.Chunk) error) error {
	pieces, err := source.Resolve(ctx, []string{location}, source.Input{})
	if err != nil {
		return err
	}
	_, err = source.Read(ctx, pieces, source.Options{Threads: threads}, func(_ int, chunk shape.Chunk) error { return visit(chunk) })
	return err
}

// readInOrder visits the rows of a file from first to last, in the dataset's types.
func (d *dataset) readInOrder(ctx context.Context, path string, visit func(*column.Batch) error) error {
	return readAll(ctx, path, 1, func(chunk shape.Chunk) error {
		batch, err := chunk.In(d.Shape)
		if err != nil {
			return err
		}
		return visit(batch)
	})
}

// finalShape reads a dump for its columns and its number of rows.
func finalShape(ctx context.Context, path string) (final *shape.Shape, rows int64, err error) {
	var (
		mu     sync.Mutex
		shapes []*shape.Shape
	)
	err = readAll(ctx, path, 0, func(chunk shape.Chunk) error {
		mu.Lock()
		defer mu.Unlock()
		if rows += int64(chunk.Batch.Len); !slices.Contains(shapes, chunk.Shape) {
			shapes = append(shapes, chunk.Shape)
		}
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	final, err = shape.Unify(shapes...)
	return final, rows, err
}

// checkFiles reads back the ORC or Parquet files in a folder, and fails unless they
// hold exactly the dataset's rows.
func (d *dataset) checkFiles(ctx context.Context, dir string) error {
	var (
		mu  sync.Mutex
		got digest
	)
	err := readAll(ctx, dir, 0, func(chunk shape.Chunk) error {
		hashes := hashRows(chunk.Batch)
		mu.Lock()
		defer mu.Unlock()
		got.add(hashes)
		return nil
	})
	if err == nil && got != d.Digest {
		err = fmt.Errorf("%w: it holds %s, and the input %s", errWrongAnswer, got, d.Digest)
	}
	return err
}
