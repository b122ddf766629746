package orcreader_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// tryRows reads up to limit rows, from whole stripes or from their last row groups.
func tryRows(data []byte, seek bool, limit int) ([]string, error) {
	r, err := orcreader.New("f.orc", bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	selection := orcreader.Selection{BatchRows: 100}
	for i, s := range r.Stripes() {
		if seek && s.RowGroups > 0 && s.Rows <= int64(limit) {
			selection.Parts = append(selection.Parts, orcreader.Part{Stripe: i, RowGroups: []int{s.RowGroups - 1}})
		}
	}
	var rows []string
	for batch, err := range r.Scan(selection) {
		if err != nil {
			return nil, err
		}
		if rows = append(rows, columntest.Rows(batch)...); len(rows) > limit {
			break
		}
	}
	return rows, nil
}

func randomFile(t testing.TB, seed uint64, compression orcwriter.Compression) []byte {
	rng := rand.New(rand.NewPCG(seed, 7))
	schema := columntest.RandomSchema(rng, 4, true)
	options := orcwriter.Options{Compression: compression, RowGroupRows: 16}
	return orctest.Write(t, options, columntest.RandomBatch(rng, schema, 40), columntest.RandomBatch(rng, schema, 5))
}

func FuzzReader(f *testing.F) {
	for seed := range uint64(12) {
		f.Add(randomFile(f, seed, orcwriter.None))
	}
	for _, compression := range []orcwriter.Compression{orcwriter.Zstd, orcwriter.Snappy, orcwriter.Zlib, orcwriter.LZ4} {
		f.Add(randomFile(f, 12, compression))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, seek := range []bool{false, true} {
			if _, err := tryRows(data, seek, 2000); err != nil && (!errors.Is(err, orcreader.ErrInvalid) || errors.Is(err, io.EOF)) {
				t.Errorf("the error is not classed as damage: %v", err)
			}
		}
	})
}

func TestAFlippedBitOfAZstdFileNeverGivesAWrongRow(t *testing.T) {
	data := randomFile(t, 1, orcwriter.Zstd)
	want, err := tryRows(data, false, 100)
	if err != nil {
		t.Fatal(err)
	}
	for i := range data {
		for _, bit := range []byte{1, 2 << (i % 7)} {
			data[i] ^= bit
			got, err := tryRows(data, false, 100)
			if err == nil && !slices.Equal(got, want) || err != nil && !errors.Is(err, orcreader.ErrInvalid) {
				t.Fatalf("bit %#x of byte %d of %d: %d rows, error %v", bit, i, len(data), len(got), err)
			}
			data[i] ^= bit
		}
	}
}

func TestACutFileIsAnError(t *testing.T) {
	data := randomFile(t, 2, orcwriter.None)
	for size := 1; size < len(data); size++ {
		if _, err := tryRows(data[:size], false, 100); !errors.Is(err, orcreader.ErrInvalid) || !strings.HasPrefix(err.Error(), "f.orc: ") {
			t.Fatalf("cut to %d bytes: %v", size, err)
		}
	}
}

func TestDamageIsNamedAndAllocatesLittle(t *testing.T) {
	const text, number, amount, moment = 1, 2, 3, 4
	batch := columntest.Batch(t, "struct<text:string,number:smallint,amount:decimal(5,2),moment:timestamp>",
		"a|1|1.25|2026-03-02 10:00:00", "bc|2|2.50|2026-03-02 10:00:01", "def|3|3.75|2026-03-02 10:00:02")
	sound := orctest.Write(t, orcwriter.Options{Compression: orcwriter.None}, batch)
	stream := func(id int, kind meta.StreamKind, content ...byte) orctest.Edit {
		return orctest.Stream(id, kind, func([]byte) []byte { return content })
	}
	stripe := func(change func(*meta.StripeFooter)) orctest.Edit {
		return orctest.Edit{Stripe: func(f *meta.StripeFooter, _ [][]byte) { change(f) }}
	}
	footer := func(change func(*meta.Footer)) orctest.Edit {
		return orctest.Edit{Tail: func(_ *meta.PostScript, f *meta.Footer) { change(f) }}
	}
	for want, edit := range map[string]orctest.Edit{
		"stripe 0: column number: stream DATA: it ends before":       stream(number, meta.StreamData),
		"column number: stream DATA: a value does not fit 16":        stream(number, meta.StreamData, 0x10, 1, 0, 0),
		"column text: stream LENGTH: lengths add up":                 stream(text, meta.StreamLength, 0x20, 1, 0, 0, 0, 0),
		"column text: stream DATA: it ends before":                   stream(text, meta.StreamLength, 0x18, 0x10, 0, 0, 0),
		"column amount: stream DATA: a value has more digits after":  stream(amount, meta.StreamSecondary, 0, 6),
		"column amount: stream DATA: a value has too many digits":    stream(amount, meta.StreamSecondary, 0, 0xff),
		"column amount: stream DATA: a decimal is longer":            stream(amount, meta.StreamData, bytes.Repeat([]byte{0xff}, 30)...),
		"column moment: stream SECONDARY: a fraction":                stream(moment, meta.StreamSecondary, 0, 0xff),
		`column moment: stream DATA: the writer's time zone "Mars/X`: stripe(func(f *meta.StripeFooter) { f.Timezone = "Mars/X" }),
		"stripe footer: it has 1 encodings":                          stripe(func(f *meta.StripeFooter) { f.Encodings = f.Encodings[:1] }),
		"stripe footer: a stream belongs to column 99":               stripe(func(f *meta.StripeFooter) { f.Streams[0].Column = 99 }),
		"is listed twice": stripe(func(f *meta.StripeFooter) { f.Streams[0] = f.Streams[1] }),
		"column text: stream DICTIONARY_DATA": stripe(func(f *meta.StripeFooter) {
			f.Encodings[text] = meta.Encoding{Kind: meta.DictionaryV2, DictionarySize: 3}
		}),
		"column text: stream LENGTH: it ends before": stripe(func(f *meta.StripeFooter) {
			f.Encodings[text] = meta.Encoding{Kind: meta.DictionaryV2, DictionarySize: 1 << 30}
		}),
		"type 0 has child 0":             footer(func(f *meta.Footer) { f.Types[0].Children[0] = 0 }),
		"decimal(39,2)":                  footer(func(f *meta.Footer) { f.Types[amount].Precision = 39 }),
		"lies outside the file":          footer(func(f *meta.Footer) { f.Stripes[0].DataLength = 1 << 50 }),
		"rows, over the limit":           footer(func(f *meta.Footer) { f.Stripes[0].Rows = 1 << 50 }),
		"declares 4 rows, but its strip": footer(func(f *meta.Footer) { f.Rows = 4 }),
	} {
		data := edit.Apply(t, sound)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := tryRows(data, false, 100)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, orcreader.ErrInvalid) || !strings.HasPrefix(err.Error(), "f.orc: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("%s: allocated %d bytes", want, allocated)
		}
	}
}

// failingSource serves only the read of a small file's tail, which starts at 0.
type failingSource struct{ io.ReaderAt }

var errNetwork = errors.New("the network is down")

func (s failingSource) ReadAt(dst []byte, offset int64) (int, error) {
	if offset > 0 {
		return 0, errNetwork
	}
	return s.ReaderAt.ReadAt(dst, offset)
}

func TestAFailedReadIsNotDamage(t *testing.T) {
	data := randomFile(t, 3, orcwriter.Zstd)
	r, err := orcreader.New("f.orc", failingSource{bytes.NewReader(data)}, int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	for _, err = range r.Scan(orcreader.Selection{}) {
		continue
	}
	if !errors.Is(err, errNetwork) || errors.Is(err, orcreader.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
