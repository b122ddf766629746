package orcwriter_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"go.uber.org/goleak"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// write returns a file that holds the batches.
func write(t testing.TB, options orcwriter.Options, batches ...*column.Batch) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := orcwriter.New(&out, batches[0].Schema, options)
	check(t, err)
	for _, batch := range batches {
		check(t, w.Write(batch))
	}
	check(t, w.Close())
	return out.Bytes()
}

// cut returns views of the batch, each of up to most rows.
func cut(rng *rand.Rand, batch *column.Batch, most int) []*column.Batch {
	var views []*column.Batch
	for from := 0; from < batch.Len; {
		to := min(batch.Len, from+1+rng.IntN(most))
		views, from = append(views, batch.Slice(from, to)), to
	}
	return views
}

// build returns a batch of the schema, filled by calling add for each row.
func build(t testing.TB, schema string, rows int, add func(columns []*column.Vector, row int)) *column.Batch {
	batch := column.NewBatch(columntest.Schema(t, schema))
	for row := range rows {
		add(batch.Columns, row)
	}
	batch.Len = rows
	return batch
}

func open(t testing.TB, data []byte) *decode.File {
	t.Helper()
	file, err := decode.Open("test.orc", bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return file
}

func stripesOf(t testing.TB, file *decode.File) []decode.Stripe {
	t.Helper()
	stripes := make([]decode.Stripe, len(file.Footer.Stripes))
	for i := range stripes {
		var err error
		stripes[i], err = file.Stripe(i)
		check(t, err)
	}
	return stripes
}

// planGroups plans a read of all columns in the given row groups, or in all.
func planGroups(t testing.TB, file *decode.File, stripe decode.Stripe, groups ...int) *decode.Plan {
	t.Helper()
	fields := decode.AllFields(file.Layout.Schema)
	indexes, err := file.RowIndexes(stripe, fields)
	check(t, err)
	plan, err := decode.NewPlan(stripe, decode.Selection{Fields: fields, Groups: groups, Indexes: indexes})
	check(t, err)
	check(t, plan.SeekError())
	return plan
}

func decodeRows(t testing.TB, file *decode.File, plan *decode.Plan) []string {
	t.Helper()
	var rows []string
	var decoder decode.Decoder
	decoder.Reset(plan, file.Source)
	for batch := column.NewBatch(plan.Schema()); ; {
		err := decoder.Next(batch, 4096)
		if errors.Is(err, io.EOF) {
			return rows
		}
		check(t, err)
		rows = append(rows, columntest.Rows(batch)...)
	}
}

func rowsOf(batches ...*column.Batch) []string {
	var rows []string
	for _, batch := range batches {
		rows = append(rows, columntest.Rows(batch)...)
	}
	return rows
}

// checkRows reads the file from start to end, and then each row group by itself.
func checkRows(t testing.TB, data []byte, want []string) {
	t.Helper()
	file := open(t, data)
	var scanned, sought []string
	for _, stripe := range stripesOf(t, file) {
		scanned = append(scanned, decodeRows(t, file, planGroups(t, file, stripe))...)
		for group := range file.Layout.Groups(stripe.Info.Rows) {
			sought = append(sought, decodeRows(t, file, planGroups(t, file, stripe, group))...)
		}
	}
	columntest.EqualRows(t, scanned, want)
	columntest.EqualRows(t, sought, want)
}

func randomOptions(rng *rand.Rand, schema *column.Schema) orcwriter.Options {
	options := orcwriter.Options{
		Compression:  pick(rng, orcwriter.Zstd, orcwriter.Zstd, orcwriter.Zstd, orcwriter.Snappy, orcwriter.Zlib, orcwriter.LZ4, orcwriter.None),
		Effort:       pick(rng, orcwriter.EffortFast, orcwriter.EffortDefault, orcwriter.EffortDefault, orcwriter.EffortMax),
		StripeSize:   pick[int64](rng, 0, 0, 8<<10, 32<<10),
		BlockSize:    pick(rng, 0, 0, 1<<10, 8<<10),
		RowGroupRows: pick(rng, 0, 1000, 1001, 333),
		BloomSizing:  pick(rng, orcwriter.SizePerGroup, orcwriter.SizePerStripe, orcwriter.SizeStock),
		Concurrency:  1 + rng.IntN(3),
	}
	for _, f := range schema.Fields {
		if orcwriter.SupportsBloom(f.Type) && rng.IntN(3) > 0 {
			options.Bloom = append(options.Bloom, f.Name)
		}
	}
	return options
}

// filtersOf returns the bloom filters of a file's first column.
func filtersOf(t testing.TB, data []byte) []bloom.Filter {
	t.Helper()
	file := open(t, data)
	var filters []bloom.Filter
	for _, stripe := range stripesOf(t, file) {
		indexes, err := file.BloomIndexes(stripe, []int{0}, meta.StreamBloomUTF8)
		check(t, err)
		for _, filter := range indexes[1].Filters {
			filters = append(filters, bloom.Filter(filter))
		}
	}
	return filters
}
