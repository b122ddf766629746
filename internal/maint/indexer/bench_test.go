package indexer_test

import (
	"iter"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

// randomID is SplitMix64, which gives each row a different id that looks random.
func randomID(row int64) int64 {
	z := uint64(row+1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return int64(z ^ z>>31)
}

func orders(rows int64) iter.Seq2[*column.Batch, error] {
	const batchRows, rowsPerCustomer = 50_000, 60
	return func(yield func(*column.Batch, error) bool) {
		for first := int64(0); first < rows; first += batchRows {
			var values [2]int64
			if !yield(tabletest.Ints("customer,id", batchRows, func(i int64) []int64 {
				values = [2]int64{(first + i) / rowsPerCustomer, randomID(first + i)}
				return values[:]
			}), nil) {
				return
			}
		}
	}
}

// lookupCosts are what a lookup index on the ids of a table of orders costs. The
// requests are those for index objects, and the most that any lookup sent.
type lookupCosts struct {
	bytesPerRow      float64
	build            time.Duration
	cold, warm, same int
	cache            *stripecache.Cache
}

func measureLookups(t testing.TB, rows int64) (c lookupCosts) {
	store, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	check(t, err)
	budget := table.Resources{Memory: 256 << 20}
	_, err = table.Write(t.Context(), store, orders(rows), table.RewriteOptions{Key: "customer", Sort: []string{"customer"}, Bloom: []string{}, Resources: budget})
	check(t, err)
	start := time.Now()
	tabletest.Index(t, store, table.IndexOptions{Lookups: []string{"id"}, ReplaceBloom: true, Resources: budget})
	c.build = time.Since(start)
	for _, run := range state(t, store).Lookups {
		c.bytesPerRow += float64(run.Size) / float64(rows)
	}
	for i := range int64(10) {
		recorder, seen := faultstore.At(store, 0, faultstore.None), 0
		c.cache = tabletest.OpenCache(t, recorder, stripecache.Options{})
		lookUp := func(row int64) (requests int) {
			if got := tabletest.Prune(t, c.cache, predicate.Column("id").Eq(randomID(row))); len(got) != 1 && row < rows || len(got) != 0 && row >= rows {
				t.Fatalf("row %d of %d is in %v", row, rows, got)
			}
			for _, op := range recorder.Ops()[seen:] {
				if seen++; segment.IsObject(op.Name) {
					requests++
				}
			}
			return requests
		}
		row := rows / 10 * i
		c.cold, c.same, c.warm = max(c.cold, lookUp(row)), max(c.same, lookUp(row)), max(c.warm, lookUp(row+1), lookUp(rows+i))
	}
	return c
}

func TestLookupCosts(t *testing.T) {
	if c := measureLookups(t, 200_000); c.bytesPerRow > 8 || c.cold > 3 || c.warm > 1 || c.same > 0 {
		t.Errorf("got %+v", c)
	}
}

// BenchmarkLookup indexes a unique, random 64-bit id in 50M rows, or 2M with
// -short, and times lookups of random rows.
func BenchmarkLookup(b *testing.B) {
	rows := int64(50_000_000)
	if testing.Short() {
		rows = 2_000_000
	}
	c, rng := measureLookups(b, rows), rand.New(rand.NewPCG(8, 8))
	for b.Loop() {
		if got := tabletest.Prune(b, c.cache, predicate.Column("id").Eq(randomID(rng.Int64N(rows)))); len(got) != 1 {
			b.Fatalf("got %v", got)
		}
	}
	b.ReportMetric(c.bytesPerRow, "B/row")
	b.ReportMetric(c.build.Seconds(), "build-s")
	b.ReportMetric(float64(c.cold), "cold-requests")
	b.ReportMetric(float64(c.warm), "warm-requests")
	b.ReportMetric(float64(c.same), "repeat-requests")
}
