//go:build interop

package orcreader_test

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/table"
)

var scanRows = flag.Int64("scan-rows", 5_000_000, "rows in the table that BenchmarkFullScan reads")

func generatedTable(b *testing.B) []string {
	dump, err := os.Create(filepath.Join(b.TempDir(), "cdr.csv"))
	if err != nil {
		b.Fatal(err)
	}
	defer dump.Close()
	if err := cdrgen.Write(b.Context(), dump, cdrgen.Options{Rows: *scanRows, Seed: 1}); err != nil {
		b.Fatal(err)
	}
	return rewritten(b, dump.Name(), table.RewriteOptions{Key: cdrgen.Key, Sort: cdrgen.BestOrder(), Bloom: cdrgen.BloomColumns()})
}

// BenchmarkFullScan decodes every column of the generated table on one core, in
// turn with orc-scan. Both use batches of 1,024 rows. The time of orc-scan leaves
// out the start of its process.
func BenchmarkFullScan(b *testing.B) {
	files := generatedTable(b)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var ours, theirs, starts []time.Duration
	for b.Loop() {
		ours = append(ours, timed(func() { scanAll(b, files) }))
		theirs = append(theirs, timed(func() { output(b, peerCommand(b, "orc-scan", files...)) }))
		starts = append(starts, timed(func() { _ = peerCommand(b, "orc-scan", "--help").Run() }))
	}
	our, their := median(ours), median(theirs)-median(starts)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(our, "orcsmith-s")
	b.ReportMetric(their, "orc-scan-s")
	b.ReportMetric(their/our, "speedup")
}

func scanAll(b *testing.B, files []string) {
	var rows int64
	for _, file := range files {
		for batch, err := range open(b, file).Scan(orcreader.Selection{}) {
			if err != nil {
				b.Fatal(err)
			}
			rows += int64(batch.Len)
		}
	}
	if rows != *scanRows {
		b.Fatalf("read %d rows of %d", rows, *scanRows)
	}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
