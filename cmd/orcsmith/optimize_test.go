package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

func TestOptimizeFromTheDryRunToTheVacuum(t *testing.T) {
	f := onDisk(tabletest.NewFixture(t))
	f.FillLake(3)
	lake, originals := f.Store.Location(), f.Files()
	wantOutput := func(words string, args ...string) string {
		t.Helper()
		output := mustRun(t, args...)
		if !strings.Contains(output, words) {
			t.Errorf("%q printed no %q:\n%s", args, words, output)
		}
		return output
	}
	wantOutput("a month at $0.5 a GiB", "optimize", lake, "--dry-run", "--price", "0.5")
	var report table.OptimizeReport
	f.Must(json.Unmarshal([]byte(mustRun(t, "optimize", lake, "--dry-run", "--json")), &report))
	if p := report.Partitions[2]; !report.DryRun || p.Partition != "day=4" || p.Status != "planned" || p.MonthlySaving <= 0 || len(f.Names("_")) > 0 {
		t.Errorf("got %+v, and %q", report, f.Names("_"))
	}

	_, undo, _ := strings.Cut(wantOutput("All 200 rows", "optimize", lake, "--key", "caller", "--where", "day = 3"), "undo     orcsmith ")
	wantOutput("1 done, 1 deferred", "optimize", lake, "--max-bytes", "1")
	wantOutput("stay for a rollback", "vacuum", lake)
	wantOutput("4 files restored, 2 removed", strings.Fields(undo)...)
	f.WantFiles(originals)
	wantOutput("Optimized 3 partitions", "optimize", lake)
	wantOutput("no partition matches", "optimize", lake, "--where", "day = 9")
	mustRun(t, "vacuum", lake, "--older-than", "0s")
	f.WantNoWaste()
	mustFail(t, exitUsage, "expired", "rollback", lake, "--to", "1")
	mustFail(t, exitUsage, "orcsmith optimize", "compact", lake)
}

func TestOptimizeRefusesWhatItCannotDo(t *testing.T) {
	f := onDisk(tabletest.NewFixture(t))
	lake := f.Store.Location()
	mustFail(t, exitFailed, "no ORC files", "optimize", lake)
	f.FillLake(2)
	for _, flag := range []string{"--price=0", "--price=-1", "--price=NaN", "--max-bytes=0"} {
		mustFail(t, exitUsage, "positive", "optimize", lake, flag)
	}
	f.Must(f.Store.Put(t.Context(), "day=3/cut.orc", []byte(f.Files()["day=3/part-0.orc"][:100])))
	files := f.Files()
	mustFail(t, exitData, "move it out of the lake", "optimize", lake, "--where", "day = 2")
	mustFail(t, exitData, "1 partition could not be read", "optimize", lake, "--dry-run")
	f.WantFiles(files)
}
