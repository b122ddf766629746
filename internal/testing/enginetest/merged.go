package enginetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

// The changes to a table in merge mode. The long range empties whole row groups and stripes. The
// others take the least and the greatest id, which the files' bounds still have.
const (
	updateStep  = 7
	longDelete  = "id BETWEEN 9500 AND 31000"
	shortDelete = "id IN (0, 1, 40000, 1020000, 1044999)"
	// mergedRows are left.
	mergedRows = firstLoads*loadRows - 21_501 - 5
)

// areas makes a large partition and a small one.
func areas(_ *rand.Rand, v *column.Vector, rows int) {
	for i := range rows {
		v.AppendBytes([]byte([]string{"north", "south: 5%"}[i%10/9]))
	}
}

// changeRows updates some rows of the second load, and deletes others, in several commits.
func (b *Table) changeRows(t testing.TB) {
	t.Helper()
	all, updates := b.rowsOf(t, 1, loadRows), []int32{}
	for row := 0; row < all.Len; row += updateStep {
		updates = append(updates, int32(row))
		all.Columns[all.Schema.Index("serial")].Ints[row] += 1 << 40
	}
	updated := column.NewBatch(all.Schema)
	updated.AppendRows(all, updates)
	b.write(t, updated)
	f := tabletest.Fixture{TB: t, Store: b.Store}
	f.Delete(longDelete)
	f.Delete(shortDelete)
	index := f.Latest().Index
	if deleted, _ := index.Deleted(); deleted < int64(updated.Len) || len(index.Vectors) < 2 || index.Totals().Rows != mergedRows {
		t.Fatalf("%s has %d live rows, and %d deleted ones in %d runs", b.Name, index.Totals().Rows, deleted, len(index.Vectors))
	}
}

// Query runs a statement in an engine, and returns its rows.
type Query func(statement string) [][]any

// WantLiveTotals asks what an engine might answer from metadata alone, or from too few splits.
// from is the engine's name for the table, as it is now.
func (b *Table) WantLiveTotals(t testing.TB, from string, query Query) {
	t.Helper()
	ids := b.IDs(t, Route{}, b.Where("id", ">=", "0"))
	wanted := map[string]any{
		"SELECT count(*) FROM %s":                               len(ids),
		"SELECT min(id), max(id) FROM %s":                       fmt.Sprint(slices.Min(ids), slices.Max(ids)),
		"SELECT count(id) FROM (SELECT id FROM %s LIMIT 44000)": 44_000,
	}
	if b.design.partitionBy != "" {
		wanted["SELECT count(*) FROM %s WHERE area = 'north'"] = b.Digest(t, Route{}, b.Where("area", "=", "north")).Count
	}
	for statement, want := range wanted {
		if got := fmt.Sprint(query(fmt.Sprintf(statement, from))); got != fmt.Sprintf("[[%v]]", want) {
			t.Errorf(statement+": got %s, want %v", from, got, want)
		}
	}
}

// CompactAndTravel folds in the deletion vectors of a table in merge mode. It then reads each of
// the snapshots that changed rows, whose files have moved, and the newest.
func (b *Table) CompactAndTravel(t testing.TB, from string, query Query) {
	t.Helper()
	f := tabletest.Fixture{TB: t, Store: b.Store}
	last := f.Latest().Number
	if f.Compact(); len(f.Latest().Index.Vectors) > 0 {
		t.Fatalf("%s still has deleted rows", b.Name)
	}
	for number := last - 2; number <= last+1; number++ {
		then, err := table.Open(t.Context(), b.Store, table.Options{Snapshot: number})
		tabletest.Check(t, err)
		result, err := then.Scan(t.Context(), table.Query{Select: []string{"id"}, NoPrune: true})
		tabletest.Check(t, err)
		var want Digest
		for batch, err := range result.Batches() {
			tabletest.Check(t, err)
			want.add(batch.Columns[0].Ints[:batch.Len])
		}
		tabletest.Check(t, then.Close())
		if got := ParseDigest(t, query(fmt.Sprintf("SELECT count(*), sum(id) FROM %s FOR VERSION AS OF %d", from, number))[0]); got != want {
			t.Errorf("%s, snapshot %d: got %v, want %v", b.Name, number, got, want)
		}
	}
}
