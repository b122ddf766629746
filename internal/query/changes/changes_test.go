package changes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

func between(f tabletest.Fixture, from, to int64, resources table.Resources) ([]string, table.Stats, error) {
	t, err := table.Open(f.Context(), f.Store, table.Options{Snapshot: to, CacheBytes: 1 << 20})
	f.Must(err)
	defer t.Close()
	rows, stats, err := tabletest.Collect(t.Changes(f.Context(), from, table.Query{Resources: resources}))
	for i, row := range rows {
		rows[i] = strings.TrimSuffix(row, "|NULL") // as the fixture leaves out a null note
	}
	return rows, stats, err
}

// difference returns the changes that make some sorted rows into others.
func difference(before, after []string) (changes []string) {
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0] < after[0]:
			changes, before = append(changes, "delete|"+before[0]), before[1:]
		case len(before) == 0 || after[0] < before[0]:
			changes, after = append(changes, "insert|"+after[0]), after[1:]
		default:
			before, after = before[1:], after[1:]
		}
	}
	return tabletest.Sorted(changes)
}

func takeStep(f tabletest.Fixture, rng *rand.Rand, options table.RewriteOptions, version int) {
	calls := tabletest.Revised(tabletest.Calls(rng.IntN(300), 1+rng.IntN(60), 2+rng.IntN(3), 2), version*rng.IntN(2))
	switch n := rng.IntN(12); {
	case n < 4:
		f.Load(options, calls)
	case n == 4:
		options.Mode = table.OverwritePartitions
		f.Load(options, calls)
	case n < 8:
		f.Delete(fmt.Sprintf("caller = %d AND id > %d", rng.IntN(10), rng.IntN(300)))
	case n < 10:
		f.Compact()
	case n == 10:
		f.Rollback(1 + rng.Int64N(f.Latest().Number))
	default:
		f.Index()
	}
}

func TestChangesAreTheDifferenceOfAnyTwoSnapshots(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		f, rng := tabletest.NewFixture(t), rand.New(rand.NewPCG(seed, 25))
		options := []table.RewriteOptions{tabletest.CallOptions(table.Append), tabletest.Correcting(), tabletest.Merging()}[seed%3]
		f.Load(options, tabletest.Calls(0, 300, 2, 3, 4))
		for version := range 14 {
			takeStep(f, rng, options, version)
		}
		states := [][]string{nil}
		for number := range f.Latest().Number {
			rows, _ := f.Query(number+1, "")
			states = append(states, rows)
		}
		for range 20 {
			to := 1 + rng.IntN(len(states)-1)
			from := rng.IntN(to + 1)
			got, _, err := between(f, int64(from), int64(to), table.Resources{Memory: 1 << (14 + rng.IntN(12)), SpillDir: t.TempDir()})
			f.Must(err)
			if !slices.IsSortedFunc(got, func(a, b string) int { return int(a[0]) - int(b[0]) }) {
				t.Fatalf("seed %d: an insert comes before a delete", seed)
			}
			columntest.EqualRows(t, tabletest.Sorted(got), difference(states[from], states[to]))
		}
	}
}

func TestOnlyWhatChangedIsRead(t *testing.T) {
	t.Parallel()
	f := tabletest.NewFixture(t)
	f.Load(tabletest.Merging(), tabletest.Calls(0, 900, 2, 3, 4))
	f.Append(tabletest.Calls(900, 900, 2, 3, 4))
	f.Compact()
	if rows, stats, err := between(f, 2, 3, table.Resources{}); err != nil || len(rows) > 0 || stats.Tables[0].FilesRead > 0 {
		t.Errorf("a compaction gave %d rows, %+v, %v", len(rows), stats, err)
	}
	f.Delete("id = 5")
	f.Compact()
	if rows, stats, err := between(f, 2, 0, table.Resources{}); err != nil || len(rows) != 1 || stats.Tables[0].FilesRead != 1 {
		t.Errorf("a delete between compactions gave %v, %+v, %v", rows, stats, err)
	}
}

func TestEarlierRowsTakeLaterColumnsOrAreRefused(t *testing.T) {
	t.Parallel()
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 3, 2)
	f.Load(tabletest.Correcting(), calls)
	noted := tabletest.Revised(calls[:1], 2)
	noted[0].Note = "new"
	f.Append(noted)
	_, err := table.Alter(t.Context(), f.Store, table.AlterOptions{PartitionBy: "none"})
	f.Must(err)
	got, _, err := between(f, 1, 0, table.Resources{})
	f.Must(err)
	columntest.EqualRows(t, got, []string{"delete|" + calls[0].Row(), "insert|" + noted[0].Row()})

	_, err = table.Alter(t.Context(), f.Store, table.AlterOptions{Drop: []string{"note"}})
	f.Must(err)
	_, _, err = between(f, 2, 0, table.Resources{})
	f.WantError(err, table.ErrUsage, `snapshot 4 dropped or renamed the column "note"`)
	f.Vacuum()
	_, _, err = between(f, 2, 0, table.Resources{})
	f.WantError(err, table.ErrUsage, "expired")
}
