package edit_test

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var updatedTableRows = flag.Int64("rows", 10_000_000, "the rows of the table that BenchmarkScatteredUpdates updates")

// BenchmarkScatteredUpdates counts every byte that one commit of 1,000 updates writes, in each mode.
func BenchmarkScatteredUpdates(b *testing.B) {
	const updates = 1000
	f := tabletest.NewFixture(b)
	open := func(name string) storage.Store {
		store, err := storage.Open(b.Context(), filepath.Join(f.Dir, name), storage.Options{})
		f.Must(err)
		return store
	}
	dump, changes := generateWithSample(f, *updatedTableRows, updates)
	options := table.RewriteOptions{
		Mode: table.Append, Key: cdrgen.Key, Sort: cdrgen.BestOrder(), Bloom: cdrgen.BloomColumns(),
		RecordKey: []string{"session_id", "seq_no"}, Precombine: "event_time",
	}
	options.Input.Stdin = dump
	loaded, err := table.Rewrite(b.Context(), open("loaded"), []string{"-"}, options)
	f.Must(err)
	sources := []string{f.Write("changes.csv", changes.String())}
	cost := func(mode table.WriteMode) storage.Counts {
		defer os.RemoveAll(filepath.Join(f.Dir, string(mode)))
		store := open(string(mode))
		f.On(open("loaded")).CopyTo(store)
		setWriteMode(f.On(store), mode)
		counter := storage.NewCounter(store)
		report, err := table.Rewrite(b.Context(), counter, sources, table.RewriteOptions{Mode: table.Append})
		if f.Must(err); report.Replaced != updates || report.TableRows != loaded.TableRows {
			b.Fatalf("got %+v", report)
		}
		b.ReportMetric(float64(counter.Counts().BytesWritten), string(mode)+"-B-written")
		b.ReportMetric(float64(counter.Counts().BytesRead), string(mode)+"-B-read")
		b.ReportMetric(report.Elapsed.Seconds(), string(mode)+"-s")
		return counter.Counts()
	}
	for b.Loop() {
		share := 100 * float64(cost(table.MergeMode).BytesWritten) / float64(cost(table.CopyMode).BytesWritten)
		b.ReportMetric(share, "%-of-copy")
	}
}

// generateWithSample returns a dump of CDRs, and another that has some random ones once the first is read.
// A later row wins a tie, so loading those updates them.
func generateWithSample(f tabletest.Fixture, rows int64, sampled int) (io.Reader, *bytes.Buffer) {
	rng, chosen := rand.New(rand.NewPCG(1, 1)), map[int64]bool{0: true}
	for len(chosen) <= sampled {
		chosen[1+rng.Int64N(rows)] = true
	}
	generated, generator := io.Pipe()
	go func() {
		generator.CloseWithError(cdrgen.Write(f.Context(), generator, cdrgen.Options{Rows: rows, Seed: 1}))
	}()
	dump, sampler := io.Pipe()
	sample := new(bytes.Buffer)
	go func() {
		lines := bufio.NewScanner(io.TeeReader(generated, sampler))
		for number := int64(0); lines.Scan(); number++ {
			if chosen[number] {
				sample.WriteString(lines.Text() + "\n")
			}
		}
		sampler.CloseWithError(lines.Err())
	}()
	return dump, sample
}
