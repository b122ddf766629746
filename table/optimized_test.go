package table_test

import (
	"flag"
	"os"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// optimizedDir holds a lake of format 2 with the feature "swaps". It must never be written again.
const optimizedDir = "testdata/optimized"

var createOptimized = flag.Bool("create-optimized", false, "create "+optimizedDir+", which must not exist")

func TestAnOptimizedLakeIsReadAndRolledBack(t *testing.T) {
	f := tabletest.NewFixture(t)
	store, err := storage.Open(t.Context(), optimizedDir, storage.Options{})
	f.Must(err)
	if *createOptimized {
		f.Must(os.Mkdir(optimizedDir, 0o750))
		f.FillLake(2)
		f.Optimize(tabletest.Optimizing())
		f.CopyTo(store)
	}
	originals := tabletest.NewFixture(t)
	originals.FillLake(2)
	originals.Index()

	f = f.On(store).Clone()
	columntest.EqualRows(t, f.Latest().Features, []string{"swaps"})
	columntest.EqualRows(t, f.Rows(), originals.Rows())
	f.WantSound()
	if report := f.Optimize(table.OptimizeOptions{}); report.Snapshot != 0 || report.Key != "caller" {
		t.Errorf("the plan or its files were not recognised: %+v", report)
	}
	f.Rollback(1)
	columntest.EqualRows(t, f.Names("day="), originals.Names("day="))
	columntest.EqualRows(t, f.ListedRows(), originals.ListedRows())
	f.Vacuum()
	f.WantSound()
	f.WantNoWaste()
}
