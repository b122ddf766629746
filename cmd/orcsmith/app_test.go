package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestUsageErrorsExit2(t *testing.T) {
	mustFail(t, exitUsage, "query", "qeury")
	mustFail(t, exitUsage, "unknown flag: --nope", "query", "t", "--nope")
	mustFail(t, exitUsage, "missing TABLE", "query")
	mustFail(t, exitUsage, `unexpected argument "b"`, "query", "a", "b")
	mustFail(t, exitUsage, "256MiB", "query", "t", "--memory", "1,5GiB")
	mustFail(t, exitUsage, "unknown command", "completion", "nope")
	mustFail(t, exitUsage, "unknown command", "help", "nope")
	mustFail(t, exitUsage, "write a whole number", "query", "t", "--limit", "ten")
	mustFail(t, exitUsage, "--threads cannot be -1", "verify", "t", "--threads", "-1")
	mustFail(t, exitUsage, "--memory cannot be 0", "compact", "t", "--memory", "0MiB")
	mustFail(t, exitUsage, "--spill-dir needs a folder", "compact", "t", "--spill-dir", "app_test.go")
}

func TestVersion(t *testing.T) {
	if got := mustRun(t, "--version"); got != "orcsmith "+buildVersion()+"\n" {
		t.Errorf("--version printed %q", got)
	}
}

func TestSizesAndDurations(t *testing.T) {
	for text, want := range map[string]int64{"256MiB": 256 << 20, "1.5gib": 3 << 29, "500MB": 500e6, "4096": 4096, "-1": -1, "9EiB": -1, "": -1} {
		size := sizeValue(-1)
		if err := size.Set(text); int64(size) != want || (err != nil) != (want < 0) {
			t.Errorf("the size %q is %d, %v", text, size, err)
		}
	}
	for text, want := range map[string]time.Duration{"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "0s": 0, "7": -1, "-1h": -1, "1d5": -1, "999999d": -1} {
		duration := durationValue(-1)
		if err := duration.Set(text); time.Duration(duration) != want || (err != nil) != (want < 0) {
			t.Errorf("the duration %q is %v, %v", text, time.Duration(duration), err)
		}
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	cmd := cliProcess(t, "gen", "--rows", "1000000")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(stdout).ReadString('\n')
	stdout.Close()
	if err := cmd.Wait(); err != nil || stderr.Len() > 0 {
		t.Errorf("got %v and %q", err, &stderr)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestLostOutputIsAFailure(t *testing.T) {
	var stderr bytes.Buffer
	if code := run(t.Context(), []string{"--help"}, nil, fullDisk{}, &stderr); code != exitFailed {
		t.Errorf("exit %d, %q", code, &stderr)
	}
}

func TestInterruptWhileWaitingForInput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	parent := t.TempDir()
	cmd := cliProcess(t, "rewrite", "-", "--to", filepath.Join(parent, "table"), "--spill-dir", parent)
	stdin, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// This is more than a pipe holds, so it returns only once the command is reading.
	_, _ = io.WriteString(stdin, "id,name\n"+strings.Repeat("1,a\n", 500_000))
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	if left, _ := os.ReadDir(parent); cmd.ProcessState.ExitCode() != exitInterrupted || len(left) > 0 {
		t.Errorf("%v, and %v is left", cmd.ProcessState, left)
	}
}
