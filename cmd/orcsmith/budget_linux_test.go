package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// peakMemory follows a process's peak RSS until it exits. Its rusage would count
// the memory of the test that started it.
func peakMemory(pid int) <-chan int {
	result, line := make(chan int, 1), regexp.MustCompile(`VmHWM:\s+(\d+) kB`)
	go func() {
		for peak := 0; ; time.Sleep(5 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			match := line.FindSubmatch(status)
			if match == nil {
				result <- peak << 10
				return
			}
			peak, _ = strconv.Atoi(string(match[1]))
		}
	}()
	return result
}

func TestTenTimesTheBudgetInManyPartitionsWithFewFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 1,280 MiB")
	}
	// This is the least budget that the manual promises to keep.
	const budget, partitions = 128 << 20, 200
	spill, to := t.TempDir(), filepath.Join(t.TempDir(), "table")
	cmd := cliProcess(t, "rewrite", "-", "--to", to, "--key", "id", "--partition-by", "part", "--memory", "128MiB", "--spill-dir", spill)
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", `ulimit -n 64 && exec "$@"`, "sh", cmd.Path}, cmd.Args[1:]...)
	var messages bytes.Buffer
	cmd.Stderr = &messages
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	peak := peakMemory(cmd.Process.Pid)

	rng, input, rows := rand.New(rand.NewPCG(1, 2)), bufio.NewWriter(stdin), 0
	fmt.Fprintln(input, "part,id,note")
	for size := 0; size < 10*budget; rows++ {
		n, err := fmt.Fprintf(input, "%d,%d,n%0400x\n", rng.IntN(partitions), rng.IntN(100_000), rng.IntN(100))
		if size += n; err != nil {
			break
		}
	}
	input.Flush()
	stdin.Close()
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &messages)
	}
	if used := <-peak; !raceDetector && (used == 0 || used > budget*9/8) {
		t.Errorf("the peak was %d MiB", used>>20)
	}
	if count := mustRun(t, "query", to, "--count", "--where", "id >= 0", "--no-prune"); count != fmt.Sprintln(rows) {
		t.Errorf("got %s of %d rows", count, rows)
	}
	if files, _ := filepath.Glob(filepath.Join(to, "part=*", "*.orc")); len(files) != partitions {
		t.Errorf("got %d files", len(files))
	}
	if left, _ := os.ReadDir(spill); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// footprint is what a process took.
type footprint struct {
	peak int
	cpu  time.Duration
}

func measure(t testing.TB, stdout io.Writer, args ...string) footprint {
	t.Helper()
	cmd := cliProcess(t, args...)
	var messages bytes.Buffer
	cmd.Stdout, cmd.Stderr = stdout, &messages
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	peak := peakMemory(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v: %v: %s", args, err, &messages)
	}
	return footprint{<-peak, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}

// runWithin fails if a command takes over a quarter more than its --memory.
func runWithin(t *testing.T, mebibytes int, stdout io.Writer, args ...string) {
	t.Helper()
	used := measure(t, stdout, append(args, "--memory", fmt.Sprint(mebibytes, "MiB"))...)
	if !raceDetector && used.peak > mebibytes<<20*5/4 {
		t.Errorf("%v: the peak was %d MiB of %d", args, used.peak>>20, mebibytes)
	}
}

// writeWide writes CSV, or JSON Lines if the path ends so. After an id, the columns are in
// turn text with few values, decimals, text with many values, and integers.
func writeWide(t testing.TB, path string, columns, rows int) {
	t.Helper()
	rng, asJSON := rand.New(rand.NewPCG(1, 2)), filepath.Ext(path) == ".jsonl"
	text, start, quote, end := []byte{}, `{"id":`, `"`, "}\n"
	if !asJSON {
		text, start, quote, end = append(text, "id"...), "", "", "\n"
		for c := 1; c < columns; c++ {
			text = fmt.Appendf(text, ",c%d", c)
		}
		text = append(text, end...)
	}
	for row := range rows {
		text = fmt.Append(text, start, row)
		for c := 1; c < columns; c++ {
			if text = append(text, ','); asJSON {
				text = fmt.Appendf(text, `"c%d":`, c)
			}
			switch c % 4 {
			case 1:
				text = fmt.Appendf(text, "%sword%d%[1]s", quote, rng.IntN(50))
			case 2:
				text = fmt.Appendf(text, "%d.%02d", rng.IntN(1000), rng.IntN(100))
			case 3:
				text = fmt.Appendf(text, "%st%x%[1]s", quote, rng.Uint32())
			default:
				text = strconv.AppendInt(text, rng.Int64N(100_000), 10)
			}
		}
		text = append(text, end...)
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAWideTableLivesWithinTheBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("loads 4,000 columns three times")
	}
	const columns, rows, budget = 4000, 300, 256
	dir := t.TempDir()
	csv, lines, to := filepath.Join(dir, "in.csv"), filepath.Join(dir, "in.jsonl"), filepath.Join(dir, "table")
	writeWide(t, csv, columns, rows)
	writeWide(t, lines, columns, rows)
	runWithin(t, budget, nil, "rewrite", csv, "--to", to, "--key", "id", "--threads", "8")
	runWithin(t, budget, nil, "rewrite", lines, "--to", to, "--append", "--threads", "8")
	runWithin(t, budget, nil, "compact", to)
	runWithin(t, budget, nil, "query", to, "--format", "arrow")
	mustRun(t, "verify", to)

	var got bytes.Buffer
	runWithin(t, budget, &got, "query", to, "--format", "csv")
	input, err := os.ReadFile(csv)
	if err != nil {
		t.Fatal(err)
	}
	var want []byte
	for line := range bytes.Lines(input) {
		if len(want) > 0 {
			want = append(want, line...)
		}
		want = append(want, line...)
	}
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got %d bytes, which are not the input's rows twice", got.Len())
	}
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// writeLongStrings writes two stripes in which every row has the same long string, alone
// or inside another type. Strings get a dictionary, and binary values never do.
func writeLongStrings(t *testing.T, typ string, rows, length int) string {
	t.Helper()
	batch, dict := column.NewBatch(columntest.Schema(t, "struct<id:bigint,v:"+typ+">")), new(column.Strings)
	dict.Append(bytes.Repeat([]byte("x"), length))
	for batch.Len = 0; batch.Len < rows; batch.Len++ {
		batch.Columns[0].AppendInt(int64(rows - batch.Len))
	}
	v := batch.Columns[1]
	for ; v.Type.Nested(); v = v.Children[0] {
		for row := 0; v.Type.Kind == column.List && row <= rows; row++ {
			v.Offsets = append(v.Offsets, int32(row))
		}
		v.Len = rows
	}
	v.Len, v.Dict, v.Codes = rows, dict, make([]int32, rows)
	path := filepath.Join(t.TempDir(), "long.orc")
	if err := os.WriteFile(path, orctest.Write(t, orcwriter.Options{}, batch.Slice(0, rows/2), batch.Slice(rows/2, rows)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLongStringsArePrintedWithinTheBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("prints gigabytes")
	}
	for _, c := range []struct {
		typ          string
		rows, length int
		flags        []string
	}{
		{"string", 8000, 100_000, []string{"--format", "arrow"}},
		{"string", 3000, 1_000_000, []string{"--format", "arrow"}},
		{"string", 250, 1_000_000, []string{"--format", "arrow", "--order-by", "id"}},
		{"string", 250, 1_000_000, []string{"--format", "arrow", "--order-by", "id", "--limit", "250"}},
		{"string", 250, 1_000_000, []string{"--format", "table"}},
		{"array<struct<s:string>>", 250, 1_000_000, []string{"--format", "arrow"}},
		{"array<struct<s:string>>", 250, 1_000_000, []string{"--format", "json"}},
		{"array<struct<s:binary>>", 250, 1_000_000, []string{"--format", "arrow"}},
		{"struct<s:binary>", 250, 1_000_000, []string{"--format", "csv"}},
	} {
		t.Run(fmt.Sprint(c.typ, c.rows, c.flags), func(t *testing.T) {
			var printed byteCounter
			runWithin(t, 128, &printed, append([]string{"query", writeLongStrings(t, c.typ, c.rows, c.length)}, c.flags...)...)
			if int64(printed) < int64(c.rows)*int64(c.length) {
				t.Errorf("only %d bytes were printed", printed)
			}
		})
	}
}

// BenchmarkWideRewrite reports what ten times the columns cost.
func BenchmarkWideRewrite(b *testing.B) {
	const rows = 2000
	for _, columns := range []int{2000, 8000} {
		b.Run(fmt.Sprint(columns), func(b *testing.B) {
			dir := b.TempDir()
			inputs := []string{filepath.Join(dir, "narrow.csv"), filepath.Join(dir, "wide.csv")}
			writeWide(b, inputs[0], columns/10, rows)
			writeWide(b, inputs[1], columns, rows)
			var total [2]footprint
			for b.Loop() {
				for i, input := range inputs {
					used := measure(b, nil, "rewrite", input, "--to", filepath.Join(b.TempDir(), "table"), "--memory", "512MiB")
					total[i] = footprint{max(total[i].peak, used.peak), total[i].cpu + used.cpu}
				}
			}
			b.ReportMetric(total[1].cpu.Seconds()/float64(b.N), "cpu-s")
			b.ReportMetric(total[1].cpu.Seconds()/total[0].cpu.Seconds(), "cpu-ratio")
			b.ReportMetric(float64(total[1].peak>>20), "peak-MiB")
		})
	}
}

// raceDetector multiplies a process's memory.
var raceDetector = func() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()
