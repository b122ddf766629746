package columnar

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/hive"
	"github.com/orcsmith/orcsmith/internal/orcdecode"
	"github.com/orcsmith/orcsmith/internal/orcmeta"
	"github.com/orcsmith/orcsmith/internal/shape"
)

type orcFile struct{ *orcdecode.File }

func openORC(name string, source io.ReaderAt, size int64) (format, error) {
	file, err := orcdecode.Open(name, source, size)
	if err != nil {
		return nil, err
	}
	if err := hive.CheckSchema(file.Layout.Schema); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return orcFile{file}, nil
}

func (f orcFile) describe() string {
	return fmt.Sprintf("ORC %v, compression %v, written by %v", f.Layout.Version, f.Layout.Codec.Kind, f.Layout.Writer)
}

func (f orcFile) shape() *shape.Shape {
	s := shape.Of(f.Layout.Schema)
	s.Metadata = f.UserMetadata()
	return s
}

func (f orcFile) partRows() []int64 {
	rows := make([]int64, len(f.Footer.Stripes))
	for i, stripe := range f.Footer.Stripes {
		rows[i] = stripe.Rows
	}
	return rows
}

// stripeReader holds the buffers that one stripe can leave to the next.
type stripeReader struct {
	decoder orcdecode.Decoder
	stored  []byte
	batch   *column.Batch
	// plain has a vector for each column, for when its dictionary is too big to pass on.
	plain []*column.Vector
}

var stripeReaders = sync.Pool{New: func() any { return new(stripeReader) }}

func (f orcFile) read(part, batchBytes int, emit func(*column.Batch) error) error {
	r := stripeReaders.Get().(*stripeReader)
	defer stripeReaders.Put(r)
	fields := orcdecode.AllFields(f.Layout.Schema)
	if err := r.start(f.File, part, fields, 2*batchBytes); err != nil {
		return err
	}
	rows := batchRows(batchBytes, f.RowBytes(fields))
	out := column.Batch{Schema: f.Layout.Schema}
	for {
		if err := r.decoder.Next(r.batch, rows); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		out.Len, out.Columns = r.batch.Len, out.Columns[:0]
		for i, v := range r.batch.Columns {
			out.Columns = append(out.Columns, withSmallDictionary(v, r.plain[i]))
		}
		if err := emit(&out); err != nil {
			return err
		}
	}
}

// start fetches a stripe in one request if it fits the budget, and otherwise
// shares the budget out among its streams.
func (r *stripeReader) start(file *orcdecode.File, number int, fields []int, budget int) error {
	stripe, err := file.Stripe(number)
	if err != nil {
		return err
	}
	plan, err := orcdecode.NewPlan(stripe, orcdecode.Selection{Fields: fields})
	if err != nil {
		return err
	}
	source, ranges := file.Source, orcdecode.Coalesce(plan.Ranges(), stripe.Info.Length())
	if len(ranges) == 1 && ranges[0].Length <= int64(budget) {
		r.stored = append(r.stored[:0], make([]byte, ranges[0].Length)...)
		if err := orcmeta.ReadFull(source, r.stored, ranges[0].Offset); err != nil {
			return stripe.Wrap(err)
		}
		fetched := new(orcdecode.Fetched)
		fetched.Add(ranges[0].Offset, r.stored)
		source = fetched
	}
	const leastWindow = 4 << 10
	r.decoder.Window = max(leastWindow, budget/max(1, len(stripe.Footer.Streams)/2))
	r.decoder.Reset(plan, source)
	if schema := file.Layout.Schema; r.batch == nil || r.batch.Schema != schema {
		r.batch, r.plain = column.NewBatch(schema), column.NewBatch(schema).Columns
	}
	return nil
}

// withSmallDictionary returns v, or its strings in spare. Consumers keep what
// they learn about each entry of a dictionary, which pays only for small ones.
func withSmallDictionary(v, spare *column.Vector) *column.Vector {
	const maxEntries, maxBytes = 32 << 10, 512 << 10
	if v.Dict == nil || v.Dict.Len() <= maxEntries && len(v.Dict.Data) <= maxBytes {
		return v
	}
	spare.Reset()
	for i := range v.Len {
		if v.IsNull(i) {
			spare.Strings.Append(nil)
		} else {
			spare.Strings.Append(v.Bytes(i))
		}
	}
	spare.Len, spare.Valid = v.Len, append(spare.Valid, v.Valid...)
	return spare
}
