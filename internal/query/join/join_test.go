package join_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/filtertest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var seeds = flag.Int("seeds", 40, "the number of random pairs of tables in the property test")

// keyTypes are pairs of which the first widens to the second.
var keyTypes = [][2]string{
	{"bigint", "bigint"}, {"string", "string"}, {"double", "double"}, {"tinyint", "bigint"},
	{"int", "decimal(30,2)"}, {"smallint", "double"}, {"date", "timestamp"}, {"decimal(5,1)", "decimal(12,3)"},
}

// side is a table's rows, whose column 0 is the key, with the keys in the wider type.
type side struct {
	rows *column.Batch
	keys *column.Vector
}

// randomSides draws both sides' keys from one pool, so that they have
// duplicates, nulls and a hot key. The wider side has some keys of its own.
func randomSides(t *testing.T, rng *rand.Rand) [2]side {
	types := keyTypes[rng.IntN(len(keyTypes))]
	narrow := columntest.RandomBatch(rng, columntest.Schema(t, "struct<k:"+types[0]+">"), 60).Columns[0]
	own := columntest.RandomBatch(rng, columntest.Schema(t, "struct<k:"+types[1]+">"), 10).Columns[0]
	wide := column.NewVector(own.Type)
	if err := errors.Join(widen.Append(wide, narrow), widen.Append(wide, own)); err != nil {
		t.Fatal(err)
	}
	pools := []*column.Vector{narrow, wide}
	rng.Shuffle(2, func(i, j int) { pools[i], pools[j] = pools[j], pools[i] })
	var sides [2]side
	for s, pool := range pools {
		schema := columntest.RandomSchema(rng, 3, true)
		schema.Fields[0].Type, schema.Fields[1].Type = pool.Type, &column.Type{Kind: column.Boolean}
		rows := columntest.RandomBatch(rng, schema, 1+rng.IntN(150))
		picks := make([]int32, rows.Len)
		for i := range picks {
			picks[i] = int32(max(0, rng.IntN(pool.Len+10)-10))
		}
		sides[s] = side{rows, column.NewVector(wide.Type)}
		sides[s].keys.AppendRows(wide, picks)
		rows.Columns[0].Reset()
		rows.Columns[0].AppendRows(pool, picks)
	}
	return sides
}

func (s side) write(t *testing.T, rng *rand.Rand, keyed bool) *table.Table {
	store, d := storage.NewMemory(), layout.Definition{}
	if keyed {
		d.Key = "c0"
	}
	if orcwriter.SupportsBloom(s.rows.Columns[0].Type) && rng.IntN(2) == 0 {
		d.Bloom = []string{"c0"}
	}
	if rng.IntN(3) == 0 {
		d.Partitions = []layout.Partition{{Name: "c1", Column: "c1"}}
	}
	for from := 0; from < s.rows.Len; {
		to := min(s.rows.Len, from+1+rng.IntN(3*s.rows.Len))
		tabletest.Append(t, store, d, s.rows.Slice(from, to), tabletest.RandomSizes(rng, to-from))
		from = to
	}
	return tabletest.Open(t, store)
}

// naiveJoin compares every row with every other.
func naiveJoin(l, r side, outer bool) *column.Batch {
	schema := &column.Schema{}
	for s, prefix := range []string{"left.", "right."} {
		for _, f := range []side{l, r}[s].rows.Schema.Fields {
			schema.Fields = append(schema.Fields, column.Field{Name: prefix + f.Name, Type: f.Type})
		}
	}
	joined := column.NewBatch(schema)
	lefts, rights := &column.Batch{Columns: joined.Columns[:3]}, &column.Batch{Columns: joined.Columns[3:]}
	for i := range l.rows.Len {
		before := lefts.Len
		for j := range r.rows.Len {
			if !l.keys.IsNull(i) && sortkey.Compare(l.keys, i, r.keys, j) == 0 {
				lefts.AppendRange(l.rows, i, i+1)
				rights.AppendRange(r.rows, j, j+1)
			}
		}
		if outer && lefts.Len == before {
			lefts.AppendRange(l.rows, i, i+1)
			for _, v := range rights.Columns {
				v.AppendNulls(1)
			}
		}
	}
	joined.Len = lefts.Len
	return joined
}

func TestJoinEqualsNaiveOne(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 4))
			sides, merge := randomSides(t, rng), seed%2 == 0
			left, right := sides[0].write(t, rng, merge), sides[1].write(t, rng, merge || rng.IntN(2) == 0)
			sample := naiveJoin(sides[0], sides[1], true)
			for i := range 12 {
				on := table.JoinOn{Left: "c0", KeepUnmatched: i%2 == 0}
				want := naiveJoin(sides[0], sides[1], on.KeepUnmatched)
				q := table.Query{Select: want.Schema.Names()}
				if i >= 2 {
					condition := filtertest.Random(rng, sample)
					q.Where, want = tabletest.Where(t, condition.SQL), condition.Filter(want)
				}
				if merge {
					q.Memory = 1 << (11 + rng.IntN(18)) // small ones force many ranges, and hot keys in parts
				}
				result, err := left.Join(t.Context(), right, on, q)
				got, stats, err := tabletest.Collect(result, err)
				if err != nil || (stats.Strategy == "merge") != merge {
					t.Fatalf("%v, strategy %q", err, stats.Strategy)
				}
				if got, want := tabletest.Sorted(got), tabletest.Sorted(columntest.Rows(want)); !slices.Equal(got, want) {
					t.Errorf("%+v, %s, memory %d, where %.400s", on, sample.Schema, q.Memory, q.Where)
					columntest.EqualRows(t, got, want)
				}
				if count, err := result.Count(); err != nil || count != int64(want.Len) {
					t.Fatalf("count %d, %v; want %d", count, err, want.Len)
				}
			}
		})
	}
}

func build(t testing.TB, d layout.Definition, schema string, rows int, row func(i int) string) *table.Table {
	texts := make([]string, rows)
	for i := range texts {
		texts[i] = row(i)
	}
	store := storage.NewMemory()
	tabletest.Append(t, store, d, columntest.Batch(t, schema, texts...), tabletest.Sizes{File: 20_000, Stripe: 1000, Group: 100})
	return tabletest.Open(t, store)
}

func callsOf(t testing.TB, d layout.Definition) *table.Table {
	return build(t, d, "struct<msisdn:bigint,seconds:int,plan:string>", 30_000, func(i int) string { return fmt.Sprintf("%d|%d|old", i/10, i*7919%3600) })
}

func subscribersOf(t testing.TB, d layout.Definition) *table.Table {
	return build(t, d, "struct<msisdn:int,name:string,plan:string>", 3000, func(i int) string { return fmt.Sprintf("%d|name %d|plan %d", i, i, i%1000) })
}

func TestKeysPruneTheOtherSide(t *testing.T) {
	keyed := layout.Definition{Key: "msisdn"}
	for name, d := range map[string][2]layout.Definition{
		"merge": {keyed, keyed}, "hash": {keyed, {}}, "hash through a lookup": {{Key: "seconds", Lookups: []string{"msisdn"}}, keyed},
	} {
		calls, subscribers := callsOf(t, d[0]), subscribersOf(t, d[1])
		for _, where := range []string{"right.plan = 'plan 7'", "right.msisdn IN (7, 1007, 2007)"} {
			for _, on := range []table.JoinOn{{Left: "msisdn"}, {Left: "msisdn", KeepUnmatched: true}, {Left: "msisdn", NoPropagation: true}} {
				rows, stats, err := tabletest.Collect(calls.Join(t.Context(), subscribers, on, table.Query{Where: tabletest.Where(t, where)}))
				if err != nil {
					t.Fatal(err)
				}
				if read := stats.Tables[0].RowGroupsRead; len(rows) != 30 || (read > 30) != on.NoPropagation {
					t.Errorf("%s, %s, %+v: %d rows from %d row groups", name, where, on, len(rows), read)
				}
			}
		}
	}
}

func TestParallelRangesKeepKeyOrder(t *testing.T) {
	row := func(i int) string { return fmt.Sprint(i) }
	numbers := build(t, layout.Definition{Key: "n"}, "struct<n:bigint>", 50_000, row)
	rows, _, err := tabletest.Collect(numbers.Join(t.Context(), numbers, table.JoinOn{Left: "n"}, table.Query{Resources: table.Resources{Threads: 3, Memory: 1 << 30}}))
	if err != nil || len(rows) != 50_000 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for i, got := range rows {
		if got != row(i) {
			t.Fatalf("row %d is %s", i, got)
		}
	}
}

func TestCharKeysIgnorePadding(t *testing.T) {
	keyed := layout.Definition{Key: "k"}
	padded := build(t, keyed, "struct<k:char(4)>", 1, func(int) string { return "ab  " })
	bare := build(t, keyed, "struct<k:string>", 2, func(i int) string { return []string{"ab", "abc"}[i] })
	rows, _, err := tabletest.Collect(padded.Join(t.Context(), bare, table.JoinOn{Left: "k"}, table.Query{Select: []string{"right.k"}}))
	if err != nil || !slices.Equal(rows, []string{"ab"}) {
		t.Errorf("got %q, %v", rows, err)
	}
}

func TestNamesAndErrors(t *testing.T) {
	calls, subscribers := callsOf(t, layout.Definition{Key: "msisdn"}), subscribersOf(t, layout.Definition{})
	on := table.JoinOn{Left: "msisdn"}
	result, err := calls.Join(t.Context(), subscribers, on, table.Query{})
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(result.Schema().Names(), " "); got != "msisdn seconds left.plan name right.plan" {
		t.Errorf("the default columns are %s", got)
	}
	for _, c := range []struct {
		on    table.JoinOn
		q     table.Query
		usage bool
		want  string
	}{
		{on, table.Query{Select: []string{"plan"}}, true, "left.plan or right.plan"},
		{on, table.Query{Where: tabletest.Where(t, "nam = 'x'")}, true, `did you mean "name"`},
		{table.JoinOn{Left: "msisdn", Right: "name"}, table.Query{}, true, "left.msisdn, which is bigint, with right.name, which is string"},
		{table.JoinOn{Left: "seconds"}, table.Query{}, true, "right table: unknown column"},
		{on, table.Query{Resources: table.Resources{Memory: 64 << 10, SpillDir: os.DevNull}}, false, "give --spill-dir a folder"},
	} {
		_, _, err := tabletest.Collect(calls.Join(t.Context(), subscribers, c.on, c.q))
		if err == nil || errors.Is(err, table.ErrUsage) != c.usage || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
