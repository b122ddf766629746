package orcparquet

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

type orcFile struct {
	*decode.File
	// schema has the types that we pass on.
	schema   *column.Schema
	zone     *clock.Zone
	asStored *meta.Timekeeping
}

func openORC(name string, source io.ReaderAt, size int64) (format, error) {
	file, err := decode.Open(name, source, size)
	if err != nil {
		return nil, err
	}
	if err := hive.CheckSchema(file.Layout.Schema); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	stored := file.Layout.Schema
	root := withNTZAsTime(&column.Type{Kind: column.Struct, Fields: stored.Fields})
	return orcFile{File: file, schema: &column.Schema{Fields: root.Fields, Attributes: stored.Attributes}}, nil
}

// OpenAsStored is [Open] for an ORC file whose values are wanted as they are stored, in its own
// types. All of its stripes must have the given timekeeping.
func OpenAsStored(file *decode.File, number int, timekeeping meta.Timekeeping) (*File, error) {
	return newFile(file.Name, number, orcFile{File: file, schema: file.Layout.Schema, asStored: &timekeeping})
}

func (f orcFile) describe() string {
	return fmt.Sprintf("ORC %v, compression %v, written by %v", f.Layout.Version, f.Layout.Codec.Kind, f.Layout.Writer)
}

func (f orcFile) shape() *shape.Shape {
	s := shape.Of(f.schema)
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

// stripe is a part of an ORC file.
type stripe struct {
	decode.Stripe
	file orcFile
}

func (f orcFile) part(number int) (part, error) {
	s, err := f.Stripe(number)
	return stripe{s, f}, err
}

// costs guesses at the size of streams once decompressed, which the file does not tell.
func (s stripe) costs() []int64 {
	const expansion, offsetSize = 4, 4
	block, byColumn := int64(s.Layout.Codec.BlockSize), make([]int64, len(s.Layout.Columns))
	for _, stream := range s.Footer.Streams {
		switch stream.Kind {
		case meta.StreamDictionaryData:
			byColumn[stream.Column] += expansion*stream.Length + offsetSize*int64(s.Footer.Encodings[stream.Column].DictionarySize)
		case meta.StreamPresent, meta.StreamData, meta.StreamLength, meta.StreamSecondary:
			byColumn[stream.Column] += 2*leastWindow + min(stream.Length, block) + min(expansion*stream.Length, block)
		}
	}
	costs := make([]int64, len(s.Layout.FieldIDs))
	for field, id := range s.Layout.FieldIDs {
		for _, cost := range byColumn[id:s.Layout.Columns[id].End] {
			costs[field] += cost
		}
	}
	return costs
}

// stripeReader is the cursor of a stripe. Its buffers are reused from stripe to stripe.
type stripeReader struct {
	decoder       decode.Decoder
	fetched       []byte
	stored, final *column.Schema
	batchRows     int
}

var stripeReaders = sync.Pool{New: func() any { return new(stripeReader) }}

func (s stripe) open(fields []int, sizes sizes) (cursor, error) {
	r := stripeReaders.Get().(*stripeReader)
	r.final, r.batchRows = pick(s.file.schema, fields), batchRows(sizes.batch, s.file.RowBytes(fields))
	return r, r.start(s, fields, sizes)
}

func (r *stripeReader) schemas() (stored, final *column.Schema) { return r.stored, r.final }

func (r *stripeReader) next(stored *column.Batch, threads int) error {
	r.decoder.Threads = threads
	return r.decoder.Next(stored, r.batchRows)
}

func (*stripeReader) finish(_ int, dst, stored *column.Vector) error {
	return share(dst, stored, decodeNTZ)
}

func (r *stripeReader) close() error {
	stripeReaders.Put(r)
	return nil
}

const leastWindow = 4 << 10

// start fetches the fields in one request if they fit in twice sizes.fetch. Otherwise it divides that much
// buffer among their streams.
func (r *stripeReader) start(s stripe, fields []int, sizes sizes) error {
	budget := 2 * sizes.fetch
	plan, err := decode.NewPlan(s.Stripe, decode.Selection{Fields: fields})
	if err != nil {
		return err
	}
	source, ranges := s.file.Source, decode.Coalesce(plan.Ranges(), s.Info.Length())
	if len(ranges) == 1 && ranges[0].Length <= int64(budget) {
		r.fetched = slices.Grow(r.fetched[:0], int(ranges[0].Length))[:ranges[0].Length]
		if err := meta.ReadFull(source, r.fetched, ranges[0].Offset); err != nil {
			return s.Wrap(err)
		}
		fetched := new(decode.Fetched)
		fetched.Add(ranges[0].Offset, r.fetched)
		source = fetched
	}
	streams := len(s.Footer.Streams) / 2 * len(fields) / max(1, len(s.Layout.FieldIDs))
	r.decoder.Window, r.decoder.BatchBytes = max(leastWindow, budget/max(1, streams)), sizes.batch
	r.decoder.Zone, r.decoder.AsStored = s.file.zone, s.file.asStored
	r.decoder.Reset(plan, source)
	r.stored = plan.Schema()
	return nil
}
