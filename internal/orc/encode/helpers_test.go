package encode_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/encode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func newConfig(kind codec.Kind, blockSize int) *encode.Config {
	c := codec.Codec{Kind: kind, BlockSize: blockSize}
	return &encode.Config{
		Format:        encode.Format{Codec: c, Buffer: c.MaxChunk(), Levels: []int{1, 3}, RawBytesPerByte: 128},
		SampleChanges: 512,
		Bloom:         encode.BloomConfig{FPP: 0.01},
	}
}

func usualConfig() *encode.Config { return newConfig(codec.Zstd, 256<<10) }

func randomConfig(rng *rand.Rand) *encode.Config {
	config := newConfig(pick(rng, codec.Zstd, codec.Zstd, codec.Snappy, codec.LZ4, codec.Zlib, codec.None), pick(rng, 1<<10, 8<<10, 256<<10))
	config.Format.Thorough, config.Bloom.Uniform = rng.IntN(5) == 0, rng.IntN(2) == 0
	return config
}

func typeOf(t *testing.T, text string) *column.Type {
	t.Helper()
	typ, err := column.ParseType(text)
	check(t, err)
	return typ
}

func vectorOf(t *testing.T, typ string, values ...string) *column.Vector {
	t.Helper()
	return columntest.Batch(t, "struct<c:"+typ+">", values...).Columns[0]
}

// generate returns a vector filled by calling add for each row.
func generate(t *testing.T, typ string, rows int, add func(v *column.Vector, row int)) *column.Vector {
	v := column.NewVector(typeOf(t, typ))
	for row := range rows {
		add(v, row)
	}
	return v
}

func schemaOf(typ *column.Type) *column.Schema {
	return &column.Schema{Fields: []column.Field{{Name: "c", Type: typ}}}
}

func randomVector(rng *rand.Rand, typ *column.Type, rows int) *column.Vector {
	return columntest.RandomBatch(rng, schemaOf(typ), rows).Columns[0]
}

func rowsOf(v *column.Vector) []string {
	return columntest.Rows(&column.Batch{Len: v.Len, Columns: []*column.Vector{v}})
}

// writer encodes the stripes of a file whose only column has id 1.
type writer struct {
	*encode.Column
	t       *testing.T
	config  *encode.Config
	layout  *meta.Layout
	scratch encode.Scratch
	// rng, if set, cuts each row group into pieces.
	rng *rand.Rand
	// afterPiece, if set, is called after each Write.
	afterPiece func()
}

func newWriter(t *testing.T, config *encode.Config, typ *column.Type, groupRows int, bloom bool) *writer {
	c := config.Format.Codec
	layout, err := meta.NewLayout(
		&meta.PostScript{Compression: c.Kind, BlockSize: c.BlockSize, Version: meta.Version12, WriterVersion: 6},
		&meta.Footer{Types: meta.Types(schemaOf(typ)), Stride: groupRows, Writer: meta.WriterOrcsmith, Calendar: meta.CalendarProleptic})
	check(t, err)
	return &writer{Column: encode.NewColumn(config, typ, 1, bloom), t: t, config: config, layout: layout}
}

// stripe is an encoded stripe. Its streams hold data only.
type stripe struct {
	decode.Stripe
	t       *testing.T
	data    []byte
	part    encode.Part // of column 1
	indexes map[int]*meta.RowIndex
}

func (w *writer) stripe(v *column.Vector) *stripe {
	w.t.Helper()
	for from := 0; from < v.Len; {
		groupEnd := (from/w.layout.Stride + 1) * w.layout.Stride
		to := min(groupEnd, v.Len)
		if w.rng != nil {
			to = min(to, from+1+w.rng.IntN(pick(w.rng, 9, w.layout.Stride, 4*w.layout.Stride)))
		}
		check(w.t, w.Write(&w.scratch, v.Slice(from, to)))
		if from = to; to == groupEnd {
			w.EndGroup()
		}
		if w.afterPiece != nil {
			w.afterPiece()
		}
	}
	parts, err := w.Finish(nil, &w.scratch)
	check(w.t, err)
	defer w.NextStripe()

	s := &stripe{t: w.t, part: parts[0], indexes: map[int]*meta.RowIndex{}}
	footer := meta.StripeFooter{Timezone: "UTC", Encodings: []meta.Encoding{{}}}
	var data bytes.Buffer
	for _, part := range parts {
		footer.Encodings = append(footer.Encodings, part.Encoding)
		s.indexes[part.ID], err = w.layout.ParseRowIndex(part.RowIndex, int64(v.Len))
		check(w.t, err)
		for _, stream := range part.Streams {
			_, err := stream.WriteTo(&data)
			check(w.t, err)
			footer.Streams = append(footer.Streams, meta.Stream{Kind: stream.Kind, Column: part.ID, Length: int64(stream.Size())})
		}
	}
	s.data, s.Layout, s.Info = data.Bytes(), w.layout, meta.StripeInfo{DataLength: int64(data.Len()), Rows: int64(v.Len)}
	s.Footer, err = w.layout.ParseStripeFooter(w.config.Format.Codec.Compress(nil, footer.Marshal(nil)), s.Info)
	check(w.t, err)
	return s
}

// encodeStripe writes v as one stripe, a row group at a time.
func encodeStripe(t *testing.T, v *column.Vector, groupRows int) *stripe {
	t.Helper()
	return newWriter(t, usualConfig(), v.Type, groupRows, false).stripe(v)
}

// plan plans a read of the given row groups, or of all.
func (s *stripe) plan(groups ...int) *decode.Plan {
	s.t.Helper()
	plan, err := decode.NewPlan(s.Stripe, decode.Selection{Fields: []int{0}, Groups: groups, Indexes: s.indexes})
	check(s.t, err)
	check(s.t, plan.SeekError())
	return plan
}

// read decodes a plan from just the bytes that it asks for.
func (s *stripe) read(plan *decode.Plan) (rows []string) {
	s.t.Helper()
	var fetched decode.Fetched
	for _, r := range plan.Ranges() {
		fetched.Add(r.Offset, s.data[r.Offset:r.End()])
	}
	var decoder decode.Decoder
	decoder.Reset(plan, &fetched)
	for batch := column.NewBatch(plan.Schema()); ; {
		err := decoder.Next(batch, 1024)
		if errors.Is(err, io.EOF) {
			return rows
		}
		check(s.t, err)
		rows = append(rows, columntest.Rows(batch)...)
	}
}

// wantRows reads the stripe from start to end, and then each row group by itself.
func (s *stripe) wantRows(want []string) {
	s.t.Helper()
	columntest.EqualRows(s.t, s.read(s.plan()), want)
	var sought []string
	for group := range s.indexes[1].Entries {
		sought = append(sought, s.read(s.plan(group))...)
	}
	columntest.EqualRows(s.t, sought, want)
}
