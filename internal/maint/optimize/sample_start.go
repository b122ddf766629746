package optimize

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/storage"
)

// openSparingly reads only a file's postscript and footer, so it has no stripe statistics.
func openSparingly(name string, source io.ReaderAt, size int64) (*decode.File, error) {
	const longestPostScript = 256
	end, err := meta.ReadRange(source, max(0, size-longestPostScript), min(size, longestPostScript))
	if err != nil {
		return nil, err
	}
	var script meta.PostScript
	last := len(end) - 1
	if start := last - int(end[last]); start >= 0 && script.Unmarshal(end[start:last]) == nil {
		needed := script.FooterLength + int64(len(end)-start)
		if whole := needed + script.MetadataLength; whole >= needed && needed > 0 && whole <= min(size, meta.MaxSectionSize) {
			stored := append(make([]byte, max(0, whole-int64(len(end)))), end...)
			if missing := needed - int64(len(end)); missing > 0 {
				if err := meta.ReadFull(source, stored[script.MetadataLength:][:missing], size-needed); err != nil {
					return nil, err
				}
			}
			if tail, err := meta.ParseTail(stored, size); err == nil {
				return &decode.File{Tail: tail, Name: name, Source: source}, nil
			}
		}
	}
	return decode.Open(name, source, size) // It says what is wrong.
}

// errEnough ends a read early.
var errEnough = errors.New("enough rows")

func unlessEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// startReader reads some columns of a group's first rows, for a set number of bytes.
type startReader struct {
	*group
	fields []int
	limit  int64
	// leastRows are read whatever they cost.
	leastRows int64
	visit     visitor

	read, rowsRead int64
	// filesRead counts the files that gave rows.
	filesRead int
}

func (s *startReader) run(ctx context.Context, store storage.Store) error {
	for i, f := range s.files {
		before := s.rowsRead
		err := s.readFile(ctx, store, f)
		if s.rowsRead > before {
			s.filesRead = i + 1
		}
		if err != nil {
			return unlessEnough(err)
		}
	}
	return nil
}

func (s *startReader) spent(more int64) bool {
	return s.read+more > s.limit && s.rowsRead >= s.leastRows
}

// rationedReader refuses the read that would pass the limit. Until then, what has been fetched keeps giving rows.
type rationedReader struct {
	io.ReaderAt
	reader *startReader
}

func (r rationedReader) ReadAt(dst []byte, offset int64) (int, error) {
	if r.reader.spent(int64(len(dst))) {
		return 0, errEnough
	}
	r.reader.read += int64(len(dst))
	return r.ReaderAt.ReadAt(dst, offset)
}

func (s *startReader) readFile(ctx context.Context, store storage.Store, f segment.Source) error {
	var source io.ReaderAt = rationedReader{f.Reader(ctx, store), s}
	if f.Size <= smallFile && len(s.fields) == len(s.schema.Fields) && s.read+2*f.Size < s.limit {
		whole, err := meta.ReadRange(source, 0, f.Size)
		if err != nil {
			return err
		}
		source = bytes.NewReader(whole)
	}
	file, err := openSparingly(storage.Locate(store, f.Path), source, f.Size)
	if err != nil || !sameTypes(file.Layout.Schema, s.schema) {
		return err
	}
	for number, info := range file.Footer.Stripes {
		if info.Rows == 0 {
			continue
		}
		stripe, err := file.Stripe(number)
		// A file whose tail was not surveyed may turn out to be of another group.
		if err != nil || number == 0 && file.Layout.Timekeeping(stripe.Footer) != s.timekeeping {
			return err
		}
		if err := s.readStripe(file, stripe); err != nil {
			return err
		}
	}
	return nil
}

func (s *startReader) readStripe(file *decode.File, stripe decode.Stripe) error {
	const window, batchBytes, batchRows = 256, 1 << 20, 256
	var dictionaries, values int64
	owners := fieldOfColumns(file.Layout)
	for _, stream := range stripe.Footer.Streams {
		switch {
		case stream.Kind > meta.StreamSecondary || !slices.Contains(s.fields, owners[stream.Column]):
		case isDictionary(stripe.Footer, stream):
			dictionaries += stream.Length
		default:
			values += stream.Length
		}
	}
	if s.rowsRead < s.leastRows {
		// Dictionaries can only be read whole, and are of no use without some rows.
		s.limit = max(s.limit, dictionaries+s.limit/3)
	} else if s.spent(dictionaries) {
		return errEnough
	}
	share := float64(s.limit-s.read-dictionaries) / float64(values+1)
	decoder := decode.Decoder{BatchBytes: batchBytes, AsStored: &s.timekeeping}
	source := file.Source
	if share < 1 {
		stripe, source = unpacked(stripe, source, max(share, float64(s.leastRows-s.rowsRead)/float64(stripe.Info.Rows)))
		decoder.Window = window
	}
	plan, err := decode.NewPlan(stripe, decode.Selection{Fields: s.fields})
	if err != nil {
		return err
	}
	decoder.Reset(plan, source)
	batch := column.NewBatch(plan.Schema())
	for err = decoder.Next(batch, batchRows); err == nil; err = decoder.Next(batch, batchRows) {
		s.rowsRead += int64(batch.Len)
		if err := s.visit(batch); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// fieldOfColumns gives the top-level field of each column id. The root counts with the first.
func fieldOfColumns(layout *meta.Layout) []int {
	fields := make([]int, len(layout.Columns))
	for field, first := range layout.FieldIDs {
		for id := first; id < layout.Columns[first].End; id++ {
			fields[id] = field
		}
	}
	return fields
}
