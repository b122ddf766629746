// Package enginetest compares what another engine reads through orcsmith with our own unpruned scan.
//
// It has small seeded tables, random filters in each engine's SQL, and the answers to expect:
//
//	tables := enginetest.BuildAll(t, t.TempDir())
//	url := enginetest.Serve(t, server.Options{Token: "secret"}, tables...).URL
//	route := enginetest.Route{Micros: true}
//	for _, table := range tables {
//		from := " FROM orcsmith.default." + table.Name + " WHERE "
//		for _, f := range table.Filters(route, 1, 20) {
//			rows := run("SELECT count(*), sum(id)" + from + f.SQL(enginetest.Spark))
//			if got, want := enginetest.ParseDigest(t, rows[0]), table.Digest(t, route, f); got != want {
//				t.Errorf("%s: got %v, want %v", f, got, want)
//			}
//		}
//		some := table.SomeRows()
//		rows := run("SELECT " + enginetest.Spark.Names(table.Columns(route)) + from + some.SQL(enginetest.Spark))
//		table.EqualRows(t, route, some, rows)
//	}
//
// To cross a query with a compaction, take its digest, start it, call [Table.MoveFiles], and let it end.
package enginetest

import (
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Route says how an engine sees a table. The zero value sees it as we do.
type Route struct {
	// Micros cuts times to microseconds, towards the past, before they are tested or shown.
	Micros bool
	// IEEE makes NaN neither less than, equal to nor greater than anything, as in Trino and pyarrow.
	// For us, Spark and DuckDB it equals itself and is the greatest.
	IEEE bool
	// Derived adds the partitions that are derived from a time, such as day, after the other columns.
	Derived bool
	// Without names the columns that the engine cannot read.
	Without []string
}

// Table is a table whose first column, id, is a unique bigint. Its answers are those of the newest
// snapshot. It is safe for concurrent use, but for [Table.Append] and [Table.MoveFiles].
type Table struct {
	// Name is its kind, such as [AllTypes], and its name on a server.
	Name  string
	Store storage.Store

	design design
	loads  int
	opened *table.Table
	// sample has rows from all over the table as it was built, with the derived columns.
	sample *column.Batch
}

// BuildAll builds a table of every kind, each in a folder under a local path.
func BuildAll(t testing.TB, dir string) []*Table {
	t.Helper()
	var tables []*Table
	for _, kind := range Kinds {
		store, err := storage.Open(t.Context(), dir+"/"+kind, storage.Options{})
		tabletest.Check(t, err)
		tables = append(tables, Build(t, kind, store))
	}
	return tables
}

// Build writes a table of one of the [Kinds] into an empty store, or if that is nil into a
// temporary folder. The rows are the same every time.
func Build(t testing.TB, kind string, store storage.Store) *Table {
	t.Helper()
	d, known := designs[kind]
	if !known {
		t.Fatalf("no table is of the kind %q", kind)
	}
	if store == nil {
		var err error
		store, err = storage.Open(t.Context(), t.TempDir(), storage.Options{})
		tabletest.Check(t, err)
	}
	b := &Table{Name: kind, Store: store, design: d}
	for range firstLoads {
		b.load(t, d.rows)
	}
	b.index(t)
	b.opened = tabletest.Open(t, store)
	b.takeSample(t)
	if d.merging {
		b.changeRows(t)
	}
	if kind == Empty {
		_, err := table.Delete(t.Context(), store, tabletest.Where(t, "id >= 0"), table.UpkeepOptions{})
		tabletest.Check(t, err)
	}
	return b
}

func (b *Table) takeSample(t testing.TB) {
	const step = 61
	result, err := b.opened.Scan(t.Context(), table.Query{Select: append([]string{"*"}, b.design.derived...)})
	tabletest.Check(t, err)
	b.sample = column.NewBatch(result.Schema())
	for batch, err := range result.Batches() {
		tabletest.Check(t, err)
		var rows []int32
		for row, id := range batch.Columns[0].Ints[:batch.Len] {
			if id%step == 0 {
				rows = append(rows, int32(row))
			}
		}
		b.sample.AppendRows(batch, rows)
	}
}

// Columns returns the columns that the route sees.
func (b *Table) Columns(route Route) []column.Field {
	return slices.DeleteFunc(slices.Clone(b.sample.Schema.Fields), func(f column.Field) bool {
		return slices.Contains(route.Without, f.Name) || !route.Derived && slices.Contains(b.design.derived, f.Name)
	})
}
