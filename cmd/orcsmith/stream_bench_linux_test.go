package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

var (
	streamRows    = flag.Int("stream-rows", 3_000_000, "the rows of BenchmarkStreamBesideIngest")
	streamCommits = flag.Int("stream-commits", 2000, "the commits of BenchmarkStreamOverManyCommits")
)

// jsonCDRs writes generated CDRs as JSON Lines, in order of time, and returns the file and its lines.
func jsonCDRs(b *testing.B, rows int) (path string, lines [][]byte) {
	dir := b.TempDir()
	toFile := func(name string, args ...string) string {
		file, err := os.Create(filepath.Join(dir, name))
		tabletest.Check(b, err)
		defer file.Close()
		measure(b, file, args...)
		return file.Name()
	}
	mustRun(b, "rewrite", toFile("cdr.csv", "gen", "--rows", strconv.Itoa(rows)), "--to", filepath.Join(dir, "cdr"), "--key", "event_time", "--effort", "fast")
	path = toFile("cdr.jsonl", "query", filepath.Join(dir, "cdr"), "--format", "json", "--order-by", "event_time")
	text, err := os.ReadFile(path)
	tabletest.Check(b, err)
	return path, bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func produceLines(b *testing.B, client *kgo.Client, partitions int, lines [][]byte) {
	records := make([]*kgo.Record, len(lines))
	for i, line := range lines {
		records[i] = &kgo.Record{Topic: "cdr", Partition: int32(i % partitions), Value: line}
	}
	tabletest.Check(b, client.ProduceSync(b.Context(), records...).FirstErr())
}

// BenchmarkStreamBesideIngest loads the same JSON from a topic and from a file, with the default flags.
// The broker shares the machine, and the stream's time includes its compaction.
func BenchmarkStreamBesideIngest(b *testing.B) {
	const partitions = 4
	path, lines := jsonCDRs(b, *streamRows)
	for name, codec := range map[string]kgo.CompressionCodec{"plain": kgo.NoCompression(), "lz4": kgo.Lz4Compression()} {
		b.Run(name, func(b *testing.B) {
			cluster := kafkatest.Start(b, kfake.SeedTopics(partitions, "cdr"))
			client := cluster.Client(kgo.ProducerBatchCompression(codec))
			for some := range slices.Chunk(lines, 100_000) {
				produceLines(b, client, partitions, some)
			}
			var rates [2][]float64
			for b.Loop() {
				for i, args := range [][]string{{"stream", cluster.URL("cdr"), "--until-end"}, {"ingest", path}} {
					to, began := filepath.Join(b.TempDir(), "table"), time.Now()
					measure(b, io.Discard, append(args, "--to", to, "--key", "msisdn", "--partition-by", "day(event_time)")...)
					rates[i] = append(rates[i], float64(len(lines))/time.Since(began).Seconds())
					if got := mustRun(b, "query", to, "--count"); got != fmt.Sprintln(len(lines)) {
						b.Fatalf("%s loaded %s rows", args[0], got)
					}
				}
			}
			b.ReportMetric(median(rates[0]), "stream-rows/s")
			b.ReportMetric(median(rates[1]), "ingest-rows/s")
			b.ReportMetric(median(rates[0])/median(rates[1]), "ratio")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkStreamOverManyCommits reports medians for each quarter of a long run of small commits.
func BenchmarkStreamOverManyCommits(b *testing.B) {
	const partitions, rowsEach, quarters = 4, 500, 4
	_, lines := jsonCDRs(b, *streamCommits*rowsEach)
	resident := regexp.MustCompile(`VmRSS:\s+(\d+) kB`)
	for b.Loop() {
		cluster, to := kafkatest.Start(b, kfake.SeedTopics(partitions, "cdr")), filepath.Join(b.TempDir(), "table")
		client := cluster.Client()
		cmd := cliProcess(b, "stream", cluster.URL("cdr"), "--to", to, "--key", "msisdn", "--commit-every", "20ms", "--keep", "10s", "--memory", "512MiB", "--json")
		stdout, err := cmd.StdoutPipe()
		tabletest.Check(b, err)
		tabletest.Check(b, cmd.Start())
		reports, samples := json.NewDecoder(bufio.NewReader(stdout)), map[string][]float64{}
		for round := range *streamCommits {
			note := func(unit string, value float64) {
				name := fmt.Sprintf("%s/q%d", unit, 1 + round*quarters / *streamCommits)
				samples[name] = append(samples[name], value)
			}
			produceLines(b, client, partitions, lines[round*rowsEach:][:rowsEach])
			for rows := int64(0); rows < rowsEach; {
				var report table.StreamReport
				tabletest.Check(b, reports.Decode(&report))
				rows += report.RowsWritten
				note("commit-ms", report.Elapsed.Seconds()*1000)
			}
			if round%11 > 0 {
				continue
			}
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			tabletest.Check(b, err)
			kibibytes, _ := strconv.ParseFloat(string(resident.FindSubmatch(status)[1]), 64)
			note("MiB", kibibytes/1024)
			live, _ := filepath.Glob(filepath.Join(to, "*.orc"))
			note("data-files", float64(len(live)))
			note("objects", float64(countFiles(to)))
		}
		tabletest.Check(b, cmd.Process.Signal(os.Interrupt))
		tabletest.Check(b, cmd.Wait())
		for name, values := range samples {
			b.ReportMetric(median(values), name)
		}
	}
}

// countFiles allows for those that vanish meanwhile.
func countFiles(dir string) (n int) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			n++
		}
		return nil
	})
	return n
}
