package table_test

import (
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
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
