package vacuum_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// compacted returns a table of three snapshots, the last of which replaced all files.
func compacted(t *testing.T) (tabletest.Fixture, []tabletest.Call) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 20, 2)
	f.Append(calls[:10], calls[10:])
	f.Compact()
	return f, calls
}

func vacuum(f tabletest.Fixture, options table.VacuumOptions) *table.VacuumReport {
	f.Helper()
	report, err := table.Vacuum(f.Context(), f.Store, options)
	f.Must(err)
	return report
}

func TestDefaultsAndDryRunDeleteNothing(t *testing.T) {
	f, calls := compacted(t)
	orphan := "day=2026-03-02/part-" + snapshot.NewID() + "-00000.orc"
	f.Must(f.Store.Put(t.Context(), orphan, []byte("ORC")))
	before, dry := f.Names(""), tabletest.VacuumAll()
	dry.DryRun = true
	vacuum(f, table.VacuumOptions{})
	planned := vacuum(f, dry)
	if !slices.Equal(f.Names(""), before) {
		t.Fatalf("got %v, want %v", f.Names(""), before)
	}
	if done := f.Vacuum(); !slices.Equal(done.Deleted, planned.Deleted) || done.Orphans != 1 || done.ExpiredSnapshots != 2 {
		t.Errorf("planned %+v, and did %+v", planned, done)
	}
	f.Want(calls)
	f.WantNoWaste()
	if again := f.Vacuum(); again.Snapshot != 0 || len(again.Deleted) > 0 {
		t.Errorf("a second vacuum did %+v", again)
	}
	_, err := table.Open(t.Context(), f.Store, table.Options{Snapshot: 1})
	f.WantError(err, table.ErrUsage, "expired")
}

func TestOthersObjectsStay(t *testing.T) {
	f, _ := compacted(t)
	id := snapshot.NewID()
	others := []string{
		"README", "_SUCCESS", "_orcsmith/index/notes.txt", "_orcsmith/snapshots/1.json.bak", "backup/part-" + id + ".orc",
		"day=2026-03-02/part-00000.snappy.orc", "x=1/_orcsmith/hint", "x=1/part-" + id + ".orc",
	}
	for _, name := range others {
		f.Must(f.Store.Put(t.Context(), name, []byte("theirs")))
	}
	f.Vacuum()
	for _, name := range others {
		_, err := f.Store.Stat(t.Context(), name)
		f.Must(err)
	}
}

func TestCutoffAndHintComeBeforeAnyDeletion(t *testing.T) {
	f, _ := compacted(t)
	f.On(faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Method == "Delete" && !strings.HasPrefix(op.Name, snapshot.ScratchFolder) {
			hint, err := storage.ReadAll(t.Context(), f.Store, snapshot.HintObject)
			if latest := f.Latest(); err != nil || latest.Oldest() != 3 || !bytes.Equal(hint, latest.Hint()) {
				t.Errorf("%s is deleted under the hint %s: %v", op.Name, hint, err)
			}
		}
		return faultstore.None
	})).Vacuum()
}

func TestDamagedSnapshotStopsTheVacuumUntilItExpires(t *testing.T) {
	f, calls := compacted(t)
	f.Must(f.Store.Put(t.Context(), snapshot.Object(1), []byte("{")))
	_, err := table.Vacuum(t.Context(), f.Store, table.VacuumOptions{})
	f.WantError(err, table.ErrData, "nothing is deleted")
	f.Vacuum()
	f.Want(calls)
}

func TestExportedFilesStayUntilTheirExportExpires(t *testing.T) {
	f, calls := compacted(t)
	export := func() {
		_, err := table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{})
		f.Must(err)
	}
	export()
	exported := f.Names("day=")
	f.Delete("id = 0")
	if f.Vacuum(); !slices.Contains(f.Names("day="), exported[0]) {
		t.Fatal("an exported file is gone")
	}
	export()
	f.Vacuum()
	f.Want(calls[1:])
	f.WantNoWaste()
}

// These are the steps that docs/tables.md gives.
func TestErasureLeavesNoObjectThatKnewTheRow(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 20, 2, 3)
	calls[0].Note = "secret"
	f.Append(calls)
	_, err := table.Index(t.Context(), f.Store, table.IndexOptions{Bloom: []string{"note"}, Lookups: []string{"note"}})
	f.Must(err)
	knew := slices.Concat(f.Names("day=2026-03-02"), f.Names(snapshot.Root+"index"))
	f.Delete("note = 'secret'")
	f.Compact()
	f.Vacuum()
	for _, name := range f.Names("") {
		if slices.Contains(knew, name) || strings.HasPrefix(name, snapshot.ReplacedFolder) {
			t.Errorf("%s is left", name)
		}
	}
	f.Want(calls[1:])
}

func TestAVacuumThatLosesARaceDoesNotReadTheHistoryAgain(t *testing.T) {
	f, calls := compacted(t)
	more, races := tabletest.Calls(20, 3, 2), 0
	racing := faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Method == "PutIfAbsent" && strings.Contains(op.Name, "snapshots/") && races < len(more) {
			f.Append(more[races : races+1])
			races++
		}
		return faultstore.None
	})
	f.On(racing).Vacuum()
	reads := slices.DeleteFunc(racing.Ops(), func(op faultstore.Op) bool {
		number, _ := snapshot.NumberOf(op.Name)
		return op.Method != "Get" || number != 1
	})
	if races != len(more) || len(reads) != 1 {
		t.Errorf("in %d races, the first snapshot was read %d times", races, len(reads))
	}
	f.Want(calls, more)
}
