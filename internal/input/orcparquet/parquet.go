package orcparquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

const parquetMagic, encryptedParquetMagic = "PAR1", "PARE"

type parquetFile struct {
	name   string
	source *watchedSource
	size   int64
	meta   *metadata.FileMetaData
	// stored has the types in which the library gives values, and schema the final ones.
	stored, schema *column.Schema
	// arrowFields are the columns as the library sees them.
	arrowFields []arrow.Field
	// firstLeaves has the number of each field's first leaf, then the number of leaves.
	firstLeaves []int
	hasInt96    []bool
	rows        []int64
	calendar    calendar
	// zone is the table's.
	zone *clock.Zone
	// libraryOnly lets tests compare parquetflat with the library, and declined counts the chunks that it handed over.
	libraryOnly bool
	declined    atomic.Int64
}

// watchedSource remembers a failed read, so that it is not taken for damage.
type watchedSource struct {
	io.ReaderAt
	failure atomic.Pointer[error]
}

func (s *watchedSource) ReadAt(dst []byte, offset int64) (int, error) {
	n, err := s.ReaderAt.ReadAt(dst, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failure.Store(&err)
	}
	return n, err
}

// guard runs a step of the Parquet library, which panics on some damage.
func (f *parquetFile) guard(place string, step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
		if failure := f.source.failure.Load(); err != nil && failure != nil {
			err = fmt.Errorf("%s: %s: %w", f.name, place, *failure)
		} else if err != nil {
			err = fault.Data("%s: %s: %s", f.name, place, err.Error())
		}
	}()
	return step()
}

func openParquet(name string, source io.ReaderAt, size int64) (format, error) {
	f := &parquetFile{name: name, source: &watchedSource{ReaderAt: source}, size: size}
	return f, f.guard("Parquet footer", f.readFooter)
}

func (f *parquetFile) readFooter() error {
	const trailerSize = 8
	trailer, err := meta.ReadRange(f.source, max(0, f.size-trailerSize), trailerSize)
	if err != nil || string(trailer[4:]) != parquetMagic {
		return errors.New("it is missing: the file is cut short, or is not Parquet")
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length > meta.MaxSectionSize {
		return fmt.Errorf("its %d bytes are over the limit of %d", length, meta.MaxSectionSize)
	}
	if length > f.size-trailerSize {
		return fmt.Errorf("its %d bytes are more than the file holds", length)
	}
	footer, err := meta.ReadRange(f.source, f.size-trailerSize-length, length)
	if err != nil {
		return err
	}
	if f.meta, err = parseFooter(footer, f.size); err != nil {
		return err
	}
	if f.meta.IsSetEncryptionAlgorithm() {
		return fmt.Errorf("encrypted columns are not supported (%s): decrypt the file with the engine that holds its keys",
			strings.Join(f.encryptedColumns(), ", "))
	}
	if f.rows, err = groupRows(f.meta); err != nil {
		return err
	}
	f.calendar = calendarOf(f.meta)
	return f.readSchema()
}

func (f *parquetFile) encryptedColumns() []string {
	var names []string
	for _, group := range f.meta.RowGroups[:min(1, len(f.meta.RowGroups))] {
		for i, chunk := range group.Columns {
			if chunk.CryptoMetadata != nil {
				names = append(names, f.meta.Schema.Column(i).Path())
			}
		}
	}
	return names
}

const leastParquetWindow = 16 << 10

// newReader returns a reader for one goroutine, which reads window bytes of a column at once.
func (f *parquetFile) newReader(window int) (*pqarrow.FileReader, error) {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled, properties.PageStreamingEnabled = true, true
	properties.BufferSize = int64(max(window, leastParquetWindow))
	reader, err := file.NewParquetReader(io.NewSectionReader(f.source, 0, f.size), file.WithReadProps(properties), file.WithMetadata(f.meta))
	if err != nil {
		return nil, err
	}
	return pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
}

func (f *parquetFile) describe() string { return "Parquet" }

func (f *parquetFile) partRows() []int64 { return f.rows }

// formatNotes start the metadata keys that describe the Parquet file and not its data.
var formatNotes = []string{"ARROW:", "pandas", "org.apache.spark.", "parquet.", "writer.", "iceberg."}

func (f *parquetFile) shape() *shape.Shape {
	s := shape.Of(f.schema)
	for _, note := range f.meta.KeyValueMetadata() {
		if slices.ContainsFunc(formatNotes, func(prefix string) bool { return strings.HasPrefix(note.Key, prefix) }) {
			continue
		}
		if s.Metadata == nil {
			s.Metadata = make(map[string][]byte)
		}
		s.Metadata[note.Key] = []byte(note.GetValue())
	}
	return s
}
