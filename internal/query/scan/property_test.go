package scan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/filtertest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var seeds = flag.Int("seeds", 40, "the number of random tables in the property test")

// randomSelect returns some columns' names, perhaps repeated, and those columns.
func randomSelect(rng *rand.Rand, rows *column.Batch) ([]string, *column.Batch) {
	chosen := &column.Batch{Schema: &column.Schema{}, Len: rows.Len}
	for range 1 + rng.IntN(len(rows.Columns)+1) {
		c := rng.IntN(len(rows.Columns))
		chosen.Schema.Fields = append(chosen.Schema.Fields, rows.Schema.Fields[c])
		chosen.Columns = append(chosen.Columns, rows.Columns[c])
	}
	return chosen.Schema.Names(), chosen
}

func TestPrunedEqualsUnprunedEqualsNaive(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var skipped table.ReadStats
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng, store := rand.New(rand.NewPCG(seed, 2)), storage.NewMemory()
			rows, d := tabletest.RandomTable(t, rng, store)
			indexed := tabletest.Open(t, store)
			listed, err := table.OpenFiles(t.Context(), store)
			if err != nil {
				t.Fatal(err)
			}
			for range 20 {
				condition := filtertest.Random(rng, rows)
				names, matching := randomSelect(rng, condition.Filter(rows))
				q := table.Query{Where: tabletest.Where(t, condition.SQL), Select: names, Resources: table.Resources{Memory: 1 << (8 + rng.IntN(22)), Threads: 1 + rng.IntN(3)}}
				same := func(what string, got, want []string) {
					if !slices.Equal(got, want) {
						t.Errorf("%s, %s where %.500s", what, rows.Schema, condition.SQL)
						columntest.EqualRows(t, got, want)
					}
				}
				pruned, stats := tabletest.Scan(t, indexed, q)
				same("pruned against naive", tabletest.Sorted(pruned), tabletest.Sorted(columntest.Rows(matching)))
				skipped.Stripes += stats.Stripes - stats.StripesRead
				skipped.RowGroups += stats.RowGroups - stats.RowGroupsRead
				checkCount(t, indexed, q, len(pruned))

				if d.Partitions == nil { // a listing takes their booleans for text
					fromFooters, _ := tabletest.Scan(t, listed, q)
					same("footers against the index", tabletest.Sorted(fromFooters), tabletest.Sorted(pruned))
				}
				q.NoPrune = true
				unpruned, _ := tabletest.Scan(t, indexed, q)
				same("unpruned against pruned", unpruned, pruned)

				q.NoPrune, q.Limit = false, 1+rng.Int64N(int64(len(pruned))+2)
				limited, _ := tabletest.Scan(t, indexed, q)
				same("limited", limited, pruned[:min(len(pruned), int(q.Limit))])
				checkCount(t, indexed, q, len(limited))
			}
		})
	}
	if skipped.Stripes < *seeds*10 || skipped.RowGroups < *seeds*10 {
		t.Errorf("only %d stripes and %d row groups were skipped", skipped.Stripes, skipped.RowGroups)
	}
}

func checkCount(t *testing.T, from *table.Table, q table.Query, want int) {
	t.Helper()
	result, err := from.Scan(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := result.Count(); err != nil || got != int64(want) {
		t.Fatalf("count of %.300s: %d, %v; want %d", q.Where, got, err, want)
	}
}

func TestOrderBy(t *testing.T) {
	for seed := range uint64(12) {
		rng, store := rand.New(rand.NewPCG(seed, 3)), storage.NewMemory()
		rows := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 3, false), 1+rng.IntN(5000))
		tabletest.Append(t, store, layout.Definition{}, rows, tabletest.Sizes{File: rows.Len, Stripe: 700, Group: 100})
		q := table.Query{
			Select: []string{"c2"}, OrderBy: []table.Order{{Column: "c0", Descending: seed%2 == 0}, {Column: "c1"}},
			Limit: int64(seed%3) * 7, Resources: table.Resources{Memory: 256 << 10, SpillDir: t.TempDir()},
		}
		order := make([]int32, rows.Len)
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortStableFunc(order, func(a, b int32) int {
			if first := sortkey.Compare(rows.Columns[0], int(a), rows.Columns[0], int(b)); first != 0 {
				return first * (2*int(seed%2) - 1)
			}
			return sortkey.Compare(rows.Columns[1], int(a), rows.Columns[1], int(b))
		})
		if q.Limit > 0 {
			order = order[:min(len(order), int(q.Limit))]
		}
		want := column.NewBatch(&column.Schema{Fields: rows.Schema.Fields[2:]})
		want.AppendRows(&column.Batch{Columns: rows.Columns[2:]}, order)
		got, _ := tabletest.Scan(t, tabletest.Open(t, store), q)
		columntest.EqualRows(t, got, columntest.Rows(want))
	}
}
