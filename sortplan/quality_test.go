package sortplan_test

import (
	"io"
	"math"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
)

// planFor streams the batch through a sampler, as a rewrite would.
func planFor(t testing.TB, batch *column.Batch, options sortplan.Options) sortplan.Plan {
	t.Helper()
	key, err := sortplan.ChooseKey(batch, options)
	if err != nil {
		t.Fatal(err)
	}
	sampler := sortplan.NewSampler(batch.Schema, key, sortplan.DefaultSampleMemory)
	sampler.Add(batch)
	options.Key = key.Column
	plan, err := sortplan.New(t.Context(), sampler.Sample(), options)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// sizeInOrder writes all rows in an order, and returns the file's size.
func sizeInOrder(t testing.TB, batch *column.Batch, order, bloom []string) float64 {
	t.Helper()
	var by []sortkey.Column
	for _, name := range order {
		by = append(by, sortkey.Column{Vector: batch.Columns[batch.Schema.Index(name)]})
	}
	sorted := column.NewBatch(batch.Schema)
	sorted.AppendRows(batch, new(sortkey.Sorter).Sort(nil, batch.Len, by))
	writer, err := orcwriter.New(io.Discard, batch.Schema, orcwriter.Options{Bloom: bloom})
	if err == nil {
		err = writer.Write(sorted)
	}
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return float64(writer.Size())
}

// againstExhaustive returns the planned size over the least that the key and any
// two other columns give.
func againstExhaustive(t testing.TB, d dataset, rows int) float64 {
	batch, names := disguise(d.generate(t, rows))
	key := names[d.key]
	plan := planFor(t, batch, sortplan.Options{Key: key})
	least, best := math.Inf(1), []string(nil)
	for _, second := range batch.Schema.Names() {
		for _, third := range batch.Schema.Names() {
			if second == key || third == key || second == third {
				continue
			}
			order := []string{key, second, third}
			if size := sizeInOrder(t, batch, order, nil); size < least {
				least, best = size, order
			}
		}
	}
	ratio := sizeInOrder(t, batch, plan.Sort, nil) / least
	t.Logf("planned %v is %.4f of the best, %v", reveal(plan.Sort, names), ratio, reveal(best, names))
	if ratio > 1.02 {
		t.Error("the planned order is over 2% larger")
	}
	return ratio
}

func reveal(order []string, names map[string]string) []string {
	revealed := slices.Clone(order)
	for name, alias := range names {
		if at := slices.Index(order, alias); at >= 0 {
			revealed[at] = name
		}
	}
	return revealed
}

// againstWritten returns the predicted size over the real one.
func againstWritten(t testing.TB, d dataset, rows int) float64 {
	batch, names := disguise(d.generate(t, rows))
	plan := planFor(t, batch, sortplan.Options{Key: names[d.key], Explain: true})
	planned := float64(plan.PredictedBytes) / sizeInOrder(t, batch, plan.Sort, plan.Bloom)
	arrival := float64(plan.ArrivalBytes) / sizeInOrder(t, batch, nil, nil)
	t.Logf("from %d rows, predicted %.3f of the size in the order %v and %.3f of that in arrival order",
		plan.SampleRows, planned, reveal(plan.Sort, names), arrival)
	if math.Abs(planned-1) > 0.15 {
		t.Error("the prediction is out by over 15%")
	}
	return planned
}

func TestOrderIsCloseToExhaustiveSearch(t *testing.T) {
	for _, d := range unrelated {
		t.Run(d.name, func(t *testing.T) { againstExhaustive(t, d, 3000) })
	}
}

func TestPredictedSize(t *testing.T) {
	for _, d := range unrelated {
		t.Run(d.name, func(t *testing.T) { againstWritten(t, d, 80_000) })
	}
}

// BenchmarkQuality repeats the two tests above at sizes where the sample is a small
// part of the input. Run it once, with -benchtime 1x.
func BenchmarkQuality(b *testing.B) {
	for _, d := range unrelated {
		b.Run("order/"+d.name, func(b *testing.B) { b.ReportMetric(againstExhaustive(b, d, 200_000), "of-best") })
	}
	for _, d := range append(unrelated, dataset{"cdr", cdrgen.Key, dataCDRs}) {
		b.Run("size/"+d.name, func(b *testing.B) { b.ReportMetric(againstWritten(b, d, 2_000_000), "of-written") })
	}
}

// BenchmarkPlan measures all that planning adds to a rewrite of 5M generated rows.
// It feeds the same million five times, under other keys.
func BenchmarkPlan(b *testing.B) {
	batch := dataCDRs(b, 1_000_000)
	keys := batch.Columns[batch.Schema.Index(cdrgen.Key)].Ints
	options := sortplan.Options{Key: cdrgen.Key}
	for b.Loop() {
		key, err := sortplan.ChooseKey(batch, options)
		if err != nil {
			b.Fatal(err)
		}
		sampler := sortplan.NewSampler(batch.Schema, key, sortplan.DefaultSampleMemory)
		for range 5 {
			sampler.Add(batch)
			for i := range keys {
				keys[i] += 1e9
			}
		}
		if _, err := sortplan.New(b.Context(), sampler.Sample(), options); err != nil {
			b.Fatal(err)
		}
	}
}
