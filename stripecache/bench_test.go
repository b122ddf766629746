package stripecache

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/harness/synthindex"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	key       = predicate.Column(synthindex.Key)
	filtered  = predicate.Column(synthindex.Filtered)
	plain     = predicate.Column(synthindex.Plain)
	partition = predicate.Column(synthindex.Partition)
)

func synthetic(t testing.TB, options synthindex.Options) storage.Store {
	t.Helper()
	store, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	if err == nil {
		err = synthindex.Build(t.Context(), store, options)
	}
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func open(t testing.TB, store storage.Store, options Options) *Cache {
	t.Helper()
	c, err := Open(t.Context(), store, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func splitsFor(t testing.TB, c *Cache, where predicate.Expr) []Split {
	t.Helper()
	result, err := c.Prune(t.Context(), where)
	if err != nil {
		t.Fatalf("%s: %v", where, err)
	}
	return result.Splits
}

// eachSize runs a benchmark on warm indexes of growing size; -short keeps to the smallest.
func eachSize(b *testing.B, options synthindex.Options, run func(b *testing.B, c *Cache, stripes int)) {
	for _, options.Stripes = range []int{10_000, 100_000, 1_000_000} {
		if testing.Short() && options.Stripes > 10_000 {
			return
		}
		b.Run(fmt.Sprintf("stripes=%d", options.Stripes), func(b *testing.B) {
			c := open(b, synthetic(b, options), Options{CacheBytes: 1 << 30})
			if err := c.Warm(b.Context()); err != nil {
				b.Fatal(err)
			}
			run(b, c, options.Stripes)
		})
	}
}

// median times prunes, each of which must give from least to most splits.
func median(b *testing.B, c *Cache, least, most int, where func(*rand.Rand) predicate.Expr) time.Duration {
	var times []time.Duration
	rng := rand.New(rand.NewPCG(3, 4))
	for b.Loop() {
		condition := where(rng)
		start := time.Now()
		result, err := c.Prune(b.Context(), condition)
		times = append(times, time.Since(start))
		if err != nil {
			b.Fatal(err)
		}
		if n := len(result.Splits); n < least || n > most {
			b.Fatalf("got %d splits, want from %d to %d", n, least, most)
		}
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2])/1e3, "median-µs")
	return times[len(times)/2]
}

func BenchmarkKey(b *testing.B) {
	eachSize(b, synthindex.Options{NoFilters: true}, func(b *testing.B, c *Cache, stripes int) {
		median(b, c, 1, 1, func(rng *rand.Rand) predicate.Expr { return key.Eq(synthindex.KeyIn(rng.IntN(stripes))) })
		b.ReportMetric(float64(c.view().BoundsSize(0))/float64(stripes), "bounds-B/stripe")
	})
}

func BenchmarkKeyInPartition(b *testing.B) {
	const partitions = 1000
	eachSize(b, synthindex.Options{Partitions: partitions, NoFilters: true}, func(b *testing.B, c *Cache, stripes int) {
		median(b, c, 1, 1, func(rng *rand.Rand) predicate.Expr {
			return predicate.And(key.Eq(synthindex.KeyIn(rng.IntN(stripes/partitions))), partition.Eq(rng.IntN(partitions)))
		})
	})
}

func BenchmarkFilter(b *testing.B) {
	eachSize(b, synthindex.Options{}, func(b *testing.B, c *Cache, stripes int) {
		took := median(b, c, 1, stripes/10, func(rng *rand.Rand) predicate.Expr { return filtered.Eq(synthindex.ValueIn(rng.IntN(stripes))) })
		b.ReportMetric(float64(took)/float64(stripes), "ns/stripe")
	})
}

func BenchmarkBounds(b *testing.B) {
	eachSize(b, synthindex.Options{NoFilters: true}, func(b *testing.B, c *Cache, stripes int) {
		took := median(b, c, 0, stripes/100, func(rng *rand.Rand) predicate.Expr { return plain.Eq(rng.IntN(1_000_000)) })
		b.ReportMetric(float64(took)/float64(stripes), "ns/stripe")
	})
}

// BenchmarkKeyList asks for 100,000 keys, which lie in 1,000 stripes.
func BenchmarkKeyList(b *testing.B) {
	eachSize(b, synthindex.Options{NoFilters: true}, func(b *testing.B, c *Cache, stripes int) {
		var keys []any
		for i := range 100_000 {
			keys = append(keys, synthindex.KeyIn(i%1000*(stripes/1000))+int64(i/1000))
		}
		where := key.In(keys...)
		median(b, c, 1000, 1000, func(*rand.Rand) predicate.Expr { return where })
	})
}

// BenchmarkOpen opens a table from a local folder and prunes one key.
func BenchmarkOpen(b *testing.B) {
	eachSize(b, synthindex.Options{NoFilters: true}, func(b *testing.B, warm *Cache, stripes int) {
		for b.Loop() {
			c, err := Open(b.Context(), warm.handle().Store(), Options{})
			if err != nil {
				b.Fatal(err)
			}
			splitsFor(b, c, key.Eq(synthindex.KeyIn(0)))
			c.Close()
		}
		heap := func() float64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return float64(stats.HeapAlloc)
		}
		before := heap()
		open(b, warm.handle().Store(), Options{CacheBytes: 1})
		b.ReportMetric((heap()-before)/float64(stripes), "heads-B/stripe")
	})
}
