//go:build interop && linux

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

var (
	optimizeRows = flag.Int64("optimize-rows", 10_000_000, "the CDRs in BenchmarkOptimize's lake")
	optimizeLake = flag.String("optimize-lake", "", "keep BenchmarkOptimize's lake in this folder, and reuse it if it is there")
)

// lakeJob is the argument of testdata/cdr_lake.py.
type lakeJob struct {
	Step    string   `json:"step"`
	Input   string   `json:"input"`
	Output  string   `json:"output"`
	Scratch string   `json:"scratch"`
	Schema  string   `json:"schema"`
	Rows    int64    `json:"rows"`
	Threads int      `json:"threads"`
	Order   []string `json:"order,omitempty"`
	Bloom   []string `json:"bloom,omitempty"`
}

// BenchmarkOptimize compares the whole optimize process with Spark doing the same sort and rewrite in
// a session that is already up. Spark tries two plans, and the faster one counts.
func BenchmarkOptimize(b *testing.B) {
	program := filepath.Join(b.TempDir(), "orcsmith")
	if output, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	lake := landCDRs(b)
	before := orcBytesIn(b, lake)
	for b.Loop() {
		optimized := b.TempDir()
		tabletest.Check(b, os.CopyFS(optimized, os.DirFS(lake)))
		// Or the first write of optimize would wait for the whole copy to reach the disk.
		syscall.Sync()
		report, seconds, peak := timeOptimize(b, program, optimized)
		wantEveryCDR(b, optimized)
		after := orcBytesIn(b, optimized)
		b.Logf("%d rows in %d bytes on %d cores, sorted by %v with filters on %v", *optimizeRows, before, runtime.GOMAXPROCS(0), report.Sort, report.Bloom)
		b.Logf("orcsmith: %.1f s, %d bytes, peak %d MiB", seconds, after, peak>>20)

		var sparkSeconds, sparkBytes float64
		for _, plan := range []string{"shuffle", "folders"} {
			output := filepath.Join(b.TempDir(), plan)
			took := lakeJob{Step: plan, Input: lake, Output: output, Order: report.Sort, Bloom: report.Bloom}.run(b)
			wantEveryCDR(b, output)
			size := orcBytesIn(b, output)
			b.Logf("Spark by %s: %.1f s, %d bytes", plan, took, size)
			if sparkSeconds == 0 || took < sparkSeconds {
				sparkSeconds, sparkBytes = took, float64(size)
			}
		}
		for unit, value := range map[string]float64{
			"ns/op": 0, "orcsmith-s": seconds, "spark-s": sparkSeconds, "spark-s/orcsmith-s": sparkSeconds / seconds,
			"orcsmith-MiB": float64(after) / (1 << 20), "spark-MiB": sparkBytes / (1 << 20),
			"after/before": float64(after) / float64(before), "peak-MiB": float64(peak) / (1 << 20),
		} {
			b.ReportMetric(value, unit)
		}
	}
}

// landCDRs returns a lake that Spark wrote in arrival order.
func landCDRs(b *testing.B) string {
	lake := *optimizeLake
	if lake == "" {
		lake = filepath.Join(b.TempDir(), "lake")
	}
	if _, err := os.Stat(lake); err != nil {
		dump, err := os.Create(filepath.Join(b.TempDir(), "cdr.csv"))
		tabletest.Check(b, err)
		measure(b, dump, "gen", "--rows", strconv.FormatInt(*optimizeRows, 10))
		tabletest.Check(b, dump.Close())
		lakeJob{Step: "land", Input: dump.Name(), Output: lake}.run(b)
		tabletest.Check(b, os.Remove(dump.Name()))
	}
	wantEveryCDR(b, lake)
	return lake
}

func wantEveryCDR(b *testing.B, lake string) {
	if count := strings.TrimSpace(mustRun(b, "query", lake, "--count", "--no-index")); count != strconv.FormatInt(*optimizeRows, 10) {
		b.Fatalf("%s has %s rows, want %d", lake, count, *optimizeRows)
	}
}

func timeOptimize(b *testing.B, program, lake string) (report table.OptimizeReport, seconds float64, peak int) {
	cmd := exec.CommandContext(b.Context(), program, "optimize", lake, "--key", cdrgen.Key, "--memory", "512MiB", "--json")
	var output, messages bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &messages
	start := time.Now()
	tabletest.Check(b, cmd.Start())
	peaks := peakMemory(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		b.Fatalf("%v: %s", err, &messages)
	}
	seconds = time.Since(start).Seconds()
	tabletest.Check(b, json.Unmarshal(output.Bytes(), &report))
	for _, partition := range report.Partitions {
		if partition.Status != "optimized" {
			b.Fatalf("a partition was not rewritten: %+v", partition)
		}
	}
	return report, seconds, <-peaks
}

// run returns the seconds that the job took once Spark was up.
func (job lakeJob) run(b *testing.B) float64 {
	in, err := peers.Find(peers.Main)
	tabletest.Check(b, err)
	job.Scratch, job.Schema, job.Rows, job.Threads = b.TempDir(), cdrgen.Schema, *optimizeRows, runtime.GOMAXPROCS(0)
	argument, err := json.Marshal(job)
	tabletest.Check(b, err)
	python := in.Command(b.Context(), "python", filepath.Join("testdata", "cdr_lake.py"), string(argument))
	var log bytes.Buffer
	python.Stderr = &log
	output, err := python.Output()
	if err != nil {
		b.Fatalf("%v\n%s", err, &log)
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	tabletest.Check(b, err)
	return seconds
}

// orcBytesIn sums the files that a reader of the lake would open.
func orcBytesIn(b *testing.B, lake string) (total int64) {
	names, err := fs.Glob(os.DirFS(lake), "*=*/*.orc")
	tabletest.Check(b, err)
	for _, name := range names {
		info, err := os.Stat(filepath.Join(lake, name))
		tabletest.Check(b, err)
		total += info.Size()
	}
	return total
}
