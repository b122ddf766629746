package decode_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fetch copies only a plan's ranges, each in two parts, so that any other read fails.
func fetch(rng *rand.Rand, file []byte, plan *decode.Plan) *decode.Fetched {
	fetched := new(decode.Fetched)
	for _, r := range plan.Ranges() {
		middle := r.Offset + rng.Int64N(r.Length)
		fetched.Add(middle, bytes.Clone(file[middle:r.End()]))
		fetched.Add(r.Offset, bytes.Clone(file[r.Offset:middle]))
	}
	return fetched
}

func TestAnySelectionGivesItsRowsFromItsRanges(t *testing.T) {
	codecs := []orcwriter.Compression{orcwriter.Zstd, orcwriter.None, orcwriter.Snappy, orcwriter.Zlib, orcwriter.LZ4}
	var decoder decode.Decoder
	for seed := range 60 {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		all := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 5, true), 1+rng.IntN(3000))
		stride := []int{7, 100, 1000}[seed%3]
		data := orctest.Write(t, orcwriter.Options{Compression: codecs[seed%len(codecs)], BlockSize: 1024, RowGroupRows: stride}, all)
		file := must(decode.Open("f", bytes.NewReader(data), int64(len(data))))
		stripe := must(file.Stripe(0))

		selection := decode.Selection{Fields: rng.Perm(5)[:1+rng.IntN(5)], Groups: []int{}}
		for g := range file.Layout.Groups(int64(all.Len)) {
			if rng.IntN(3) > 0 {
				selection.Groups = append(selection.Groups, g)
			}
		}
		if seed%4 > 0 {
			selection.Indexes = must(file.RowIndexes(stripe, selection.Fields))
		}
		plan := must(decode.NewPlan(stripe, selection))
		if err := plan.SeekError(); err != nil && selection.Indexes != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		decoder.Window, decoder.BatchBytes = 1+rng.IntN(2000), rng.IntN(3)*rng.IntN(2000)
		decoder.Reset(plan, fetch(rng, data, plan))
		checkRows(t, rng, &decoder, plan, all, selection, stride)
	}
}

func checkRows(t *testing.T, rng *rand.Rand, d *decode.Decoder, plan *decode.Plan, all *column.Batch, s decode.Selection, stride int) {
	chosen := &column.Batch{Schema: plan.Schema(), Len: all.Len}
	for _, field := range s.Fields {
		chosen.Columns = append(chosen.Columns, all.Columns[field])
	}
	var left []int
	for _, g := range s.Groups {
		for row := g * stride; row < min(all.Len, (g+1)*stride); row++ {
			left = append(left, row)
		}
	}
	if plan.Rows() != int64(len(left)) {
		t.Fatalf("the plan has %d rows, want %d", plan.Rows(), len(left))
	}
	batch := column.NewBatch(plan.Schema())
	for len(left) > 0 {
		if rng.IntN(5) == 0 {
			n := min(len(left), rng.IntN(200))
			if err := d.Skip(int64(n)); err != nil {
				t.Fatal(err)
			}
			left = left[n:]
			continue
		}
		if err := d.Next(batch, 1+rng.IntN(500)); err != nil {
			t.Fatal(err)
		}
		if d.Row() != int64(left[0]) || left[batch.Len-1] != left[0]+batch.Len-1 {
			t.Fatalf("got %d rows from %d, want rows from %d up to a gap", batch.Len, d.Row(), left[0])
		}
		columntest.EqualRows(t, columntest.Rows(batch), columntest.Rows(chosen.Slice(left[0], left[0]+batch.Len)))
		left = left[batch.Len:]
	}
	if err := d.Next(batch, 1); !errors.Is(err, io.EOF) {
		t.Fatalf("after the last row: %v", err)
	}
}

func TestOneRowGroupNeedsLittleOfItsStream(t *testing.T) {
	const groups, stride, blockSize = 50, 1000, 1024
	rng := rand.New(rand.NewPCG(1, 1))
	batch := column.NewBatch(columntest.Schema(t, "struct<n:bigint>"))
	for ; batch.Len < groups*stride; batch.Len++ {
		batch.Columns[0].AppendInt(rng.Int64())
	}
	data := orctest.Write(t, orcwriter.Options{BlockSize: blockSize, RowGroupRows: stride}, batch)
	file := must(decode.Open("f", bytes.NewReader(data), int64(len(data))))
	stripe, fields := must(file.Stripe(0)), []int{0}
	selection := decode.Selection{Fields: fields, Groups: []int{20}, Indexes: must(file.RowIndexes(stripe, fields))}
	ranges := must(decode.NewPlan(stripe, selection)).Ranges()
	if most := stripe.Info.DataLength/groups + 2*blockSize; len(ranges) != 1 || ranges[0].Length > most {
		t.Errorf("ranges are %v, want one of at most %d bytes", ranges, most)
	}
}

func TestLongValuesEndABatchEarly(t *testing.T) {
	const short, long, budget = 3000, 40, 50_000
	all := column.NewBatch(columntest.Schema(t, "struct<note:binary>"))
	for all.Len = 0; all.Len < short+long; all.Len++ {
		switch {
		case all.Len%3 == 0:
			all.Columns[0].AppendNulls(1)
		case all.Len < short:
			all.Columns[0].AppendBytes([]byte("a"))
		default:
			all.Columns[0].AppendBytes([]byte(strings.Repeat("b", 20_000)))
		}
	}
	data := orctest.Write(t, orcwriter.Options{}, all)
	file := must(decode.Open("f", bytes.NewReader(data), int64(len(data))))
	decoder, batch := decode.Decoder{BatchBytes: budget}, column.NewBatch(all.Schema)
	decoder.Reset(must(decode.NewPlan(must(file.Stripe(0)), decode.Selection{Fields: []int{0}})), file.Source)
	var rows []string
	batches := 0
	for ; decoder.Next(batch, all.Len) == nil; batches++ {
		if size := len(batch.Columns[0].Strings.Data); size > budget {
			t.Fatalf("a batch has %d bytes", size)
		}
		rows = append(rows, columntest.Rows(batch)...)
	}
	columntest.EqualRows(t, rows, columntest.Rows(all))
	if batches > long {
		t.Errorf("%d batches: short values should share one", batches)
	}
}
