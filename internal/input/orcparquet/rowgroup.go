package orcparquet

import (
	"cmp"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/input/parquetflat"
)

// rowGroup is a part of a Parquet file.
type rowGroup struct {
	*parquetFile
	number int
	// leafBytes has the size of each leaf's pages, decompressed.
	leafBytes []int64
	// flatChunks has the chunk of each field that parquetflat reads, and nil for the others.
	flatChunks []*metadata.ColumnChunkMetaData
}

func (f *parquetFile) part(number int) (part, error) {
	g := &rowGroup{parquetFile: f, number: number, leafBytes: make([]int64, f.meta.Schema.NumColumns())}
	g.flatChunks = make([]*metadata.ColumnChunkMetaData, len(f.arrowFields))
	return g, f.guard(g.place(), func() error {
		for leaf := range g.leafBytes {
			g.leafBytes[leaf] = max(0, f.meta.RowGroups[number].Columns[leaf].MetaData.TotalUncompressedSize)
		}
		group := f.meta.RowGroup(number)
		for i, field := range f.arrowFields {
			if leaf := f.firstLeaves[i]; !f.libraryOnly && !f.stored.Fields[i].Type.Nested() && parquetflat.Takes(f.meta.Schema.Column(leaf), field.Type) {
				// The library says what is wrong with a chunk that is missing here.
				g.flatChunks[i], _ = group.ColumnChunk(leaf)
			}
		}
		return nil
	})
}

func (g *rowGroup) place() string { return fmt.Sprintf("row group %d", g.number) }

func (g *rowGroup) leaves(field int) []int64 {
	return g.leafBytes[g.firstLeaves[field]:g.firstLeaves[field+1]]
}

// costs counts, where the library reads, a dictionary and a page of the usual largest size, stored and decoded.
func (g *rowGroup) costs() []int64 {
	const pages, buffers = 2 << 20, 64 << 10
	costs := make([]int64, len(g.schema.Fields))
	for field, chunk := range g.flatChunks {
		if chunk != nil {
			var count int64
			for _, stats := range g.meta.RowGroups[g.number].Columns[g.firstLeaves[field]].MetaData.EncodingStats {
				count += int64(stats.Count)
			}
			// The limit is meant for guesses as generous as the others, which are about twice the truth.
			costs[field] = buffers + 2*parquetflat.Memory(chunk, count)
			continue
		}
		for _, size := range g.leaves(field) {
			costs[field] += buffers + 3*min(size, pages)
		}
	}
	return costs
}

// mostRowsAtOnce leaves room for a stretch of values far longer than their column's average.
func (g *rowGroup) mostRowsAtOnce(fields []int, batchBytes int) int {
	const skew, most = 32, 4096
	longest := int64(1)
	for _, field := range fields {
		for _, size := range g.leaves(field) {
			longest = max(longest, size/g.rows[g.number])
		}
	}
	return int(min(max(int64(batchBytes)/skew/longest, 1), most))
}

// groupReader is the cursor of a row group.
type groupReader struct {
	*rowGroup
	storedSchema, finalSchema *column.Schema
	fields                    []fieldReader
	batchBytes                int
	buffers                   parquetflat.Buffers
	// library is opened for the first field that needs it.
	library func() (*pqarrow.FileReader, error)
	flat    *[]parquetflat.Reader
	// row is the first of the next batch. That is filled step rows at a time, which is at most mostStep.
	row            int64
	step, mostStep int
}

var flatReaders = sync.Pool{New: func() any { return new([]parquetflat.Reader) }}

func (g *rowGroup) open(fields []int, sizes sizes) (cursor, error) {
	r := &groupReader{
		rowGroup: g, storedSchema: pick(g.stored, fields), finalSchema: pick(g.schema, fields), batchBytes: sizes.batch,
		flat: flatReaders.Get().(*[]parquetflat.Reader), step: 1, mostStep: g.mostRowsAtOnce(fields, sizes.batch),
	}
	if len(*r.flat) != len(fields) {
		*r.flat = make([]parquetflat.Reader, len(fields))
	}
	leaves := 0
	for _, field := range fields {
		leaves += len(g.leaves(field))
	}
	r.buffers = parquetflat.Buffers{Window: max(sizes.fetch/max(1, leaves), leastParquetWindow), Spare: sizes.spare / int64(max(1, leaves))}
	r.library = sync.OnceValues(func() (*pqarrow.FileReader, error) { return g.newReader(r.buffers.Window) })
	for i, field := range fields {
		r.fields = append(r.fields, r.newFieldReader(field, &(*r.flat)[i]))
	}
	return r, nil
}

func (r *groupReader) schemas() (stored, final *column.Schema) { return r.storedSchema, r.finalSchema }

// next starts with a few rows, as the file does not tell the size of decoded ones.
func (r *groupReader) next(stored *column.Batch, threads int) error {
	left := r.rows[r.number] - r.row
	if left == 0 {
		return io.EOF
	}
	stored.Reset()
	for size, want := 0, int(min(left, maxBatchRows)); stored.Len < want; {
		n := min(want-stored.Len, r.step)
		added, err := r.appendRows(stored, n, threads)
		if err != nil {
			return err
		}
		size += added
		// Arrow holds a second copy of each step.
		r.step = min(8*r.step, r.mostStep, batchRows(r.batchBytes/4, added/n+1))
		// Batches are made equal, since the sorter must copy a small one.
		full := int64(batchRows(r.batchBytes, size/stored.Len+1))
		count := (left + full - 1) / full
		want = int((left + count - 1) / count)
	}
	r.row += int64(stored.Len)
	return nil
}

// appendRows returns about how many bytes it added.
func (r *groupReader) appendRows(batch *column.Batch, n, threads int) (size int, err error) {
	budget.Each(threads, len(r.fields), func(_, i int) { r.fields[i].appendRows(batch.Columns[i], n) })
	for i := range r.fields {
		size, err = size+r.fields[i].added, cmp.Or(err, r.fields[i].err)
	}
	batch.Len += n
	return size, err
}

func (r *groupReader) finish(field int, dst, stored *column.Vector) error {
	return r.guard(r.fields[field].place, func() error { return share(dst, stored, r.fixTimes) })
}

func (r *groupReader) close() error {
	for i := range *r.flat {
		(*r.flat)[i].Close()
	}
	flatReaders.Put(r.flat)
	return nil
}
