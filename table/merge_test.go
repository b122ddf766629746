package table_test

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func dataFiles(f tabletest.Fixture) []string {
	files, err := commit.Files(f.Context(), f.Store, f.Latest())
	f.Must(err)
	return commit.Paths(files)
}

func deletedRows(f tabletest.Fixture) int64 {
	rows, _ := f.Latest().Index.Deleted()
	return rows
}

func TestMergeModeLeavesFilesAloneUntilCompact(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 40, 2, 3)
	f.Load(tabletest.Merging(), calls)
	before := dataFiles(f)

	f.Delete("id < 4")
	revised := tabletest.Revised(calls[10:16], 2)
	f.Append(revised)
	want := slices.Concat(calls[4:10], revised, calls[16:])
	f.Want(want)
	if after := dataFiles(f); slices.ContainsFunc(before, func(path string) bool { return !slices.Contains(after, path) }) || deletedRows(f) != 10 {
		t.Fatalf("files went from %v to %v, with %d deleted rows", before, after, deletedRows(f))
	}

	f.Compact()
	f.Want(want)
	if vectors := f.Latest().Index.Vectors; len(vectors) > 0 {
		t.Fatalf("compact left %v", vectors)
	}
	f.Vacuum()
	f.WantNoWaste()
}

func TestTheWriteModeIsRemembered(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 20, 2, 3)
	load := func(mode table.Mode, writeMode table.WriteMode) error {
		options := tabletest.CallOptions(mode)
		options.WriteMode = writeMode
		_, err := table.Rewrite(t.Context(), f.Store, f.Dump(calls), options)
		return err
	}
	alter := func(mode table.WriteMode) *table.AlterReport {
		report, err := table.Alter(t.Context(), f.Store, table.AlterOptions{WriteMode: mode})
		f.Must(err)
		return report
	}
	f.WantError(load(table.Create, "mor"), table.ErrUsage, "copy or merge")
	if f.Must(load(table.Create, table.CopyMode)); slices.Contains(f.Latest().Features, snapshot.FeatureDeletionVectors) {
		t.Error("copy mode needs a feature")
	}
	f.WantError(load(table.Append, table.MergeMode), table.ErrUsage, "--write-mode merge")
	if report := alter(table.MergeMode); report.FilesRewritten > 0 || !slices.Contains(f.Latest().Features, snapshot.FeatureDeletionVectors) {
		t.Errorf("got %+v and the features %v", report, f.Latest().Features)
	}
	f.Must(load(table.Overwrite, ""))
	if report := f.Delete("id = 0 OR day = '2026-03-03' AND id < 4"); report.FilesMarked != 2 || deletedRows(f) != 3 {
		t.Errorf("got %+v", report)
	}
	if report := f.Delete("day = '2026-03-03'"); report.Rows != 8 || report.FilesDropped != 1 || deletedRows(f) != 1 {
		t.Errorf("got %+v", report)
	}
	f.Append(calls[1:2])
	if report := alter(table.CopyMode); report.FilesRewritten != 1 || report.FilesKept != 1 || deletedRows(f) > 0 {
		t.Errorf("got %+v", report)
	}
	if report := f.Delete("id = 2"); report.FilesRewritten != 1 || deletedRows(f) > 0 {
		t.Errorf("got %+v", report)
	}
	f.Want(calls[1:2], tabletest.Without(calls, func(c tabletest.Call) bool { return c.ID < 4 || c.Day == 3 }))
}

func TestARowThatNeverWonIsNeverPublished(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 10, 2)
	f.Load(tabletest.Merging(), slices.Concat(calls, tabletest.Revised(calls[:3], 2)))
	f.Append(slices.Concat(calls[:1], tabletest.Calls(10, 2, 2)))
	if f.Want(tabletest.Revised(calls[:3], 2), calls[3:], tabletest.Calls(10, 2, 2)); deletedRows(f) > 0 {
		t.Errorf("%d rows were published as deleted", deletedRows(f))
	}
}

func TestErasureInMergeMode(t *testing.T) {
	f, calls, options := tabletest.NewFixture(t), tabletest.Calls(0, 20, 2), tabletest.Merging()
	calls[7].Note, calls[8].Note, options.Compression = "zz-secret", "another", "none"
	stored := func() bool {
		return slices.ContainsFunc(f.Names(""), func(name string) bool {
			data, err := storage.ReadAll(t.Context(), f.Store, name)
			f.Must(err)
			return bytes.Contains(data, []byte(calls[7].Note))
		})
	}
	f.Load(options, calls)
	f.Delete("id = 7")
	if f.Vacuum(); !stored() {
		t.Fatal("the test cannot see the value")
	}
	f.Compact()
	if f.Vacuum(); stored() {
		t.Error("the value is still stored")
	}
	f.Want(calls[:7], calls[8:])
	f.WantNoWaste()
}

func TestDamagedVectorsStopReadersUntilARollback(t *testing.T) {
	for _, lost := range []bool{false, true} {
		f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 20, 2)
		f.Load(tabletest.Merging(), calls)
		f.Delete("id = 7")
		object := f.Latest().Index.Vectors[0].Object()
		data, err := storage.ReadAll(t.Context(), f.Store, object)
		f.Must(err)
		data[20] ^= 1
		if f.Must(f.Store.Put(t.Context(), object, data)); lost {
			f.Must(f.Store.Delete(t.Context(), object))
		}
		opened, err := table.Open(t.Context(), f.Store, table.Options{})
		if err == nil {
			_, _, err = tabletest.Collect(opened.Scan(t.Context(), table.Query{}))
			f.Must(opened.Close())
		}
		f.WantError(err, table.ErrData, "orcsmith rollback")
		_, err = table.Compact(t.Context(), f.Store, predicate.Expr{}, table.UpkeepOptions{})
		f.WantError(err, table.ErrData, object)
		report, err := table.Verify(t.Context(), f.Store, table.VerifyOptions{Where: tabletest.Where(t, "day = '2026-03-02'")})
		if f.Must(err); len(report.Damaged) != 1 || report.Damaged[0].Object != object {
			t.Errorf("verify found %v", report.Damaged)
		}
		_, err = table.Rollback(t.Context(), f.Store, 1, table.RollbackOptions{})
		f.Must(err)
		f.Vacuum()
		f.Want(calls)
	}
}

// mergeDir holds a table with deletion vectors. It must never be written again.
const mergeDir = "testdata/merge"

var createMerge = flag.Bool("create-merge", false, "create "+mergeDir+", which must not exist")

func TestStoredVectorsAreReadAndWrittenTo(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 400, 2, 3)
	revised := tabletest.Revised(calls[200:204], 2)
	store, err := storage.Open(t.Context(), mergeDir, storage.Options{})
	f.Must(err)
	if *createMerge {
		f.Must(os.Mkdir(mergeDir, 0o750))
		for _, some := range [][]tabletest.Call{calls, revised} {
			// Standard input leaves no path in the ledger.
			options := tabletest.Merging()
			options.Input.Stdin = strings.NewReader(tabletest.CSV(some))
			_, err = table.Rewrite(t.Context(), store, []string{"-"}, options)
			f.Must(err)
		}
		f.On(store).Delete("id < 100")
	}
	f = f.On(store).Clone()
	earlier, _ := f.Query(2, "")
	columntest.EqualRows(t, earlier, tabletest.Rows(calls[:200], revised, calls[204:]))
	if f.Want(calls[100:200], revised, calls[204:]); deletedRows(f) != 104 {
		t.Errorf("%d rows are deleted", deletedRows(f))
	}
	f.Append(tabletest.Revised(calls[100:102], 2))
	f.Compact()
	f.Want(tabletest.Revised(calls[100:102], 2), calls[102:200], revised, calls[204:])
}
