package server

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const clients = 64

// BenchmarkClients keeps 64 clients looking up keys over loopback, for as long as
// -benchtime says, and checks each answer. They share the cores with the server.
func BenchmarkClients(b *testing.B) {
	store, keys := generatedTable(b)
	for _, route := range []struct{ name, line, want string }{{"prune", pruneRoute, `"offset"`}, {"query", queryRoute, `"msisdn":`}} {
		b.Run(route.name, func(b *testing.B) {
			c := start(b, store, Options{AllowQuery: true})
			drive(b, func() error {
				status, body, err := c.send(fmt.Sprintf(`%s{"where": "msisdn = %s"}`, route.line, keys[rand.IntN(len(keys))]))
				if err != nil || status != 200 || !strings.Contains(body, route.want) {
					return fmt.Errorf("got %d %.200q (%w)", status, body, err)
				}
				return nil
			})
		})
	}
}

func generatedTable(b *testing.B) (storage.Store, []string) {
	store, err := storage.Open(b.Context(), b.TempDir(), storage.Options{})
	must(b, err)
	dump, writer := io.Pipe()
	go func() {
		writer.CloseWithError(cdrgen.Write(b.Context(), writer, cdrgen.Options{Rows: 500_000, Seed: 1}))
	}()
	_, err = table.Rewrite(b.Context(), store, []string{"-"}, table.RewriteOptions{
		Input: table.InputOptions{Stdin: dump}, Key: cdrgen.Key, StripeSize: 1 << 20,
	})
	must(b, err)
	t, err := table.Open(b.Context(), store, table.Options{})
	must(b, err)
	defer t.Close()
	result, err := t.Scan(b.Context(), table.Query{Select: []string{cdrgen.Key}})
	must(b, err)
	var keys []string
	for batch, err := range result.Batches() {
		must(b, err)
		for row := 0; row < batch.Len; row += 100 {
			keys = append(keys, string(batch.Columns[0].Format(nil, row)))
		}
	}
	return store, keys
}

// drive reports the rate, the 99th percentile, and the live heap after the first
// and the last of the pauses that it makes every few seconds.
func drive(b *testing.B, request func() error) {
	const step, pauseEvery = 50 * time.Microsecond, 5 * time.Second
	latencies := make([]atomic.Int32, 5*time.Second/step)
	turns := make(chan struct{})
	var running sync.WaitGroup
	defer close(turns)
	for range clients {
		go func() {
			for range turns {
				begun := time.Now()
				if err := request(); err != nil {
					b.Error(err)
				}
				latencies[min(int(time.Since(begun)/step), len(latencies)-1)].Add(1)
				running.Done()
			}
		}()
	}
	var heaps []float64
	measure := func() {
		running.Wait()
		runtime.GC()
		runtime.GC() // the second empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		heaps = append(heaps, float64(stats.HeapAlloc)/(1<<20))
	}
	for paused := time.Now(); b.Loop(); {
		running.Add(1)
		if turns <- struct{}{}; time.Since(paused) > pauseEvery {
			measure()
			paused = time.Now()
		}
	}
	measure()
	slowest := len(latencies)
	for slower := 0; slower <= b.N/100; slower += int(latencies[slowest].Load()) {
		slowest--
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
	b.ReportMetric(float64(slowest+1)*step.Seconds()*1000, "p99-ms")
	b.ReportMetric(heaps[0], "first-heap-MiB")
	b.ReportMetric(heaps[len(heaps)-1], "last-heap-MiB")
}
