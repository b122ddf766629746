package splits_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/splits"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/filtertest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
)

// liveRows returns the positions of a split's rows that are not deleted.
func liveRows(s splits.Split) (live []int32) {
	rows := firstRows(int(s.Rows))
	for rest := s.Deleted; len(rest) > 0; {
		kept, first := binary.Uvarint(rest)
		deleted, second := binary.Uvarint(rest[first:])
		live, rows, rest = append(live, rows[:kept]...), rows[kept+deleted:], rest[first+second:]
	}
	return append(live, rows...)
}

// inMergeMode keeps the small row groups, which alter would write anew.
func inMergeMode(t *testing.T, store storage.Store) tabletest.Fixture {
	txn, err := commit.Begin(t.Context(), store, snapshot.Alter, nil)
	tabletest.Check(t, err)
	_, err = txn.Commit(t.Context(), func(a *commit.Attempt) error {
		a.Next.Definition = new(*a.Base.Definition)
		a.Next.Definition.WriteMode = layout.Merge
		return nil
	})
	tabletest.Check(t, txn.End(t.Context(), err))
	return tabletest.Fixture{TB: t, Store: store}
}

func TestSplitsGiveExactlyTheLiveMatches(t *testing.T) {
	var ofGroups, ofStripes int
	for seed := range uint64(40) {
		rng, store := rand.New(rand.NewPCG(seed, 8)), storage.NewMemory()
		all, _ := tabletest.RandomTable(t, rng, store)
		f, live := inMergeMode(t, store), columntest.Rows(all)
		for range 3 {
			condition := filtertest.Random(rng, all)
			if gone := columntest.Rows(condition.Filter(all)); len(gone) < all.Len/2 {
				f.Delete(condition.SQL)
				live = slices.DeleteFunc(live, func(row string) bool { return slices.Contains(gone, row) })
			}
		}
		e := open(t, store)
		if got, _ := e.read(splits.Request{Columns: []string{}}); got.Len != len(live) {
			t.Fatalf("seed %d: counted %d rows, want %d", seed, got.Len, len(live))
		}
		for range 20 {
			condition := filtertest.Random(rng, all)
			got, planned := e.read(splits.Request{Where: condition.SQL, Columns: all.Schema.Names(), PageSize: rng.IntN(4), SplitBytes: rng.Int64N(2)})
			want := slices.DeleteFunc(columntest.Rows(condition.Filter(all)), func(row string) bool { return !slices.Contains(live, row) })
			if got := columntest.Rows(condition.Filter(got)); !slices.Equal(tabletest.Sorted(got), tabletest.Sorted(want)) {
				t.Fatalf("seed %d, %s where %.500s: %d rows, want %d", seed, all.Schema, condition.SQL, len(got), len(want))
			}
			for _, s := range planned {
				if s.Deleted != nil && s.RowGroups != nil {
					ofGroups++
				} else if s.Deleted != nil {
					ofStripes++
				}
			}
		}
	}
	if ofGroups < 20 || ofStripes < 20 {
		t.Errorf("only %d splits of row groups, and %d of stripes, had deleted rows", ofGroups, ofStripes)
	}
}

func TestDeletedRowsAreRequiredAndNotCounted(t *testing.T) {
	store := numbers(t)
	f := inMergeMode(t, store)
	want := func(rows int64, requires ...string) {
		t.Helper()
		e := open(t, store)
		reply, err := splits.Plan(t.Context(), store, e.view, splits.Request{})
		tabletest.Check(t, err)
		var listed int64
		for _, s := range reply.Splits {
			listed += int64(len(liveRows(s)))
		}
		if reply.Estimate.Rows != rows || listed != rows || !slices.Equal(reply.Requires, requires) {
			t.Errorf("%d rows are estimated and %d listed, and the reply requires %v", reply.Estimate.Rows, listed, reply.Requires)
		}
		if got, _ := e.read(splits.Request{Columns: []string{"id"}, Limit: 15_000}); got.Len < 15_000 {
			t.Errorf("a limit of 15,000 gave %d rows", got.Len)
		}
	}
	want(60_000)
	f.Delete("id < 20")
	want(59_990, "deleted-rows")
	f.Compact()
	want(59_990)
}
