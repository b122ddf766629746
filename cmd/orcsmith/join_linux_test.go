package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/table"
)

var joinRows = flag.Int64("join-rows", 5_000_000, "the CDRs in the join benchmarks; the merge also runs at ten times this")

// feedProcess runs a command with what write gives as its input. Tables are
// built in other processes because a child's peak memory starts at its parent's.
func feedProcess(b *testing.B, write func(io.Writer) error, args ...string) {
	cmd := cliProcess(b, args...)
	input, w := io.Pipe()
	defer input.Close()
	go func() { w.CloseWithError(write(w)) }()
	cmd.Stdin = input
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
}

// joinTables builds generated CDRs, and a table of their subscribers in which
// ten, spread over all keys, are under review.
func joinTables(b *testing.B, rows int64) (cdr, subscribers string) {
	cdr, subscribers = filepath.Join(b.TempDir(), "cdr"), filepath.Join(b.TempDir(), "subscribers")
	feedProcess(b, func(w io.Writer) error { return cdrgen.Write(b.Context(), w, cdrgen.Options{Rows: rows, Seed: 1}) },
		"rewrite", "-", "--to", cdr, "--key", cdrgen.Key, "--bloom", strings.Join(cdrgen.BloomColumns(), ","))
	feedProcess(b, func(w io.Writer) error {
		keys := cliProcess(b, "query", cdr, "--select", cdrgen.Key)
		output, err := keys.StdoutPipe()
		if err == nil {
			err = keys.Start()
		}
		if err != nil {
			return err
		}
		writeSubscribers(w, bufio.NewScanner(output), rows/60/11)
		return keys.Wait()
	}, "rewrite", "-", "--to", subscribers, "--key", cdrgen.Key)
	return cdr, subscribers
}

func writeSubscribers(w io.Writer, keys *bufio.Scanner, reviewEvery int64) {
	keys.Scan()
	fmt.Fprintln(w, "msisdn,name,status")
	var n int64
	for last := ""; keys.Scan(); {
		if key := keys.Text(); key != last {
			status := "active"
			if n++; n%reviewEvery == 0 && n/reviewEvery <= 10 {
				status = "review"
			}
			fmt.Fprintf(w, "%s,Subscriber %d,%s\n", key, n, status)
			last = key
		}
	}
}

func runJoin(b *testing.B, args ...string) (table.Stats, *exec.Cmd) {
	cmd := cliProcess(b, append([]string{"join", "--on", cdrgen.Key, "--format", "arrow", "--stats-json"}, args...)...)
	var messages bytes.Buffer
	cmd.Stderr = &messages
	var stats table.Stats
	if err := cmd.Run(); err != nil || json.Unmarshal(messages.Bytes(), &stats) != nil {
		b.Fatalf("%v\n%s", err, &messages)
	}
	return stats, cmd
}

// BenchmarkJoinPropagation joins all columns for ten subscribers, chosen by a
// column that only their own table has.
func BenchmarkJoinPropagation(b *testing.B) {
	cdr, subscribers := joinTables(b, *joinRows)
	bytesRead := func(s table.Stats) float64 { return float64(s.Tables[0].BytesRead + s.Tables[1].BytesRead) }
	without, _ := runJoin(b, cdr, subscribers, "--where", "status = 'review'", "--no-propagation")
	for b.Loop() {
		with, _ := runJoin(b, cdr, subscribers, "--where", "status = 'review'")
		if with.Rows == 0 || with.Rows != without.Rows {
			b.Fatalf("%d rows with propagation, and %d without", with.Rows, without.Rows)
		}
		b.ReportMetric(bytesRead(with), "bytes-with")
		b.ReportMetric(bytesRead(without), "bytes-without")
		b.ReportMetric(bytesRead(without)/bytesRead(with), "times-fewer")
	}
}

// BenchmarkMergeJoin joins all rows and columns, and fails if the process's
// peak memory is over its budget.
func BenchmarkMergeJoin(b *testing.B) {
	const budgetMiB = 256
	for _, rows := range []int64{*joinRows, 10 * *joinRows} {
		b.Run(strconv.FormatInt(rows, 10), func(b *testing.B) {
			cdr, subscribers := joinTables(b, rows)
			for b.Loop() {
				stats, cmd := runJoin(b, cdr, subscribers, "--memory", strconv.Itoa(budgetMiB)+"MiB")
				peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
				if stats.Rows != rows || stats.Strategy != "merge" || peak > budgetMiB {
					b.Fatalf("%d rows by %s, in %.0f MiB", stats.Rows, stats.Strategy, peak)
				}
				b.ReportMetric(peak, "peak-MiB")
			}
		})
	}
}
