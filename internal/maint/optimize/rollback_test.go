package optimize_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

func rollBack(f tabletest.Fixture, to int64) (report *table.RollbackReport, warnings string) {
	f.Helper()
	report, err := table.Rollback(f.Context(), f.Store, to, table.RollbackOptions{Warn: func(message string) { warnings += message + "\n" }})
	f.Must(err)
	return report, warnings
}

func TestRollbackReturnsToEachStepOfALongHistory(t *testing.T) {
	f := onDisk(t)
	f.FillLake(2)
	originals := f.Files()
	once := f.Optimize(tabletest.Optimizing())
	optimized, queried := f.Files(), f.Rows()
	f.Optimize(table.OptimizeOptions{Key: "id"})
	f.Rollback(once.Snapshot)
	f.WantFiles(optimized)
	wantStatuses(t, f.Optimize(table.OptimizeOptions{}), "done", "done")
	f.Optimize(table.OptimizeOptions{Key: "version"})
	for range 2 {
		if report, warnings := rollBack(f, 1); report.FilesRestored != 4 || report.FilesRemoved != 2 || warnings != "" {
			t.Errorf("got %+v, %s", report, warnings)
		}
		f.WantFiles(originals)
		f.WantSound()
		if again := f.Rollback(1); again.Snapshot != 0 {
			t.Errorf("a second rollback did %+v", again)
		}
		_, warnings := rollBack(f, once.Snapshot)
		wantWords(t, warnings, "orcsmith optimize")
		f.Optimize(tabletest.Optimizing())
	}
	for number := range f.Latest().Number {
		rows, _ := f.Query(number+1, "")
		columntest.EqualRows(t, rows, queried)
	}
	f.Vacuum()
	f.WantSound()
	f.WantNoWaste()
	columntest.EqualRows(t, f.Names(snapshot.ReplacedFolder), nil)
	_, err := table.Rollback(t.Context(), f.Store, 1, table.RollbackOptions{})
	f.WantError(err, table.ErrUsage, "expired")
}

func TestRollbackKeepsWhatOtherEnginesDidSince(t *testing.T) {
	for name, change := range otherEngine {
		t.Run(name, func(t *testing.T) {
			f := newLake(t, 2)
			f.Optimize(tabletest.Optimizing())
			want := change(f)
			// Hive's names come round again, and so are kept twice.
			f.Optimize(tabletest.Optimizing())
			report, _ := rollBack(f, 1)
			if rewritten := name == "overwrites" || name == "drops"; rewritten != (report.LeftAlone == 1) {
				t.Errorf("got %+v", report)
			}
			wantCalls(f, want)
			if names := strings.Join(f.Names("day="), " "); strings.Contains(names, "optimized") {
				t.Errorf("the files are %s", names)
			}
		})
	}
}

func TestRollbackOverwritesNoNewFile(t *testing.T) {
	f := newLake(t, 2)
	f.Optimize(tabletest.Optimizing())
	f.PutCalls("day=2/part-0.orc", tabletest.Calls(2200, 10, 2))
	_, warnings := rollBack(f, 1)
	wantWords(t, warnings, "day=2 is not rolled back", "part-0.orc; rename")
	wantCalls(f, tabletest.Calls(2000, 210, 2))
	f.Must(f.Store.Move(t.Context(), "day=2/part-0.orc", "day=2/renamed.orc"))
	f.Rollback(1)
	columntest.EqualRows(t, f.Names("day=2/"), []string{"day=2/part-0.orc", "day=2/part-1.orc", "day=2/renamed.orc"})
	wantCalls(f, tabletest.Calls(2000, 210, 2))
}

func TestOriginalsAreKeptForTheWholeRetention(t *testing.T) {
	f := newLake(t, 1)
	files := f.Files()
	f.Index()
	indexed := f.Latest()
	indexed.Time = indexed.Time.Add(-30 * 24 * time.Hour)
	data, err := indexed.Encode()
	f.Must(err)
	f.Must(f.Store.Put(t.Context(), snapshot.Object(1), data))
	f.Optimize(tabletest.Optimizing())
	report, err := table.Vacuum(t.Context(), f.Store, table.VacuumOptions{})
	if f.Must(err); report.KeptForRollback != indexed.Index.Totals().Bytes {
		t.Errorf("got %+v", report)
	}
	f.Rollback(1)
	f.WantFiles(files)
}

func TestAnEarlierSnapshotFindsTheOriginals(t *testing.T) {
	f := onDisk(t)
	f.FillLake(1)
	f.Optimize(tabletest.Optimizing())
	// The name is in use again.
	f.PutCalls("day=2/part-0.orc", tabletest.Calls(9000, 1, 2))
	if rows, _ := f.Query(1, "id > 0"); len(rows) != 200 {
		t.Errorf("got %d rows", len(rows))
	}
	report, err := table.Verify(t.Context(), f.Store, table.VerifyOptions{Snapshot: 1})
	if f.Must(err); len(report.Damaged) > 0 || report.Rows != 200 {
		t.Errorf("got %+v", report)
	}
	cache, err := stripecache.Open(t.Context(), f.Store, stripecache.Options{Snapshot: 1})
	f.Must(err)
	defer cache.Close()
	result, err := cache.Prune(t.Context(), tabletest.Where(t, "id = 2000"))
	f.Must(err)
	if file, err := os.Stat(result.Splits[0].File); err != nil || file.Size() != result.Splits[0].FileSize {
		t.Errorf("the split is %+v: %v", result.Splits[0], err)
	}
}
