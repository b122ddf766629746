package main

import (
	"bufio"
	"bytes"
	"fmt"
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
		t.Skip("reads 960 MiB")
	}
	const budget, partitions = 96 << 20, 200
	spill, to := t.TempDir(), filepath.Join(t.TempDir(), "table")
	cmd := cliProcess(t, "rewrite", "-", "--to", to, "--key", "id", "--partition-by", "part", "--memory", "96MiB", "--spill-dir", spill)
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

// raceDetector multiplies a process's memory.
var raceDetector = func() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()
