package main

import (
	"bufio"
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
	"strings"
	"testing"
	"time"
)

// limitedRewrite prepares a rewrite of standard input under a ulimit.
type limitedRewrite struct {
	*exec.Cmd
	table, spill string
	input        io.WriteCloser
	stderr       strings.Builder
}

func startRewrite(t *testing.T, ulimit string, flags ...string) *limitedRewrite {
	r := &limitedRewrite{table: filepath.Join(t.TempDir(), "table"), spill: t.TempDir()}
	r.Cmd = cliProcess(t, append([]string{"rewrite", "-", "--to", r.table, "--key", "caller", "--memory", "64MiB", "--spill-dir", r.spill}, flags...)...)
	r.Path, r.Args, r.Stderr = "/bin/sh", append([]string{"sh", "-c", "ulimit " + ulimit + ` && exec "$0" "$@"`}, r.Args...), &r.stderr
	var err error
	if r.input, err = r.StdinPipe(); err == nil {
		err = r.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// feed writes that many bytes of calls in 200 cells, or until the process stops reading.
func (r *limitedRewrite) feed(size int) (rows int) {
	rng, w := rand.New(rand.NewPCG(1, 2)), bufio.NewWriterSize(r.input, 1<<20)
	n, err := w.WriteString("caller,cell,call,agent\n")
	agent := strings.Repeat("handset/1.0 ", 30)
	for ; size > 0 && err == nil; rows++ {
		size -= n
		n, err = fmt.Fprintf(w, "%d,%d,c%x,%s%x\n", rng.IntN(100_000), rng.IntN(200), rng.Uint64(), agent, rng.Uint32())
	}
	// A process that has stopped reading shows in its exit code.
	_ = w.Flush()
	return rows
}

func (r *limitedRewrite) wantExit(t *testing.T, code int, words string) {
	t.Helper()
	if err := r.Wait(); r.ProcessState.ExitCode() != code || !strings.Contains(r.stderr.String(), words) {
		t.Fatalf("%v, want exit %d and %q in:\n%s", err, code, words, &r.stderr)
	}
	if left, _ := os.ReadDir(r.spill); len(left) > 0 {
		t.Errorf("spill files are left: %v", left)
	}
	if left, _ := os.ReadDir(r.table); code != exitDone && len(left) > 0 {
		t.Errorf("the table's folder holds %v", left)
	}
}

// followPeakMemory returns a process's peak RSS, once it has ended. The figure that
// Wait gives would start at this process's own.
func followPeakMemory(pid int) (peak int) {
	line := regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		match := line.FindSubmatch(status)
		if match == nil {
			return peak
		}
		kib, _ := strconv.Atoi(string(match[1]))
		peak = kib << 10
	}
}

func TestTenBudgetsOfInputIn200PartitionsWith64Files(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads 640 MiB")
	}
	const budget = 64 << 20
	r := startRewrite(t, "-n 64", "--partition-by", "cell", "--sort", "call", "--bloom", "none")
	rows := r.feed(10 * budget)
	r.input.Close()
	peak := followPeakMemory(r.Process.Pid)
	r.wantExit(t, exitDone, "")
	if t.Logf("peak RSS %d MiB", peak>>20); peak > budget*5/4 && !raceDetector() {
		t.Error("that is over the budget by more than a quarter")
	}
	wantLines(t, strconv.Itoa(rows), "query", r.table, "--count", "--where", "call LIKE 'c%'")
	if files, _ := filepath.Glob(filepath.Join(r.table, "cell=*", "*.orc")); len(files) != 200 {
		t.Errorf("%d files, want one in each partition", len(files))
	}
}

func TestInterruptLeavesNoTableAndNoSpill(t *testing.T) {
	r := startRewrite(t, "-n 64")
	r.feed(64 << 20)
	if err := r.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	r.wantExit(t, exitInterrupted, "interrupted")
}

// A limit on the size of files stands in for a full disk: first the table's, then the spill's.
func TestFullDiskLeavesNoTableAndNoSpill(t *testing.T) {
	for _, size := range []int{4 << 20, 128 << 20} {
		r := startRewrite(t, "-f 64")
		r.feed(size)
		r.input.Close()
		r.wantExit(t, exitFailed, "file too large")
	}
}

// raceDetector reports whether the program carries the detector's shadow memory.
func raceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
