package commit_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

var modelSeeds = flag.Uint64("model-seeds", 12, "how many random histories TestAgreesWithAModel tries")

// state is what one snapshot should hold.
type state struct {
	calls []tabletest.Call
	// ingested counts the landed files that the ledger has.
	ingested int
	keyed    bool
}

// model applies each operation to a table and to a list of calls.
type model struct {
	tabletest.Fixture
	rng *rand.Rand
	state
	kept   map[int64]state
	landed [][]tabletest.Call
	// serial numbers the calls, and makes each correction's version unique.
	serial int
}

func TestAgreesWithAModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &model{Fixture: tabletest.NewFixture(t), rng: rand.New(rand.NewPCG(seed, 7)), kept: map[int64]state{}}
			operations := []func(){
				m.appendCalls, m.appendCalls, m.ingest, m.ingest, m.correct, m.overwrite, m.overwritePartitions,
				m.deleteSome, m.deleteSome, func() { m.Compact() }, m.rollback, m.vacuum, m.index, m.export,
			}
			m.appendCalls()
			for range 30 {
				m.check()
				operations[m.rng.IntN(len(operations))]()
			}
			m.checkHistory()
		})
	}
}

func (m *model) fresh() []tabletest.Call {
	count, day := 1+m.rng.IntN(40), 1+m.rng.IntN(3)
	calls := tabletest.Calls(m.serial, count, day, day+m.rng.IntN(2))
	if m.serial += count; m.rng.IntN(8) == 0 {
		calls[0].Note = "noted"
	}
	return calls
}

// add keeps, once the table has a record key, the greatest version of each id and day.
func (m *model) add(calls []tabletest.Call) {
	m.calls = slices.Clone(m.calls)
	for _, call := range calls {
		i := slices.IndexFunc(m.calls, func(c tabletest.Call) bool { return c.ID == call.ID && c.Day == call.Day })
		if i < 0 || !m.keyed {
			m.calls = append(m.calls, call)
		} else if call.Version > m.calls[i].Version {
			m.calls[i] = call
		}
	}
}

func (m *model) appendCalls() {
	calls := m.fresh()
	m.Append(calls)
	m.add(calls)
}

func (m *model) ingest() {
	for range m.rng.IntN(3) {
		m.landed = append(m.landed, m.fresh())
		m.Write(fmt.Sprintf("%d.csv", m.rng.Uint64()), tabletest.CSV(m.landed[len(m.landed)-1]))
	}
	report, err := table.Ingest(m.Context(), m.Store, []string{m.Dir}, table.IngestOptions{RewriteOptions: tabletest.CallOptions(table.Append)})
	m.Must(err)
	if len(report.Loaded) != len(m.landed)-m.ingested {
		m.Fatalf("loaded %d files, want %d", len(report.Loaded), len(m.landed)-m.ingested)
	}
	m.add(slices.Concat(m.landed[m.ingested:]...))
	m.ingested = len(m.landed)
}

// correct sends newer and older versions of calls, some twice and some with another caller.
func (m *model) correct() {
	calls := m.fresh()
	known := slices.Concat(m.calls, calls)
	for range 10 {
		call := known[m.rng.IntN(len(known))]
		m.serial++
		call.Version, call.Caller = m.serial*(m.rng.IntN(2)*2-1), call.Caller+m.rng.IntN(2)
		calls = append(calls, call)
	}
	m.Load(tabletest.Correcting(), calls)
	m.keyed = true
	m.add(calls)
}

func (m *model) overwrite() {
	options := tabletest.CallOptions(table.Overwrite)
	options.Force, m.calls, m.keyed = true, m.fresh(), false
	m.Load(options, m.calls)
}

func (m *model) overwritePartitions() {
	calls := m.fresh()
	m.Load(tabletest.CallOptions(table.OverwritePartitions), calls)
	m.calls = tabletest.Without(m.calls, func(old tabletest.Call) bool {
		return slices.ContainsFunc(calls, func(c tabletest.Call) bool { return c.Day == old.Day })
	})
	m.add(calls)
}

func (m *model) condition() (string, func(tabletest.Call) bool) {
	day, caller, id := 1+m.rng.IntN(4), 100+m.rng.IntN(10), m.rng.IntN(m.serial)
	switch m.rng.IntN(4) {
	case 0:
		return fmt.Sprintf("day = '2026-03-%02d'", day), func(c tabletest.Call) bool { return c.Day == day }
	case 1:
		return fmt.Sprintf("caller = %d AND at >= '2026-03-%02d'", caller, day), func(c tabletest.Call) bool { return c.Caller == caller && c.Day >= day }
	case 2:
		return fmt.Sprintf("id IN (%d, %d)", id, id/2), func(c tabletest.Call) bool { return c.ID == id || c.ID == id/2 }
	default:
		return fmt.Sprintf("id BETWEEN %d AND %d", id, id+30), func(c tabletest.Call) bool { return c.ID >= id && c.ID <= id+30 }
	}
}

func (m *model) deleteSome() {
	where, matches := m.condition()
	rest := tabletest.Without(m.calls, matches)
	if got, want := m.Delete(where).Rows, len(m.calls)-len(rest); got != int64(want) {
		m.Fatalf("%s: deleted %d rows, want %d", where, got, want)
	}
	m.calls = rest
}

func (m *model) anyKept() int64 { return slices.Sorted(maps.Keys(m.kept))[m.rng.IntN(len(m.kept))] }

func (m *model) rollback() {
	to := m.anyKept()
	_, err := table.Rollback(m.Context(), m.Store, to, table.RollbackOptions{})
	m.Must(err)
	m.state = m.kept[to]
}

func (m *model) vacuum() {
	m.checkHistory()
	history, err := table.History(m.Context(), m.Store, table.HistoryOptions{})
	m.Must(err)
	options := tabletest.VacuumAll()
	options.OlderThan = time.Since(history[m.rng.IntN(len(history))].Time)
	_, err = table.Vacuum(m.Context(), m.Store, options)
	m.Must(err)
}

func (m *model) index() {
	_, err := table.Index(m.Context(), m.Store, table.IndexOptions{Lookups: []string{"id"}, Resources: tabletest.Resources()})
	m.Must(err)
}

func (m *model) export() {
	_, err := table.ExportIceberg(m.Context(), m.Store, table.ExportOptions{})
	m.Must(err)
}

// check notes the new snapshots, and compares the newest, whole and pruned.
func (m *model) check() {
	latest := m.Latest()
	maps.DeleteFunc(m.kept, func(number int64, _ state) bool { return number < latest.Oldest() })
	for number := latest.Oldest(); number <= latest.Number; number++ {
		if _, known := m.kept[number]; !known {
			m.kept[number] = m.state
		}
	}
	columntest.EqualRows(m, m.Rows(), tabletest.Rows(m.calls))
	where, matches := m.condition()
	rows, _ := m.Query(0, where)
	columntest.EqualRows(m, rows, tabletest.Rows(tabletest.Without(m.calls, func(c tabletest.Call) bool { return !matches(c) })))
	// Files that an export names stay in the folder.
	if strays := m.WantWhole().Stray; len(strays) > 0 && len(latest.Exports) == 0 {
		m.Fatalf("stray files: %v", strays)
	}
}

func (m *model) checkHistory() {
	m.check()
	history, err := table.History(m.Context(), m.Store, table.HistoryOptions{})
	m.Must(err)
	if len(history) != len(m.kept) {
		m.Fatalf("history has %d snapshots, want %d", len(history), len(m.kept))
	}
	for _, commit := range history {
		rows, _ := m.Query(commit.Snapshot, "")
		columntest.EqualRows(m, rows, tabletest.Rows(m.kept[commit.Snapshot].calls))
		if commit.Rows != int64(len(rows)) {
			m.Fatalf("history gives snapshot %d %d rows, want %d", commit.Snapshot, commit.Rows, len(rows))
		}
	}
}
