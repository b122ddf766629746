package main

import (
	"context"
	"flag"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/spool"
	"github.com/orcsmith/orcsmith/storage"
)

var eventRate = flag.Int("event-rate", 10_000, "the events a second in BenchmarkSpoolToQueryable")

// Each round appends the events of 10 ms. An event's latency ends when a query has returned it.
func BenchmarkSpoolToQueryable(b *testing.B) {
	const round = 10 * time.Millisecond
	p := newEventPath(b)
	p.openSpool(spool.Options{})
	p.startCollect()
	p.start(cliProcess(b, p.forwardArgs()...))
	p.start(cliProcess(b, p.streamArgs("--commit-every", "1s")...))
	store, err := storage.Open(b.Context(), p.table, storage.Options{})
	p.must(err)
	watcher := &arrivals{store: store}
	defer watcher.close()
	await := func(ctx context.Context, events int64) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		return watcher.await(ctx, func() bool { return int64(len(watcher.delays)) >= events })
	}
	// The first event shows that all three have started.
	p.appendEvents(1)
	p.must(await(b.Context(), 1))

	var watching errgroup.Group
	loading, endLoad := context.WithCancel(b.Context())
	watching.Go(func() error { return watcher.await(b.Context(), func() bool { return loading.Err() != nil }) })
	for next := time.Now(); b.Loop(); next = next.Add(round) {
		time.Sleep(time.Until(next))
		p.appendEvents(max(1, *eventRate/int(time.Second/round)))
	}
	endLoad()
	p.must(watching.Wait())
	p.must(await(b.Context(), p.appended))

	delays := slices.Sorted(slices.Values(watcher.delays[1:]))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(delays))/b.Elapsed().Seconds(), "events/s")
	for name, percent := range map[string]int{"p50-s": 50, "p99-s": 99, "max-s": 100} {
		b.ReportMetric(percentile(delays, percent).Seconds(), name)
	}
}
