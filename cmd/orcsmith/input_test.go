package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Every column widens in the last row, the key among them.
func TestLateValuesWidenSpilledColumns(t *testing.T) {
	var dump strings.Builder
	dump.WriteString("dst,charge,start,ok,note\n")
	for i := range 200_000 {
		fmt.Fprintf(&dump, "%d,%d.50,2024/03/%02d 10:00,TRUE,note %032d\n", 2001+i%977, i, 1+i%28, i)
	}
	dump.WriteString("*97,free,never,maybe,\n02001,1.5,,,\n")
	load := []string{"rewrite", "-", "--key", "dst", "--sort", "dst", "--bloom", "none", "--memory", "16MiB", "--to", t.TempDir(), "--spill-dir"}
	unusable := writeDump(t, filepath.Join(t.TempDir(), "file"), "")
	// The library opens its spill file only when it needs one.
	if _, err := table.Rewrite(t.Context(), storage.NewMemory(), []string{"-"}, table.RewriteOptions{
		Key: "dst", Input: table.InputOptions{Stdin: strings.NewReader(dump.String())}, Resources: table.Resources{Memory: 16 << 20, SpillDir: unusable},
	}); err == nil || !strings.Contains(err.Error(), unusable) {
		t.Fatalf("the load needs no spill file: %v", err)
	}
	spills := t.TempDir()
	result := runCLIWithInput(t, dump.String(), append(load, spills)...)
	if result.code != exitDone || !strings.Contains(result.stderr, `line 200002 has "*97"`) {
		t.Fatalf("exit %d: %s", result.code, result.stderr)
	}
	got, want := strings.Split(mustRun(t, "query", load[len(load)-2]), "\n"), strings.Split(dump.String(), "\n")
	key := func(line string) string { return line[:strings.IndexByte(line, ',')] }
	slices.SortStableFunc(want[1:len(want)-1], func(a, b string) int { return strings.Compare(key(a), key(b)) })
	if !slices.Equal(got, want) {
		t.Errorf("got %d lines that start %q, want %d that start %q", len(got), got[:min(4, len(got))], len(want), want[:4])
	}
	if left, _ := os.ReadDir(spills); len(left) > 0 {
		t.Errorf("spill files are left: %v", left)
	}
}

func TestTheMachinesZoneNeverMatters(t *testing.T) {
	dump := writeDump(t, filepath.Join(t.TempDir(), "calls.csv"), "id,at\n1,2024-03-10 02:30:00\n2,2024-03-10T02:30:00+01:00\n")
	for _, zone := range []string{"Asia/Kolkata", "America/Denver"} {
		calls := t.TempDir()
		load := cliProcess(t, "rewrite", dump, "--to", calls, "--key", "id")
		load.Env = append(load.Env, "TZ="+zone)
		if out, err := load.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		wantLines(t, "id,at 1,2024-03-10 02:30:00 2,2024-03-10 01:30:00", "query", calls)
	}
}
