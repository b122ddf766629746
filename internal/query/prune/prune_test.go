package prune_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
)

// A stripe of one row has exact bounds, so the search must find just the matches.
func TestSearchIsExactOnExactBounds(t *testing.T) {
	rng, store := rand.New(rand.NewPCG(5, 2)), storage.NewMemory()
	rows := columntest.RandomBatch(rng, columntest.Schema(t, "struct<k:bigint,n:int,d:decimal(30,2),b:boolean>"), 300)
	tabletest.Append(t, store, layout.Definition{Key: "k", Compression: "none"}, rows, tabletest.Sizes{File: 37, Stripe: 1, Group: 1})
	truth, cache := tabletest.ReadTruth(t, store), tabletest.OpenCache(t, store, stripecache.Options{})
	for range 500 {
		where := truth.RandomCondition(rng, 3)
		want, _ := truth.Matching(t, where)
		if got := tabletest.Prune(t, cache, where); !slices.Equal(got, want) {
			t.Fatalf("%s: got %d stripes, want %d", where, len(got), len(want))
		}
	}
}

func TestValuesBesideRangesAndNulls(t *testing.T) {
	for _, def := range []layout.Definition{{Bloom: []string{"n"}}, {Lookups: []string{"n"}}} {
		store := storage.NewMemory()
		rows := columntest.Batch(t, "struct<n:bigint>", "0", "90", "5", "90", "0", "NULL", "0", "200")
		tabletest.Append(t, store, def, rows, tabletest.Sizes{File: 8, Stripe: 2, Group: 2})
		cache := tabletest.OpenCache(t, store, stripecache.Options{})
		for where, want := range map[string]string{
			"n = 5": "1", "n = 5 OR n IS NULL": "12", "n = 5 OR n > 100": "13", "n IN (5, 6) OR n > 100 OR n IS NULL": "123",
		} {
			got := ""
			for _, name := range tabletest.Prune(t, cache, tabletest.Parse(t, "%s", where)) {
				got += name[strings.IndexByte(name, '#')+1:]
			}
			if got != want {
				t.Errorf("%+v: %s: got stripes %s, want %s", def, where, got, want)
			}
		}
	}
}

// Each value meets only the filter of the stripe whose bounds hold it. Probing
// every filter with every value would pass them all.
func TestLongListOfKeysStaysSelective(t *testing.T) {
	const stripes, rows = 200, 100
	store := storage.NewMemory()
	keys := tabletest.Ints("k", stripes*rows, func(i int64) []int64 { return []int64{2 * i} })
	tabletest.Append(t, store, layout.Definition{Key: "k", Bloom: []string{"k"}}, keys, tabletest.Sizes{File: 20 * rows, Stripe: rows, Group: rows})
	list := []any{2 * 1234}
	for i := range stripes * 10 {
		list = append(list, 20*i+1)
	}
	for len(list) < 100_000 {
		list = append(list, 1_000_000+len(list))
	}
	got := tabletest.Prune(t, tabletest.OpenCache(t, store, stripecache.Options{}), predicate.Column("k").In(list...))
	if len(got) == 0 || len(got) > stripes/20 {
		t.Errorf("got %d of %d stripes, where one holds a key and 1%% may pass by chance", len(got), stripes)
	}
}

func TestRefreshReadsOnlyNewSegmentsAndBlocksNoReader(t *testing.T) {
	store := storage.NewMemory()
	add := func(key int64) {
		rows := tabletest.Ints("k", 1, func(int64) []int64 { return []int64{key} })
		tabletest.Append(t, store, layout.Definition{Key: "k"}, rows, tabletest.Sizes{File: 1, Stripe: 1, Group: 1})
	}
	add(1)
	add(2)
	var cache *stripecache.Cache
	all, reads := predicate.Column("k").Gt(0), 0
	cache = tabletest.OpenCache(t, faultstore.New(store, func(op faultstore.Op) faultstore.Mode {
		if cache != nil && segment.IsObject(op.Name) {
			// The refresh is waiting for this read.
			if result, err := cache.Prune(t.Context(), all); err != nil || result.Snapshot != 2 || len(result.Splits) != 2 {
				t.Errorf("during the refresh, got %+v, %v", result, err)
			}
			reads++
		}
		return faultstore.None
	}), stripecache.Options{})
	add(3)
	check(t, cache.Refresh(t.Context()))
	if got := tabletest.Prune(t, cache, all); len(got) != 3 || reads != 1 {
		t.Errorf("got %v after %d reads of the index", got, reads)
	}
}
