package table_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// format1Dir holds a table as the first release wrote it. It must never be written again.
const format1Dir = "testdata/format1"

var createFormat1 = flag.Bool("create-format1", false, "create "+format1Dir+", which must not exist")

// format1 is what went into the table.
type format1 struct{ first, second, corrected, noted []tabletest.Call }

func format1Calls() format1 {
	g := format1{first: tabletest.Calls(0, 2400, 2, 3), second: tabletest.Calls(3000, 60, 3, 4), noted: tabletest.Calls(4000, 3, 5)}
	g.corrected, g.noted[0].Note = tabletest.Revised(g.second[:2], 2), "a new column"
	return g
}

// snapshots returns the calls of each kept snapshot, from 2 on.
func (g format1) snapshots() [][]tabletest.Call {
	loaded, corrected := slices.Concat(g.first, g.second), slices.Concat(g.first, g.corrected, g.second[2:])
	deleted := tabletest.Without(corrected, func(c tabletest.Call) bool { return c.ID == 3003 })
	return [][]tabletest.Call{loaded, loaded, corrected, deleted, slices.Concat(deleted, g.noted), slices.Concat(deleted, g.noted)}
}

func (g format1) create(f tabletest.Fixture) {
	options := table.IngestOptions{RewriteOptions: tabletest.CallOptions(table.Append)}
	options.StripeSize, options.Input.MaxBad, options.LookBack = 1<<10, 1, 1
	for i, dump := range []string{tabletest.CSV(g.first), tabletest.CSV(g.second) + "a bad record\n"} {
		f.Write(fmt.Sprint(i, ".csv"), dump)
		_, err := table.Ingest(f.Context(), f.Store, []string{f.Dir}, options)
		f.Must(err)
	}
	_, err := table.Index(f.Context(), f.Store, table.IndexOptions{Lookups: []string{"id"}, Bloom: []string{"caller"}})
	f.Must(err)
	f.Load(tabletest.Correcting(), g.corrected)
	f.Delete("id = 3003")
	f.Load(g.notedOptions(), g.noted)
	history, err := table.History(f.Context(), f.Store, table.HistoryOptions{})
	f.Must(err)
	_, err = table.Vacuum(f.Context(), f.Store, table.VacuumOptions{OlderThan: time.Since(history[0].Time.Add(history[1].Time.Sub(history[0].Time) / 2))})
	f.Must(err)
}

func (format1) notedOptions() table.RewriteOptions {
	options := tabletest.CallOptions(table.Append)
	options.Token, options.Positions = "noted", map[string]string{"calls/0": "42"}
	return options
}

// openFormat1 returns a copy of the table.
func openFormat1(t *testing.T) (tabletest.Fixture, format1) {
	f, g := tabletest.NewFixture(t), format1Calls()
	store, err := storage.Open(t.Context(), format1Dir, storage.Options{})
	f.Must(err)
	if *createFormat1 {
		*createFormat1 = false
		f.Must(errors.Join(os.MkdirAll("testdata", 0o750), os.Mkdir(format1Dir, 0o750)))
		g.create(f.On(store))
	}
	return f.On(store).Clone(), g
}

func TestFormat1IsRead(t *testing.T) {
	f, g := openFormat1(t)
	for i, calls := range g.snapshots() {
		rows, _ := f.Query(int64(i+2), "")
		columntest.EqualRows(t, rows, tabletest.Rows(calls))
	}
	f.WantSound()
	for where, want := range map[string]struct{ rows, files int }{
		"at >= '2026-03-04'":                  {32, 3},
		"day = '2026-03-02'":                  {1200, 1},
		"id = 1001":                           {1, 1},
		"id = 3003":                           {0, 0},
		"caller = 105 AND day = '2026-03-02'": {0, 0},
		"note IS NOT NULL":                    {1, 1},
	} {
		rows, stats := f.Query(0, where)
		if len(rows) != want.rows || stats.FilesRead != want.files || want.rows == 1 && stats.StripesRead != 1 {
			t.Errorf("%s: %d rows with %+v, want %+v", where, len(rows), stats, want)
		}
	}
	bad, _, err := tabletest.Collect(tabletest.Open(t, f.Store).Quarantine(t.Context(), table.Query{Select: []string{"line", "raw"}}))
	f.Must(err)
	columntest.EqualRows(t, bad, []string{"62|a bad record"})
	if latest := f.Latest(); latest.Oldest() != 2 || latest.Positions["calls/0"] != "42" || len(latest.Ledger.Watermarks) != 1 || !latest.Index.Lookups[0].Serves(latest.Definition) {
		t.Errorf("got %+v", latest)
	}
}

func TestFormat1IsWrittenTo(t *testing.T) {
	f, g := openFormat1(t)
	if !f.Load(g.notedOptions(), g.noted).Repeated {
		t.Error("the token is forgotten")
	}
	fresh := append(tabletest.Calls(5000, 10, 2, 6), tabletest.Revised(g.first[:1], 2)...)
	f.Write("resent.csv", tabletest.CSV(g.first))
	f.Write("new.csv", tabletest.CSV(fresh))
	report, err := table.Ingest(t.Context(), f.Store, []string{f.Dir}, table.IngestOptions{})
	if f.Must(err); len(report.Loaded) != 1 || len(report.Skipped) != 1 {
		t.Errorf("got %+v", report)
	}
	snapshots := g.snapshots()
	f.Compact()
	f.Want(snapshots[len(snapshots)-1][1:], fresh)

	_, err = table.Rollback(t.Context(), f.Store, 2, table.RollbackOptions{})
	f.Must(err)
	f.Vacuum()
	f.Want(snapshots[0])
	f.WantNoWaste()
}

func TestFormat1IsAltered(t *testing.T) {
	f, g := openFormat1(t)
	last := g.snapshots()[len(g.snapshots())-1]
	alter := func(options table.AlterOptions) {
		_, err := table.Alter(t.Context(), f.Store, options)
		f.Must(err)
	}
	alter(table.AlterOptions{Key: "id", PartitionBy: "month(at)", Types: map[string]*column.Type{"caller": {Kind: column.String}}})
	if f.Want(last); f.Latest().Format() != 1 {
		t.Error("the table moved up a format that it does not need")
	}
	alter(table.AlterOptions{Drop: []string{"note"}})
	if rows, stats := f.Query(0, "id = 4000"); len(rows) != 1 || strings.Contains(rows[0], "new column") || stats.StripesRead != 1 || f.Latest().Format() != 2 {
		t.Errorf("got %q with %+v, in format %d", rows, stats, f.Latest().Format())
	}
	_, err := table.Rollback(t.Context(), f.Store, 7, table.RollbackOptions{})
	f.Must(err)
	f.Want(last)
}

func TestFormat1GainsAnAuditChain(t *testing.T) {
	f, g := openFormat1(t)
	check := func(recorded int64) *table.AuditReport {
		t.Helper()
		report, err := table.Audit(t.Context(), f.Store, table.AuditOptions{})
		f.Must(err)
		// Its own vacuum had expired snapshot 1.
		if len(report.Problems) > 0 || report.Checked != recorded || report.Unrecorded != 6 || !slices.Equal(report.Lost, []table.AuditSpan{{First: 1, Last: 1}}) {
			t.Fatalf("got %+v", report)
		}
		return report
	}
	check(0)
	f.Delete("id = 0")
	first := check(1).Head
	f.Vacuum()
	if entries := check(2).Entries; entries[len(entries)-1].Previous != first || f.Latest().Format() != 1 {
		t.Errorf("got %+v, in format %d", entries, f.Latest().Format())
	}
	snapshots := g.snapshots()
	f.Want(snapshots[len(snapshots)-1][1:])
}
