package orcwriter_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// records returns rows in the order of a sorted table: a key, a session within
// it, and noise.
func records(t testing.TB, rows int) *column.Batch {
	rng := newRand(5)
	var key, session uint64
	return build(t, "struct<key:bigint,token:string,size:bigint,ratio:double>", rows, func(c []*column.Vector, row int) {
		if row == 0 || rng.IntN(12) == 0 {
			if session = rng.Uint64(); session%5 == 0 {
				key += 2 + session>>50&^1
			}
		}
		c[0].AppendInt(int64(key))
		c[1].AppendBytes(fmt.Appendf(nil, "%016x", session))
		c[2].AppendInt(rng.Int64N(1 << 20))
		c[3].AppendFloat(rng.Float64())
	})
}

func TestFilterSizes(t *testing.T) {
	batch := build(t, "struct<c:bigint>", 20_000, func(c []*column.Vector, row int) {
		c[0].AppendInt(int64(row % []int{12, 1000}[row/10_000]))
	})
	for sizing, want := range map[orcwriter.BloomSizing][]int{
		orcwriter.SizePerGroup:  {16, 1200},
		orcwriter.SizePerStripe: {1200, 1200},
		orcwriter.SizeStock:     {11984, 11984},
	} {
		var got []int
		for _, filter := range filtersOf(t, write(t, orcwriter.Options{Bloom: []string{"c"}, BloomSizing: sizing}, batch)) {
			got = append(got, len(filter.Bits))
		}
		if !slices.Equal(got, want) {
			t.Errorf("sizing by %s: filters of %v bytes, want %v", sizing, got, want)
		}
	}
}

func TestFiltersAreCheapAndKeepTheirRate(t *testing.T) {
	const probes = 20_000
	batch := records(t, 100_000)
	bare := len(write(t, orcwriter.Options{}, batch))
	for _, fpp := range []float64{0.05, 0.01, 0.001} {
		data := write(t, orcwriter.Options{Bloom: []string{"key"}, FPP: fpp}, batch)
		filters, passed := filtersOf(t, data), 0
		for _, filter := range filters {
			for n := range int64(probes) {
				if filter.MayContain(bloom.HashInt(2*n + 1)) { // keys are even
					passed++
				}
			}
		}
		rate, cost := float64(passed)/float64(probes*len(filters)), float64(len(data)-bare)/float64(bare)
		t.Logf("fpp %v: measured %.4f, for %.2f%% more bytes", fpp, rate, 100*cost)
		if rate > 2*fpp || cost > 0.01 {
			t.Fail()
		}
	}
}

func TestStripesComeOutNearTheirSize(t *testing.T) {
	batch := records(t, 150_000)
	for _, size := range []int64{20 << 10, 100 << 10, 500 << 10} {
		for _, batchRows := range []int{300, batch.Len} {
			stripes := open(t, write(t, orcwriter.Options{StripeSize: size}, cut(newRand(1), batch, batchRows)...)).Footer.Stripes
			if len(stripes) < 3 {
				t.Fatalf("only %d stripes of %d bytes", len(stripes), size)
			}
			for _, stripe := range stripes[:len(stripes)-1] {
				if got := stripe.Length(); got < size*7/10 || got > size*13/10 {
					t.Errorf("batches of up to %d rows: a stripe of %d bytes, want about %d", batchRows, got, size)
				}
			}
		}
	}
}

func TestBatchSizesChangeNoByte(t *testing.T) {
	batch, options := records(t, 35_000), orcwriter.Options{ManualStripes: true, Bloom: []string{"token"}}
	if !bytes.Equal(write(t, options, batch), write(t, options, cut(newRand(1), batch, 7000)...)) {
		t.Error("the same rows in other batches gave another file")
	}
}

// A lookup reads each dictionary whole, so one that would save bytes must still
// give way when it is large.
func TestLargeDictionariesAreAbandoned(t *testing.T) {
	for distinct, want := range map[int]meta.EncodingKind{1000: meta.DictionaryV2, 20_000: meta.DirectV2} {
		rng := newRand(6)
		batch := build(t, "struct<c:string>", 60_000, func(c []*column.Vector, _ int) {
			value := newRand(rng.IntN(distinct))
			c[0].AppendBytes(fmt.Appendf(nil, "%x%x%x%x", value.Uint64(), value.Uint64(), value.Uint64(), value.Uint64()))
		})
		stripe := stripesOf(t, open(t, write(t, orcwriter.Options{}, batch)))[0]
		if got := stripe.Footer.Encodings[1].Kind; got != want {
			t.Errorf("%d distinct values are encoded as %v, want %v", distinct, got, want)
		}
	}
}

// ORC has no dictionary for numbers, so matches must do its work.
func TestRecurringNumbersTakeFewBits(t *testing.T) {
	batch := columntest.Recurring(t, 70_000)
	stripe := stripesOf(t, open(t, write(t, orcwriter.Options{}, batch)))[0]
	bits := map[string]float64{}
	for _, stream := range stripe.Footer.Streams {
		if stream.Kind == meta.StreamData {
			bits[batch.Schema.Fields[stream.Column-1].Name] = float64(8*stream.Length) / float64(batch.Len)
		}
	}
	for name, most := range map[string]float64{"hour": 21, "port": 11, "price": 20, "fee": 15} {
		if bits[name] == 0 || bits[name] > most {
			t.Errorf("%s takes %.1f bits a value, want at most %v", name, bits[name], most)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	batch := records(b, 1_000_000)
	for _, effort := range []orcwriter.Effort{orcwriter.EffortFast, orcwriter.EffortDefault, orcwriter.EffortMax} {
		b.Run(string(effort), func(b *testing.B) {
			size := 0
			for b.Loop() {
				size = len(write(b, orcwriter.Options{Effort: effort}, batch))
			}
			b.ReportMetric(float64(size)/float64(batch.Len), "bytes/row")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len*len(batch.Columns)), "ns/value")
		})
	}
}
