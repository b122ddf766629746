package cdctest

import (
	"bytes"
	"flag"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var benchKeys = flag.Int("keys", 20_000, "the size of the benchmarks' source table")

func BenchmarkFirstLoad(b *testing.B) {
	for name, envelope := range map[string]bool{"plain": false, "envelope": true} {
		h := New(1, Options{Keys: *benchKeys, Changes: *benchKeys, Envelope: envelope})
		lines, options := Lines(h.Events), h.Appending("merge")
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(lines)))
			for b.Loop() {
				options.Input.Stdin = bytes.NewReader(lines)
				_, err := table.Rewrite(b.Context(), storage.NewMemory(), []string{"-"}, options)
				tabletest.Check(b, err)
			}
			b.ReportMetric(float64(len(h.Events)*b.N)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

// BenchmarkSmallCommit applies 100 scattered events to a large table.
func BenchmarkSmallCommit(b *testing.B) {
	const size = 100
	h := New(1, Options{Keys: *benchKeys, Changes: *benchKeys})
	loaded, next := h.Events[:len(h.Events)-size], h.Events[len(h.Events)-size:]
	for _, mode := range modes {
		f := tabletest.NewFixture(b)
		_, err := Commit(b.Context(), f.Store, h.Appending(mode), loaded)
		f.Must(err)
		b.Run(string(mode), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				store := f.Clone().Store
				b.StartTimer()
				_, err := Commit(b.Context(), store, h.Appending(mode), next)
				tabletest.Check(b, err)
			}
		})
	}
}
