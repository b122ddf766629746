package sql_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// lake is some tables, by name.
type lake map[string]*table.Table

func (l lake) run(t testing.TB, text string, options table.SQLOptions) (*table.Result, error) {
	options.Table = func(_ context.Context, name string) (*table.Table, error) { return l[name], nil }
	return table.SQL(t.Context(), text, options)
}

func (l lake) rows(t testing.TB, text string, options table.SQLOptions) []string {
	t.Helper()
	rows, _, err := tabletest.Collect(l.run(t, text, options))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return rows
}

func (l lake) add(t testing.TB, name string, def layout.Definition, sizes tabletest.Sizes, commits ...*column.Batch) {
	store := storage.NewMemory()
	for _, rows := range commits {
		tabletest.Append(t, store, def, rows, sizes)
	}
	l[name] = tabletest.Open(t, store)
}

const randomSchema = "struct<id:bigint,k:bigint,n:int,price:decimal(9,2),big:decimal(24,3),f:double,s:string,d:date,ts:timestamp,b:boolean>"

type dice struct{ *rand.Rand }

func (d dice) of(choices ...string) string { return choices[d.IntN(len(choices))] }
func (d dice) chance(in int) bool          { return d.IntN(in) == 0 }
func (d dice) word() string {
	return d.of("ant", "bee", "Bee", "cat", "cow", "é", "a_b", "zebra and more than 24 bytes")
}
func (d dice) date() string {
	return fmt.Sprintf("%d-%02d-%02d", 2023+d.IntN(2), 1+d.IntN(3), []int{1, 2, 15, 28}[d.IntN(4)])
}

func (d dice) time() string {
	return fmt.Sprintf("2024-%s %02d:%s", d.of("01-31", "02-29", "03-01", "03-04"), d.IntN(3)*11, d.of("00:00", "30:15", "59:59.5"))
}

// randomLake returns tables of several sizes and layouts, and their rows. Each double is a sum of few powers of two, so sums are exact.
func randomLake(t testing.TB, rng *rand.Rand) (lake, map[string][]string) {
	d, l, all := dice{rng}, lake{}, map[string][]string{}
	for i, count := range []int{400, 120, 40, 15, 1} {
		var rows []string
		for id := range count {
			values := []string{
				fmt.Sprint(id), fmt.Sprint(d.IntN(60) - 5), fmt.Sprint(d.IntN(30) - 8), fmt.Sprintf("%.2f", float64(d.IntN(4000)-500)/100),
				fmt.Sprintf("%d.%03d", d.Int64N(1e13)-1e12, d.IntN(1000)), fmt.Sprint(float64(d.IntN(80)-20) / 4), d.word(), d.date(), d.time(), d.of("true", "false"),
			}
			for col := 1; col < len(values); col++ {
				if d.chance(9) {
					values[col] = "NULL"
				}
			}
			rows = append(rows, strings.Join(values, "|"))
		}
		def := layout.Definition{Key: d.of("k", "k", "id", "s"), Lookups: []string{"n"}}
		def.Sort, def.Bloom = []string{def.Key}, []string{def.Key}
		def.Partitions, _ = layout.ParsePartitions(d.of("", "day(ts)", "b"))
		name := fmt.Sprint("t", i)
		l.add(t, name, def, tabletest.RandomSizes(rng, count/2), columntest.Batch(t, randomSchema, rows[:count/3]...), columntest.Batch(t, randomSchema, rows[count/3:]...))
		all[name] = rows
	}
	return l, all
}

// The kinds of value that a random expression has.
const (
	whole = iota
	exact
	float
	text
	day
	moment
	truth
	kinds
)

// writer makes random SQL that DuckDB runs too.
type writer struct {
	dice
	aliases []string
}

func (w *writer) column(names ...string) string { return w.of(w.aliases...) + "." + w.of(names...) }

func (w *writer) leaf(kind int) string {
	if w.chance(4) {
		return w.literal(kind)
	}
	return w.column([][]string{{"id", "k", "n"}, {"price", "big"}, {"f"}, {"s"}, {"d"}, {"ts"}, {"b"}}[kind]...)
}

func (w *writer) literal(kind int) string {
	return []string{
		fmt.Sprint(w.IntN(40) - 5), fmt.Sprintf("%.1f", float64(w.IntN(300))/10), fmt.Sprint(float64(w.IntN(40))/4, "e0"),
		"'" + w.word() + "'", "DATE '" + w.date() + "'", "TIMESTAMP '" + w.time() + "'", w.of("TRUE", "FALSE"),
	}[kind]
}

func (w *writer) value(kind, depth int) string {
	if depth == 0 || w.chance(3) {
		return w.leaf(kind)
	}
	of := func(kinds ...int) string { return w.value(kinds[w.IntN(len(kinds))], depth-1) }
	alike := map[int][]int{exact: {exact, whole}, float: {float, whole}, moment: {moment, day}}[kind]
	alike = append(alike, kind)
	switch w.IntN(8) {
	case 0:
		return fmt.Sprintf("CASE WHEN %s THEN %s WHEN %s THEN %s%s END", of(truth), of(kind), of(truth), w.of(of(alike...), "NULL"), w.of("", " ELSE "+of(alike...)))
	case 1:
		return fmt.Sprintf("CASE %s WHEN %s THEN %s ELSE %s END", of(whole), of(whole), of(kind), of(alike...))
	case 2:
		return fmt.Sprintf("COALESCE(%s, %s)", of(kind), of(alike...))
	}
	switch kind {
	case whole:
		return w.of(fmt.Sprintf("(%s %s %s)", of(whole), w.of("+", "-", "*", "%"), of(whole)), "(- "+of(whole)+")", fmt.Sprintf("(%s - %s)", w.leaf(day), w.leaf(day)),
			fmt.Sprintf("(%s + %s * %s)", of(whole), of(whole), of(whole)))
	case exact:
		return w.of(fmt.Sprintf("(%s %s %s)", of(exact), w.of("+", "-", "*"), of(whole, exact)), fmt.Sprintf("(%s %% %s)", w.leaf(exact), w.of("7", "0.3", w.column("n"))))
	case float:
		return w.of(fmt.Sprintf("(%s %s %s)", of(float), w.of("+", "-", "*"), of(float, whole)), fmt.Sprintf("(%s / %s)", of(whole, float), w.of("2", "8")))
	case day:
		return fmt.Sprintf("(%s %s %d)", w.leaf(day), w.of("+", "-"), w.IntN(40))
	case moment:
		unit := w.of("second", "minute", "hour", "day", "week", "month", "quarter", "year")
		return w.of(fmt.Sprintf("date_trunc('%s', %s)", unit, of(moment)), fmt.Sprintf("(%s %s INTERVAL %d %s)", of(moment), w.of("+", "-"), w.IntN(14), unit))
	case truth:
		return "(" + w.condition(depth) + ")"
	}
	return w.leaf(kind)
}

func (w *writer) condition(depth int) string {
	if depth > 0 && w.chance(2) {
		return w.of(w.condition(depth-1)+w.of(" AND ", " OR ")+w.condition(depth-1), "NOT ("+w.condition(depth-1)+")")
	}
	kind, not := w.IntN(kinds), w.of("", "", "NOT ")
	subject := w.value(kind, max(depth-1, 0))
	other := func() string {
		if kind <= exact && w.chance(4) {
			return w.value(w.IntN(2), 0)
		}
		return w.of(w.literal(kind), w.literal(kind), w.value(kind, max(depth-1, 0)))
	}
	switch w.IntN(8) {
	case 0:
		return subject + " IS " + not + "NULL"
	case 1:
		return fmt.Sprintf("%s %sIN (%s, %s, %s)", subject, not, other(), other(), w.of(other(), other(), "NULL"))
	case 2:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s", subject, not, other(), other())
	case 3:
		return w.of(w.value(text, 0)+" "+not+"LIKE '"+w.of("c%", "%e%", "_ee", "a_b")+"'", w.column("b"), w.column("b")+" IS "+not+"TRUE")
	}
	return subject + w.of(" = ", " <> ", " < ", " <= ", " > ", " >= ") + other()
}

func (w *writer) from() string {
	w.aliases = []string{"a"}
	from := w.of("t0", "t0", "t1", "t2", "t4") + " a"
	for i := range []int{0, 0, 1, 1, 2, 3}[w.IntN(6)] {
		alias := fmt.Sprint("j", i)
		pairs := [][2]string{{"k", "k"}, {"k", "id"}, {"n", "id"}, {"id", "n"}, {"k", "k"}, {"price", "id"}, {"d", "d"}, {"f", "f"}, {"s", "s"}, {"ts", "ts"}}
		pair, other := pairs[w.IntN(len(pairs))], w.of("t1", "t2", "t2", "t3", "t4")
		if pair[0] == pair[1] && pair[0] != "k" {
			other = "t3" // These have few values, and so many matches.
		}
		on := w.column(pair[0]) + " = " + alias + "." + pair[1]
		if w.chance(5) {
			on += " AND " + alias + ".b = " + w.column("b")
		}
		kind, earlier := w.of("JOIN", "INNER JOIN", "LEFT JOIN", "LEFT OUTER JOIN"), w.aliases
		if w.aliases = []string{alias}; !strings.HasPrefix(kind, "LEFT") {
			w.aliases = append(w.aliases, earlier...)
		}
		if w.chance(4) {
			on += " AND (" + w.condition(1) + ")"
		}
		from, w.aliases = fmt.Sprintf("%s %s %s %s ON %s", from, kind, other, alias, on), append(earlier, alias)
	}
	if !w.chance(3) {
		from += " WHERE " + w.condition(2)
	}
	return from
}

func (w *writer) aggregate(kind int) string {
	switch {
	case kind == whole && !w.chance(3):
		return w.of("count(*)", "count("+w.value(w.IntN(kinds), 1)+")", "count(DISTINCT "+w.value(w.IntN(kinds), 1)+")")
	case kind <= float && !w.chance(3):
		return "sum(" + w.of("", "", "DISTINCT ") + w.value(kind, 2) + ")"
	}
	return w.of("min(", "max(") + w.value(kind, 1) + ")"
}

// oneSelect returns a SELECT whose columns are of some kinds. inexact adds one that two engines may round otherwise.
// In a union decimals stay narrow, as DuckDB rounds those of 38 digits to fit them to each other.
func (w *writer) oneSelect(columns []int, inexact, union bool) string {
	from, grouped := w.from(), w.chance(2)
	var items, keys []string
	for i, kind := range columns {
		item, narrow := w.value(kind, 2), union && kind == exact
		if narrow {
			item = w.leaf(kind)
		}
		switch {
		case grouped && narrow:
			item = "max(" + item + ")"
		case grouped && w.chance(2):
			if item = w.aggregate(kind); kind <= float && w.chance(4) {
				item += w.of(" + ", " * ") + w.aggregate(whole)
			}
		case grouped && strings.Contains(item, "a."):
			keys = append(keys, w.of(item, fmt.Sprint(i+1), fmt.Sprint("c", i)))
		case grouped:
			keys = append(keys, fmt.Sprint(i+1))
		}
		items = append(items, fmt.Sprintf("%s AS c%d", item, i))
	}
	if inexact && grouped {
		items = append(items, w.of("avg("+w.value(w.IntN(3), 1)+")", "sum("+w.value(exact, 1)+") / count(*)"))
	} else if inexact {
		items = append(items, w.value(w.IntN(3), 1)+" / "+w.value(w.IntN(2), 1))
	}
	if grouped && w.chance(4) {
		keys = append(keys, w.column("k", "s"))
	}
	if len(keys) > 0 {
		from += " GROUP BY " + strings.Join(keys, ", ")
	}
	if grouped && w.chance(3) {
		from += " HAVING " + w.aggregate(whole) + w.of(" > ", " <= ") + fmt.Sprint(w.IntN(6))
	}
	distinct := ""
	if !inexact && w.chance(5) {
		distinct = "DISTINCT "
	}
	return "SELECT " + distinct + strings.Join(items, ", ") + " FROM " + from
}

// statement returns a random one, and whether it fixes the order of its rows.
func (w *writer) statement() (text string, ordered bool) {
	columns := make([]int, 1+w.IntN(4))
	for i := range columns {
		columns[i] = w.IntN(kinds)
	}
	inexact, further := w.chance(4), max(0, w.IntN(12)-9)
	text = w.oneSelect(columns, inexact, further > 0)
	for range further {
		text += " UNION ALL " + w.oneSelect(columns, inexact, true)
	}
	if inexact || w.chance(2) {
		return text, false
	}
	var levels []string
	for _, i := range w.Perm(len(columns)) {
		levels = append(levels, w.of(fmt.Sprint(i+1), fmt.Sprint("c", i))+w.of("", " ASC", " DESC")+w.of("", "", " NULLS FIRST", " NULLS LAST"))
	}
	return text + " ORDER BY " + strings.Join(levels, ", ") + w.of("", fmt.Sprint(" LIMIT ", w.IntN(30))), true
}

func TestPruningAndSpillingChangeNoAnswer(t *testing.T) {
	t.Parallel()
	answered := 0
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 20))
		l, _ := randomLake(t, rng)
		for range 60 {
			text, ordered := (&writer{dice: dice{rng}}).statement()
			want, _, err := tabletest.Collect(l.run(t, text, table.SQLOptions{NoPrune: true}))
			if err != nil && strings.Contains(err.Error(), "overflow") {
				continue
			}
			got := l.rows(t, text, table.SQLOptions{Resources: table.Resources{Memory: int64(1) << (12 + rng.IntN(16)), SpillDir: t.TempDir()}})
			if tabletest.Check(t, err); !ordered {
				got, want = tabletest.Sorted(got), tabletest.Sorted(want)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s\ngave %d rows, and %d without pruning", seed, text, len(got), len(want))
			}
			answered += min(len(got), 1)
		}
	}
	if answered < 200 {
		t.Errorf("only %d statements gave a row", answered)
	}
}
