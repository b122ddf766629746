package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// limitedRewrite prepares a rewrite of standard input under a ulimit.
type limitedRewrite struct {
	*exec.Cmd
	table, spill string
	input        io.WriteCloser
	stderr       strings.Builder
}

func startRewrite(t *testing.T, ulimit string) *limitedRewrite {
	r := &limitedRewrite{table: filepath.Join(t.TempDir(), "table"), spill: t.TempDir()}
	r.Cmd = cliProcess(t, "rewrite", "-", "--to", r.table, "--key", "caller", "--memory", "64MiB", "--spill-dir", r.spill)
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

// feed writes that many bytes of calls, or until the process stops reading.
func (r *limitedRewrite) feed(size int) {
	rng, w := rand.New(rand.NewPCG(1, 2)), bufio.NewWriterSize(r.input, 1<<20)
	n, err := w.WriteString("caller,cell,call,agent\n")
	agent := strings.Repeat("handset/1.0 ", 30)
	for size > 0 && err == nil {
		size -= n
		n, err = fmt.Fprintf(w, "%d,%d,c%x,%s%x\n", rng.IntN(100_000), rng.IntN(200), rng.Uint64(), agent, rng.Uint32())
	}
	// A process that has stopped reading shows in its exit code.
	_ = w.Flush()
}

func (r *limitedRewrite) wantExit(t *testing.T, code int, words string) {
	t.Helper()
	if err := r.Wait(); r.ProcessState.ExitCode() != code || !strings.Contains(r.stderr.String(), words) {
		t.Fatalf("%v, want exit %d and %q in:\n%s", err, code, words, &r.stderr)
	}
	if left, _ := os.ReadDir(r.spill); len(left) > 0 {
		t.Errorf("spill files are left: %v", left)
	}
	if left, _ := os.ReadDir(r.table); len(left) > 0 {
		t.Errorf("the table's folder holds %v", left)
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
