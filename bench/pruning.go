package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/internal/harness/synthindex"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
)

// The metrics of pruning.
const (
	openSeconds   = "open_seconds"
	keySeconds    = "key_seconds"
	filterSeconds = "filter_seconds"
	keyMemory     = "key_memory_bytes"
	filterMemory  = "filter_memory_bytes"
)

const (
	syntheticIndex = "synthetic index"
	keyPrunes      = 2000
	filterPrunes   = 30
)

func (s *session) measurePruning(ctx context.Context) error {
	stores := make([]storage.Store, len(s.Stripes))
	measured := make([]*measurement, len(s.Stripes))
	for i, stripes := range s.Stripes {
		var err error
		if stores[i], err = s.syntheticIndex(ctx, stripes); err != nil {
			return err
		}
		measured[i] = newMeasurement(pruningSuite, syntheticIndex, strconv.Itoa(stripes), ourLabel)
	}
	if s.Prepare {
		return nil
	}
	for round := range s.Runs {
		s.logf("round %d of pruning", round+1)
		for i, stripes := range s.Stripes {
			values, err := pruneIndex(ctx, stores[i], stripes)
			if err != nil {
				return err
			}
			measured[i].record(values)
			if err := s.keep(measured[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// syntheticIndex builds the index of a table of so many stripes, unless it is there.
func (s *session) syntheticIndex(ctx context.Context, stripes int) (storage.Store, error) {
	dir := filepath.Join(s.buildDir(), "index-"+strconv.Itoa(stripes))
	store, err := storage.Open(ctx, dir, storage.Options{})
	if _, missing := os.Stat(dir + checkedSuffix); err != nil || missing == nil {
		return store, err
	}
	s.logf("making %s", dir)
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := synthindex.Build(ctx, store, synthindex.Options{Stripes: stripes}); err != nil {
		return nil, err
	}
	return store, os.WriteFile(dir+checkedSuffix, nil, 0o666)
}

// pruneIndex opens an index, and prunes it by its key and then by its filters.
func pruneIndex(ctx context.Context, store storage.Store, stripes int) (values map[string]float64, err error) {
	before, start := liveHeap(), time.Now()
	cache, err := stripecache.Open(ctx, store, stripecache.Options{CacheBytes: 2*synthindex.FilterBytes*int64(stripes) + 64<<20})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cache.Close()) }()
	if err := cache.Warm(ctx, synthindex.Key); err != nil {
		return nil, err
	}
	values = map[string]float64{openSeconds: time.Since(start).Seconds()}
	if values[keySeconds], err = timePrunes(ctx, cache, stripes, keyPrunes, nil); err != nil {
		return nil, err
	}
	values[keyMemory] = liveHeap() - before
	if err := cache.Warm(ctx, synthindex.Filtered); err != nil {
		return nil, err
	}
	values[filterSeconds], err = timePrunes(ctx, cache, stripes, filterPrunes, synthindex.ValueIn)
	values[filterMemory] = liveHeap() - before
	return values, err
}

// timePrunes returns the median time to prune for random stripes: by their key, or
// by a value in their filter if one is given. Each answer must hold its stripe, and few others.
func timePrunes(ctx context.Context, cache *stripecache.Cache, stripes, prunes int, filtered func(stripe int) int64) (float64, error) {
	rng := rand.New(rand.NewPCG(1, uint64(stripes)))
	var times []float64
	for range prunes {
		stripe := rng.IntN(stripes)
		where, most := predicate.Column(synthindex.Key).Eq(synthindex.KeyIn(stripe)), 1
		if filtered != nil {
			where, most = predicate.Column(synthindex.Filtered).Eq(filtered(stripe)), 10+stripes/100
		}
		start := time.Now()
		result, err := cache.Prune(ctx, where)
		times = append(times, time.Since(start).Seconds())
		if err != nil {
			return 0, err
		}
		byKey, err := cache.Prune(ctx, predicate.Column(synthindex.Key).Eq(synthindex.KeyIn(stripe)))
		if err != nil {
			return 0, err
		}
		found := len(byKey.Splits) == 1 && slices.ContainsFunc(result.Splits, func(s stripecache.Split) bool {
			return s.Path == byKey.Splits[0].Path && s.Offset == byKey.Splits[0].Offset
		})
		if !found || len(result.Splits) > most {
			return 0, fmt.Errorf("%w: %s gave %d splits; want stripe %d among at most %d", errWrongAnswer, where, len(result.Splits), stripe, most)
		}
	}
	return median(times), nil
}

func liveHeap() float64 {
	// The second collection frees what pools held.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
