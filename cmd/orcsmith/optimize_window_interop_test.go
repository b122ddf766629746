//go:build interop && linux

package main

import (
	"context"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// BenchmarkSwapWindow measures for how long each folder of BenchmarkOptimize's lake shows rows twice.
func BenchmarkSwapWindow(b *testing.B) {
	lake, empty := tabletest.NewFixture(b), tabletest.NewFixture(b)
	var err error
	lake.Store, err = storage.Open(b.Context(), landCDRs(b), storage.Options{})
	lake.Must(err)
	bucket := s3test.MinIO(b)
	for b.Loop() {
		for place, store := range map[string]storage.Store{"disk": onDisk(empty).Store, "minio": bucket.Store(b, snapshot.NewID())} {
			lake.CopyTo(store)
			timed := &timedMoves{Store: store, first: map[string]time.Time{}, last: map[string]time.Time{}}
			lake.On(timed).Optimize(table.OptimizeOptions{Key: cdrgen.Key})
			var windows []time.Duration
			for folder, first := range timed.first {
				windows = append(windows, timed.last[folder].Sub(first))
			}
			slices.Sort(windows)
			b.ReportMetric(windows[len(windows)/2].Seconds()*1000, place+"-median-ms")
			b.ReportMetric(slices.Max(windows).Seconds()*1000, place+"-longest-ms")
		}
	}
}

// timedMoves notes, by folder, when the first move began and the last one ended.
type timedMoves struct {
	storage.Store
	mu          sync.Mutex
	first, last map[string]time.Time
}

func (s *timedMoves) Move(ctx context.Context, from, to string) error {
	folder, began := path.Dir(snapshot.PathOf(from)), time.Now()
	err := s.Store.Move(ctx, from, to)
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, seen := s.first[folder]; !seen || began.Before(first) {
		s.first[folder] = began
	}
	s.last[folder] = time.Now()
	return err
}
