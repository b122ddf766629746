package fact_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

var histories = flag.Int("histories", 40, "run so many random histories of a fact")

const modelSchema = "struct<id:bigint,version:bigint,a:bigint,b:int,s:string,at:timestamp,price:decimal(9,2),f:double>"

// model is some tables that change at random.
type model struct {
	*lake
	rng *rand.Rand
	// sizes are the ids given out in each table. keyed tables have a record key.
	sizes   []int
	keyed   []bool
	version int
}

func (m *model) of(choices ...string) string { return choices[m.rng.IntN(len(choices))] }
func (m *model) chance(in int) bool          { return m.rng.IntN(in) == 0 }

func (m *model) row(id int) string {
	m.version++
	values := []string{
		fmt.Sprint(id), fmt.Sprint(m.version), fmt.Sprint(m.rng.IntN(90)), fmt.Sprint(m.rng.IntN(70)), fmt.Sprint("s", m.rng.IntN(60)),
		fmt.Sprintf("2026-03-%02d %02d:%02d:00", 2+id%3, m.rng.IntN(24), m.rng.IntN(4)), fmt.Sprintf("%d.25", m.rng.IntN(50)), fmt.Sprint(m.rng.Float64()),
	}
	for col := 2; col < len(values); col++ {
		if m.chance(12) {
			values[col] = "NULL"
		}
	}
	return strings.Join(values, "|")
}

func (m *model) newRows(t, count int) (rows []string) {
	for range count {
		rows = append(rows, m.row(m.sizes[t]))
		m.sizes[t]++
	}
	return rows
}

func (m *model) addTable(t int) {
	m.sizes, m.keyed = append(m.sizes, 0), append(m.keyed, m.chance(2))
	options := table.RewriteOptions{
		Key: m.of("id", "a", "s"), Sort: []string{}, Bloom: []string{}, PartitionBy: m.of("none", "none", "day(at)"),
		WriteMode: table.WriteMode(m.of("copy", "merge")), Timezone: m.of("", "", "Asia/Tokyo"),
	}
	if m.keyed[t] {
		options.RecordKey, options.Precombine = []string{"id"}, "version"
	}
	m.write(fmt.Sprint("t", t), options, modelSchema, m.newRows(t, 40+m.rng.IntN(60)*m.rng.IntN(4))...)
}

func (m *model) change() {
	t := m.rng.IntN(len(m.sizes))
	name, appending := fmt.Sprint("t", t), table.RewriteOptions{Mode: table.Append}
	switch n := m.rng.IntN(40); {
	case n < 10:
		m.write(name, appending, modelSchema, m.newRows(t, 1+m.rng.IntN(4))...)
	case n < 20: // an update, or a second row with the id
		m.write(name, appending, modelSchema, m.row(m.rng.IntN(m.sizes[t])), m.row(m.rng.IntN(m.sizes[t])))
	case n < 22: // rows that cannot be told apart
		m.write(name, appending, modelSchema, slices.Repeat(m.newRows(t, 1), 3)...)
	case n < 31:
		m.delete(name, "%s = %d", m.of("id", "a", "b"), m.rng.IntN(70))
	case n < 37:
		m.compact(name)
	case n == 37:
		m.compact("fact")
		m.vacuum("fact")
	case n == 38:
		m.vacuum(name)
	default:
		commits, err := table.History(m.Context(), m.store(name), table.HistoryOptions{})
		m.must(err)
		_, err = table.Rollback(m.Context(), m.store(name), commits[m.rng.IntN(len(commits))].Snapshot, table.RollbackOptions{})
		m.must(err)
	}
}

// oneSelect joins up to six tables, some perhaps twice, in a random graph.
func (m *model) oneSelect() string {
	uses := 1 + m.rng.IntN(6)
	column := func(before int, names ...string) string {
		return fmt.Sprintf("u%d.%s", m.rng.IntN(before), m.of(names...))
	}
	from := fmt.Sprintf("t%d u0", m.rng.IntN(len(m.sizes)))
	for i := 1; i < uses; i++ {
		on := fmt.Sprintf("%s = u%d.%s", column(i, "id", "a", "b"), i, m.of("id", "id", "a", "b"))
		if m.chance(6) {
			name := m.of("s", "at")
			on = fmt.Sprintf("u%d.%s = %s", i, name, column(i, name))
		}
		if m.chance(10) {
			on += fmt.Sprintf(" AND %s = u%d.price", column(i, "price"), i)
		} else if m.chance(6) {
			on += fmt.Sprintf(" AND u%d.price > 9", i)
		}
		from += fmt.Sprintf(" %s t%d u%d ON %s", m.of("JOIN", "LEFT JOIN", "LEFT JOIN"), m.rng.IntN(len(m.sizes)), i, on)
	}
	if m.chance(3) {
		from += " WHERE " + m.of(column(uses, "a", "b")+" > 9", column(uses, "id", "s")+" IS NULL OR u0.a < 50", column(uses, "price")+" <= "+column(uses, "a"))
	}
	number, name, when := column(uses, "id", "a", "b"), column(uses, "s"), column(uses, "at")
	switch m.rng.IntN(6) {
	case 0:
		return fmt.Sprintf("SELECT %s AS n, min(%s) AS s, date_trunc('day', %s) AS at, sum(%s) AS price, avg(%s) AS f FROM %s GROUP BY 1, 3%s",
			number, name, when, column(uses, "price"), column(uses, "f"), from, m.of("", " HAVING count(*) > 1"))
	case 1:
		return fmt.Sprintf("SELECT count(DISTINCT %s) AS n, %s AS s, max(%s) AS at, sum(%s) AS price, sum(%s) AS f FROM %s GROUP BY %[2]s, %[7]s",
			number, name, when, column(uses, "price"), column(uses, "f"), from, column(uses, "a", "id"))
	case 2:
		return fmt.Sprintf("SELECT DISTINCT %s AS n, %s AS s, date_trunc('day', %s) AS at, 1.5 AS price, 2e0 AS f FROM %s", number, name, when, from)
	}
	return fmt.Sprintf("SELECT %s AS n, COALESCE(%s, 'none') AS s, %s AS at, %s * 2 AS price, %s AS f FROM %s", number, name, when, column(uses, "price"), column(uses, "f"), from)
}

// killRefresh stops one at a random step. The fact must then be whole, as it was or as it should be.
func (m *model) killRefresh(query string) {
	before := m.rows("SELECT * FROM fact")
	_, _ = m.tryRefresh(faultstore.At(m.store("fact"), 1+m.rng.IntN(45), faultstore.Modes()[m.rng.IntN(3)]))
	if now := m.rows("SELECT * FROM fact"); !slices.Equal(now, before) && !slices.Equal(now, m.rows(query)) {
		m.Fatal("a killed refresh left rows of neither state")
	}
}

func TestAfterEveryRefreshAFactEqualsAFullOne(t *testing.T) {
	t.Parallel()
	var changed, full atomic.Int64
	t.Cleanup(func() {
		if t.Logf("%d incremental refreshes changed rows, and %d were full", changed.Load(), full.Load()); changed.Load() < int64(*histories) {
			t.Error("too few refreshes were incremental")
		}
	})
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := &model{lake: newLake(t), rng: rand.New(rand.NewPCG(seed, 22))}
			for i := range 1 + m.rng.IntN(6) {
				m.addTable(i)
			}
			query := m.oneSelect()
			if m.chance(6) {
				query += " UNION ALL " + m.oneSelect()
			}
			if t.Log(query); m.chance(5) {
				m.resources = table.Resources{Memory: 2 << 20, Threads: 1, SpillDir: t.TempDir()}
			}
			mode := []table.WriteMode{table.CopyMode, table.MergeMode}[seed%2]
			m.create("fact", query, table.RewriteOptions{WriteMode: mode, Key: m.of("n", "s"), Sort: []string{}, Bloom: []string{}, PartitionBy: m.of("none", "day(at)")})
			for range 8 {
				for range 1 + m.rng.IntN(4) {
					m.change()
				}
				if m.chance(3) {
					m.killRefresh(query)
				}
				report := m.refresh("fact")
				m.wantEqual("fact", query)
				if strings.Contains(report.Reason, "lacks a row") {
					t.Fatal("the refresh fell back on a full one, as " + report.Reason)
				}
				if report.Reason != "" {
					full.Add(1)
				} else if report.Inserted+report.Deleted > 0 {
					changed.Add(1)
				}
			}
			if v := m.verify("fact", table.VerifyFactOptions{}); v.Missing+v.Extra > 0 || v.Compared != v.Rows {
				t.Errorf("verify found %+v", v)
			}
			tabletest.Fixture{TB: t, Store: m.store("fact")}.WantWhole()
		})
	}
}
