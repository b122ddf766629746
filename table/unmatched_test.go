package table_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const absent = -1

// listedTable has 20 stripes of 50 rows. The key runs from 0 to 39, and peer is below 60. Either may be null.
func listedTable(t *testing.T, random *rand.Rand) (*table.Table, [][]int64) {
	t.Helper()
	var rows [][]int64
	var stripes []*column.Batch
	for stripe := range int64(20) {
		b := tabletest.Ints("id,key,peer", 50, func(i int64) []int64 {
			row := []int64{stripe*50 + i, stripe*2 + i/25, random.Int64N(60)}
			if stripe > 14 && random.IntN(3) == 0 {
				row[1] = absent
			}
			if random.IntN(3) == 0 {
				row[2] = absent
			}
			rows = append(rows, row)
			return row
		})
		for _, v := range b.Columns {
			for i := range v.Len {
				if v.Ints[i] == absent {
					v.Ints[i] = 0
					v.SetNull(i)
				}
			}
		}
		stripes = append(stripes, b)
	}
	store := storage.NewMemory()
	tabletest.Put(t, store, "a.orc", stripes...)
	tabletest.Index(t, store, table.IndexOptions{})
	return tabletest.Open(t, store), rows
}

// modelList is a list over the key, or over the key and the peer.
type modelList struct {
	width  int
	values []int64
}

func (m modelList) list() []predicate.List {
	list := predicate.List{Columns: []string{"key", "peer"}[:m.width]}
	for _, value := range m.values {
		list.Values = append(list.Values, strconv.FormatInt(value, 10))
	}
	list.Values = slices.Concat(list.Values, list.Values, []string{"misfit"})
	return []predicate.List{list}
}

func (m modelList) holds(row []int64) bool {
	return slices.ContainsFunc(row[1:][:m.width], func(cell int64) bool { return slices.Contains(m.values, cell) })
}

func (m modelList) missingFrom(rows [][]int64) (missing []string) {
	for _, value := range m.values {
		if !slices.ContainsFunc(rows, modelList{m.width, []int64{value}}.holds) {
			missing = append(missing, strconv.FormatInt(value, 10))
		}
	}
	return append(missing, "misfit")
}

func TestListsAgreeWithAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	calls, rows := listedTable(t, random)
	randomList := func() modelList {
		m := modelList{width: 1 + random.IntN(2)}
		for _, value := range random.Perm(70)[:random.IntN(70)] {
			m.values = append(m.values, int64(value))
		}
		return m
	}
	for round := range 300 {
		in, notIn, below := randomList(), randomList(), random.Int64N(1200)
		candidates := slices.DeleteFunc(slices.Clone(rows), func(row []int64) bool { return row[0] >= below || !in.holds(row) })
		matching := slices.DeleteFunc(slices.Clone(candidates), func(row []int64) bool {
			return notIn.holds(row) || slices.Max(row[1:][:notIn.width]) == absent
		})
		q := table.Query{
			Where: predicate.Column("id").Lt(below), In: in.list(), NotIn: notIn.list(), Select: []string{"id"},
			Limit: random.Int64N(3) * random.Int64N(60), FindMissing: random.IntN(4) > 0, NoPrune: random.IntN(8) == 0,
		}
		result, err := calls.Scan(t.Context(), q)
		tabletest.Check(t, err)
		count, err := result.Count()
		tabletest.Check(t, err)
		if want := int64(len(matching)); count != want && (q.Limit == 0 || count != min(want, q.Limit)) {
			t.Fatalf("round %d: %d rows of %d, with a limit of %d", round, count, want, q.Limit)
		}
		reports, err := result.Unmatched()
		tabletest.Check(t, err)
		floors, err := result.RuledOut()
		tabletest.Check(t, err)
		for i, want := range [][]string{in.missingFrom(matching), notIn.missingFrom(candidates)} {
			if r := reports[i]; !slices.Equal(r.Values, want) || r.Unmatched != len(want) || r.Listed != len([]modelList{in, notIn}[i].values)+1 {
				t.Fatalf("round %d: got %+v, want %v", round, r, want)
			}
			if slices.ContainsFunc(floors[i].Values, func(value string) bool { return !slices.Contains(want, value) }) {
				t.Fatalf("round %d: the index rules out %v, but only %v are missing", round, floors[i].Values, want)
			}
		}
	}
}

func TestListsReadLittle(t *testing.T) {
	calls, _ := listedTable(t, rand.New(rand.NewPCG(7, 7)))
	run := func(q table.Query) (before, after table.ReadStats) {
		result, err := calls.Scan(t.Context(), q)
		_, stats, err := tabletest.Collect(result, err)
		tabletest.Check(t, err)
		_, err = result.Unmatched()
		tabletest.Check(t, err)
		return stats.Tables[0], result.Stats().Tables[0]
	}
	if before, after := run(table.Query{In: modelList{1, []int64{3, 17, 99}}.list(), FindMissing: true}); after != before {
		t.Errorf("counting after a whole run took %+v to %+v", before, after)
	}
	if before, after := run(table.Query{In: modelList{1, []int64{3, 99}}.list(), FindMissing: true, Limit: 1}); after.Requests != before.Requests {
		t.Errorf("a value that the index rules out took %+v to %+v", before, after)
	}
	// With one key to a stripe, the bounds show which stripes hold nothing else.
	store := storage.NewMemory()
	var stripes []*column.Batch
	for key := range int64(4) {
		stripes = append(stripes, tabletest.Ints("id,key", 10, func(i int64) []int64 { return []int64{i, key} }))
	}
	tabletest.Put(t, store, "a.orc", stripes...)
	tabletest.Index(t, store, table.IndexOptions{})
	pruned, err := tabletest.Open(t, store).Prune(t.Context(), modelList{1, []int64{0, 2, 3}}.list()[0].NotIn())
	if err != nil || len(pruned.Splits) != 1 || pruned.Splits[0].Stripe != 1 {
		t.Errorf("got %+v, %v", pruned, err)
	}
}
