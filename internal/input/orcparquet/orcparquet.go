// Package orcparquet reads ORC and Parquet files as sources of a rewrite.
package orcparquet

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

// File is an open source. Its parts, which are stripes or row groups, can be
// read concurrently. Its errors name it.
type File struct {
	// SpillDir holds the temporary file that a very wide part needs. It is the system's by default.
	SpillDir string
	// BufferBytes, if set, is what a thread may use for a part's dictionaries and blocks, in place of bufferChunks.
	BufferBytes int64
	// SpareThreads is how many threads, for each part, have no part of their own. A part may use their memory.
	SpareThreads int

	name   string
	format format
	shape  *shape.Shape
	// starts has the number of each part's first row, then the number of rows.
	starts []int64
}

// format is what differs between ORC and Parquet.
type format interface {
	describe() string
	// shape returns the columns. The caller sets Origin.
	shape() *shape.Shape
	partRows() []int64
	part(number int) (part, error)
}

// part is a stripe or a row group that has rows.
type part interface {
	// costs estimates the memory that reading each field needs.
	costs() []int64
	open(fields []int, sizes sizes) (cursor, error)
}

// sizes are the bytes that a cursor may use, beside the costs of its fields.
type sizes struct {
	// batch is about the size of a batch, and fetch that of the stored bytes which are held of all fields.
	batch, fetch int
	// spare may be used to gain speed.
	spare int64
}

// cursor gives the rows of a part.
type cursor interface {
	// schemas returns the types in which next gives values, and the final ones.
	schemas() (stored, final *column.Schema)
	// next replaces the rows of a batch with the next ones, or returns io.EOF. It may use so many threads.
	next(stored *column.Batch, threads int) error
	// finish makes dst show a column of such a batch in its final type. It may run beside any other call.
	finish(field int, dst, stored *column.Vector) error
	close() error
}

// Open reads the metadata of a file, whose first bytes tell its format. number
// is the file's place in the input. source must be safe for concurrent use.
func Open(name string, number int, source io.ReaderAt, size int64) (*File, error) {
	if err := hive.CheckFolders(filepath.ToSlash(name)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	format, err := openFormat(name, source, size)
	if err != nil {
		return nil, err
	}
	return newFile(name, number, format)
}

func newFile(name string, number int, format format) (*File, error) {
	f := &File{name: name, format: format, shape: format.shape(), starts: []int64{0}}
	f.shape.Origin, f.shape.First = name, int64(number)<<shape.FileShift
	for i, rows := range format.partRows() {
		if rows < 0 || rows >= 1<<shape.FileShift-f.starts[i] {
			return nil, fault.Data("%s: it declares too many rows", name)
		}
		f.starts = append(f.starts, f.starts[i]+rows)
	}
	return f, f.checkNames()
}

func openFormat(name string, source io.ReaderAt, size int64) (format, error) {
	magic, err := meta.ReadRange(source, 0, min(size, int64(len(parquetMagic))))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	switch string(magic) {
	case parquetMagic:
		return openParquet(name, source, size)
	case encryptedParquetMagic:
		return nil, fault.Data("%s: encrypted Parquet is not supported: decrypt it with the engine that holds its keys", name)
	default:
		return openORC(name, source, size)
	}
}

// checkNames refuses a repeated name, since files are matched by name.
func (f *File) checkNames() error {
	seen := make(map[string]bool, len(f.shape.Forms))
	for _, form := range f.shape.Forms {
		if seen[form.Name] {
			return fault.Data("%s: two columns are named %q", f.name, form.Name)
		}
		seen[form.Name] = true
	}
	return nil
}

// Dialect describes the format in words.
func (f *File) Dialect() string { return f.format.describe() }

// IsParquet tells Parquet from ORC.
func (f *File) IsParquet() bool {
	_, is := f.format.(*parquetFile)
	return is
}

// TimestampsAreUTC reports whether a field's timestamps stand for instants, as INT96 ones do.
func (f *File) TimestampsAreUTC(field int) bool {
	parquet, is := f.format.(*parquetFile)
	return is && parquet.hasInt96[field]
}

// SetZone gives the table's zone. An ORC file that was written in it then marks the passes through
// its repeated hours, and Spark's early Parquet times go by it if they name none. Call it before Read.
func (f *File) SetZone(zone *clock.Zone) {
	switch format := f.format.(type) {
	case orcFile:
		format.zone = zone
		f.format = format
	case *parquetFile:
		format.zone = zone
	}
}

// KeepStoredTypes leaves Spark's timestamp_ntz a bigint in the columns that a table already holds
// as one. Call it before Read.
func (f *File) KeepStoredTypes(table *column.Schema) {
	orc, is := f.format.(orcFile)
	if !is || table == nil {
		return
	}
	for i, stored := range orc.Layout.Schema.Fields {
		if stored.Type.Equal(orc.schema.Fields[i].Type) {
			continue
		}
		if at := table.Index(stored.Name); at >= 0 && table.Fields[at].Type.Equal(stored.Type) {
			orc.schema.Fields[i].Type, f.shape.Forms[i] = stored.Type, shape.Of(&column.Schema{Fields: []column.Field{stored}}).Forms[0]
		}
	}
}

// Shape returns the shape of every chunk.
func (f *File) Shape() *shape.Shape { return f.shape }

// Rows returns the number of rows in the file.
func (f *File) Rows() int64 { return f.starts[len(f.starts)-1] }

// Parts returns the number of parts. A file without rows has one, which gives an empty chunk.
func (f *File) Parts() int { return max(1, len(f.starts)-1) }

const (
	bufferChunks, leastBufferBytes = 8, 256 << 10
	maxBatchRows                   = 64 << 10
)

// batchRows returns how many rows of the given size make a batch.
func batchRows(batchBytes, rowBytes int) int {
	return min(max(batchBytes/rowBytes, 1), maxBatchRows)
}

// batchSize counts the text that codes stand for, as that may be spelled out later.
func batchSize(batch *column.Batch) int { return vectorsSize(batch.Columns) + int(coded.Bytes(batch)) }

const slotSize = 8

func vectorsSize(vectors []*column.Vector) (size int) {
	for _, v := range vectors {
		size += slotSize*v.Len + len(v.Strings.Data) + vectorsSize(v.Children)
	}
	return size
}

func pick(schema *column.Schema, fields []int) *column.Schema {
	picked := &column.Schema{Attributes: schema.Attributes}
	for _, field := range fields {
		picked.Fields = append(picked.Fields, schema.Fields[field])
	}
	return picked
}
