package stripecache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/harness/synthindex"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// mediumIndex has three segments, each with several pages of filters.
var mediumIndex = synthindex.Options{Stripes: 6000, SegmentStripes: 2000}

func indexReads(store *faultstore.Store) (reads int) {
	for _, op := range store.Ops() {
		if segment.IsObject(op.Name) {
			reads++
		}
	}
	return reads
}

func sameStripe(a, b Split) bool { return a.Path == b.Path && a.Stripe == b.Stripe }

// wantAnswersOf compares a cache's answers on filters with those of a reference.
func wantAnswersOf(t *testing.T, reference, c *Cache) {
	t.Helper()
	for stripe := 0; stripe < mediumIndex.Stripes; stripe += 700 {
		where := filtered.Eq(synthindex.ValueIn(stripe))
		got, want := splitsFor(t, c, where), splitsFor(t, reference, where)
		holder := splitsFor(t, reference, key.Eq(synthindex.KeyIn(stripe)))[0]
		if !slices.EqualFunc(got, want, sameStripe) || !slices.ContainsFunc(got, func(s Split) bool { return sameStripe(s, holder) }) || len(got) > 30 {
			t.Fatalf("%s: got %d stripes, want the %d that include stripe %d", where, len(got), len(want), stripe)
		}
	}
}

func TestTiers(t *testing.T) {
	store := synthetic(t, mediumIndex)
	reference := open(t, store, Options{})
	recorded := func(options Options) (*Cache, *faultstore.Store) {
		recorder := faultstore.At(store, 0, faultstore.None)
		return open(t, recorder, options), recorder
	}
	t.Run("a key loads no filter", func(t *testing.T) {
		c, recorder := recorded(Options{})
		if got := splitsFor(t, c, key.Eq(synthindex.KeyIn(4321))); len(got) != 1 || indexReads(recorder) != 3 {
			t.Errorf("got %d stripes with %v", len(got), recorder.Ops())
		}
	})
	t.Run("a warm cache sends no request", func(t *testing.T) {
		c, recorder := recorded(Options{})
		if err := c.Warm(t.Context(), synthindex.Filtered); err != nil {
			t.Fatal(err)
		}
		before := len(recorder.Ops())
		wantAnswersOf(t, reference, c)
		if more := recorder.Ops()[before:]; len(more) > 0 {
			t.Errorf("got %v", more)
		}
	})
	t.Run("a tenth of the index", func(t *testing.T) {
		c, recorder := recorded(Options{CacheBytes: int64(mediumIndex.Stripes) * synthindex.FilterBytes / 10})
		wantAnswersOf(t, reference, c)
		before := indexReads(recorder)
		wantAnswersOf(t, reference, c)
		if indexReads(recorder) == before {
			t.Error("the cache holds more than its budget")
		}
	})
	t.Run("concurrent misses load once", func(t *testing.T) {
		counter := storage.NewCounter(store)
		c := open(t, counter, Options{})
		var group sync.WaitGroup
		for i := range 16 {
			group.Go(func() {
				if _, err := c.Prune(t.Context(), filtered.Eq(synthindex.ValueIn(i))); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		// Two callers that share a segment's pages may both read the one between theirs.
		if read, size := counter.Counts().BytesRead, c.view().Snapshot.Index.Size(); read > size*5/4 {
			t.Errorf("read %d bytes of an index of %d", read, size)
		}
	})
	t.Run("a failed load is not remembered", func(t *testing.T) {
		failing := false
		c := open(t, faultstore.New(store, func(faultstore.Op) faultstore.Mode {
			if failing {
				return faultstore.Fail
			}
			return faultstore.None
		}), Options{Warn: func(message string) { t.Error(message) }})
		failing = true
		if _, err := c.Prune(t.Context(), filtered.Eq(1)); !errors.Is(err, faultstore.ErrInjected) {
			t.Errorf("got %v", err)
		}
		failing = false
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := c.Prune(cancelled, filtered.Eq(1)); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantAnswersOf(t, reference, c)
	})
	t.Run("the disk serves a new process, and heals", func(t *testing.T) {
		options := Options{CacheDir: t.TempDir(), Warn: func(message string) { t.Error(message) }}
		reads := func() int {
			c, recorder := recorded(options)
			wantAnswersOf(t, reference, c)
			return indexReads(recorder)
		}
		cold, warm := reads(), reads()
		for i, path := range cachedFiles(t, options.CacheDir) {
			data, err := os.ReadFile(path)
			data[len(data)/2] ^= 1
			if err := errors.Join(err, os.WriteFile(path, data[:len(data)>>(i%2)], 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		if damaged, healed := reads(), reads(); cold == 0 || warm != 0 || damaged != cold || healed != 0 {
			t.Errorf("index reads: %d cold, %d warm, %d with damaged files, %d after that", cold, warm, damaged, healed)
		}
	})
	t.Run("the disk is bounded", func(t *testing.T) {
		options := Options{CacheDir: t.TempDir(), DiskBytes: 8 << 20}
		// Each copy of the table has objects of its own.
		for range 5 {
			if err := open(t, synthetic(t, mediumIndex), options).Warm(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		var size int64
		for _, path := range cachedFiles(t, options.CacheDir) {
			info, err := os.Stat(path)
			if err != nil {
				t.Fatal(err)
			}
			size += info.Size()
		}
		if size == 0 || size > options.DiskBytes {
			t.Errorf("the folder holds %d bytes", size)
		}
	})
}

func cachedFiles(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*", "*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing is cached: %v", err)
	}
	return paths
}

func TestKeysAndPartitionsAtScale(t *testing.T) {
	const stripes, partitions = 20_000, 10
	c := open(t, synthetic(t, synthindex.Options{Stripes: stripes, Partitions: partitions, NoFilters: true}), Options{})
	var keys []any
	for i := range 100_000 {
		keys = append(keys, synthindex.KeyIn(i%250*7)+int64(i/250))
	}
	for _, test := range []struct {
		where predicate.Expr
		want  int
	}{
		{key.Eq(synthindex.KeyIn(77)), partitions},
		{key.Eq(-1), 0},
		{partition.Eq(3), stripes / partitions},
		{predicate.And(key.Between(synthindex.KeyIn(10), synthindex.KeyIn(19)), partition.In(2, 9)), 20},
		{key.In(keys...), 250 * partitions},
	} {
		if got := splitsFor(t, c, test.where); len(got) != test.want {
			t.Errorf("%.80s: got %d stripes, want %d", test.where, len(got), test.want)
		}
	}
	if size := c.view().BoundsSize(0); size == 0 || size > 32*stripes {
		t.Errorf("the key's bounds take %d bytes for %d stripes", size, stripes)
	}
}

func TestWrongUse(t *testing.T) {
	if _, err := Open(t.Context(), storage.NewMemory(), Options{}); !errors.Is(err, ErrNoTable) {
		t.Errorf("an empty store gave %v", err)
	}
	store := synthetic(t, synthindex.Options{Stripes: 10})
	c := open(t, store, Options{})
	_, budget := Open(t.Context(), store, Options{CacheBytes: -1})
	_, column := c.Prune(t.Context(), predicate.Column("devise").Eq(1))
	for _, err := range []error{budget, column, c.Warm(t.Context(), "devise")} {
		if !errors.Is(err, fault.ErrUsage) {
			t.Errorf("got %v", err)
		}
	}
	c.Close()
	if got := splitsFor(t, c, filtered.Eq(synthindex.ValueIn(3))); len(got) != 1 {
		t.Errorf("a prune that outlives the cache gave %v", got)
	}
}
