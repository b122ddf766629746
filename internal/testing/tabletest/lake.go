package tabletest

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// PutCalls writes a file as another engine would: in arrival order, and here without compression.
func (f Fixture) PutCalls(name string, calls []Call) {
	f.Helper()
	file := orctest.Write(f, orcwriter.Options{Compression: orcwriter.None}, columntest.Batch(f, CallSchema, Rows(calls)...))
	f.Must(f.Store.Put(f.Context(), name, file))
}

// FillLake writes two files into each of some folders, day=2 and onwards.
func (f Fixture) FillLake(folders int) {
	f.Helper()
	for day := 2; day < 2+folders; day++ {
		for file := range 2 {
			f.PutCalls(fmt.Sprintf("day=%d/part-%d.orc", day, file), Calls(1000*day+100*file, 100, day))
		}
	}
}

// Optimizing returns options that leave nothing to plan.
func Optimizing() table.OptimizeOptions {
	return table.OptimizeOptions{Key: "caller", Sort: []string{"id"}, Bloom: []string{}, Resources: Resources()}
}

// Optimize optimizes the lake.
func (f Fixture) Optimize(options table.OptimizeOptions) *table.OptimizeReport {
	f.Helper()
	report, err := table.Optimize(f.Context(), f.Store, options)
	f.Must(err)
	return report
}

// Files returns the content of every object but orcsmith's own.
func (f Fixture) Files() map[string]string {
	files := map[string]string{}
	for _, name := range f.Names("") {
		if !strings.HasPrefix(name, snapshot.Root) {
			data, err := storage.ReadAll(f.Context(), f.Store, name)
			f.Must(err)
			files[name] = string(data)
		}
	}
	return files
}

// WantFiles checks that [Fixture.Files] are these, byte for byte.
func (f Fixture) WantFiles(want map[string]string) {
	f.Helper()
	if got := f.Files(); !maps.Equal(got, want) {
		f.Fatalf("the files are %q, want %q with their first content", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

// ListedRows returns the sorted rows that an engine finds by listing, each after its folder.
func (f Fixture) ListedRows() (rows []string) {
	f.Helper()
	for name, content := range f.Files() {
		if hive.Hidden(name) {
			continue
		}
		reader, err := orcreader.New(name, bytes.NewReader([]byte(content)), int64(len(content)))
		f.Must(err)
		for batch, err := range reader.Scan(orcreader.Selection{}) {
			f.Must(err)
			for _, row := range columntest.Rows(batch) {
				rows = append(rows, name[:strings.LastIndexByte(name, '/')+1]+row)
			}
		}
	}
	return Sorted(rows)
}

// WantNoRowLost checks a lake of distinct rows at any point of a swap. A listing may show rows
// twice, but our own reader must give each once. listed and queried are the rows from before.
func (f Fixture) WantNoRowLost(listed, queried []string) {
	f.Helper()
	columntest.EqualRows(f, slices.Compact(f.ListedRows()), listed)
	if rows := f.Rows(); rows != nil {
		columntest.EqualRows(f, rows, queried)
	}
}

// Index adopts the lake, or brings its index up to date.
func (f Fixture) Index() *table.IndexReport {
	f.Helper()
	report, err := table.Index(f.Context(), f.Store, table.IndexOptions{Resources: Resources()})
	f.Must(err)
	return report
}

// Rollback rolls the table back.
func (f Fixture) Rollback(to int64) *table.RollbackReport {
	f.Helper()
	report, err := table.Rollback(f.Context(), f.Store, to, table.RollbackOptions{})
	f.Must(err)
	return report
}
