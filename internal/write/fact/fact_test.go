package fact_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const (
	callSchema, planSchema = "struct<id:bigint,at:timestamp,plan:bigint,charge:decimal(9,2)>", "struct<plan:bigint,name:string,version:bigint>"
	wide                   = "SELECT c.id, c.at, p.name, c.charge FROM calls c LEFT JOIN plans p ON p.plan = c.plan"
)

var appending = table.RewriteOptions{Mode: table.Append}

// calls returns a hundred for each day, and each plan has ten of a day's.
func calls(from, to int) (rows []string) {
	for id := from; id < to; id++ {
		rows = append(rows, fmt.Sprintf("%d|2026-03-%02d 10:00:00|%d|%d.50", id, 1+id/100%28, id/10, id%7))
	}
	return rows
}

func withFact(t testing.TB, mode table.WriteMode) *lake {
	l := newLake(t)
	l.write("calls", table.RewriteOptions{Key: "id", PartitionBy: "day(at)"}, callSchema, calls(0, 600)...)
	var plans []string
	for plan := range 70 {
		plans = append(plans, fmt.Sprintf("%d|plan %[1]d|1", plan))
	}
	l.write("plans", table.RewriteOptions{Key: "plan", RecordKey: []string{"plan"}, Precombine: "version"}, planSchema, plans...)
	l.create("fact", wide, table.RewriteOptions{Key: "id", PartitionBy: "day(at)", WriteMode: mode})
	l.warnings = nil
	return l
}

func (l *lake) change() {
	l.write("calls", appending, callSchema, calls(600, 650)...)
	l.write("plans", appending, planSchema, "3|renamed|2")
	l.delete("calls", "id = 450")
}

func (l *lake) wantError(err, class error, words string) {
	l.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), words) {
		l.Errorf("got %v, want %q", err, words)
	}
}

func TestARefreshReadsOnlyWhatTheChangesReach(t *testing.T) {
	t.Parallel()
	l := withFact(t, table.MergeMode)
	if report := l.refresh("fact"); report.Mode != "current" || report.Snapshot != 0 {
		t.Errorf("without a change: %+v", report)
	}
	l.change()
	watched := []*faultstore.Store{faultstore.At(l.store("calls"), 0, faultstore.None), faultstore.At(l.store("fact"), 0, faultstore.None)}
	l.stores["mem://calls"], l.stores["mem://fact"] = watched[0], watched[1]
	if report := l.refresh("fact"); report.Mode != "incremental" || report.Inserted != 60 || report.Deleted != 11 || report.Rows != 649 {
		t.Errorf("got %+v", report)
	}
	for _, op := range append(watched[0].Ops(), watched[1].Ops()...) {
		if slices.ContainsFunc([]string{"03-02", "03-03", "03-04", "03-06"}, func(day string) bool { return strings.Contains(op.Name, day) }) {
			t.Errorf("%s %s: no row of that day has changed", op.Method, op.Name)
		}
	}
	l.wantEqual("fact", wide)

	l.compact("calls")
	l.write("calls", appending, "struct<id:bigint,at:timestamp,unread:string>", "-1|2026-03-01 00:00:00|x")
	if report := l.refresh("fact"); report.Mode != "incremental" || report.Inserted != 1 || report.Deleted != 0 {
		t.Errorf("after a new column that the query does not read: %+v", report)
	}
}

func TestAFullRefreshSaysWhy(t *testing.T) {
	t.Parallel()
	alter := func(l *lake, name string, options table.AlterOptions) {
		_, err := table.Alter(l.Context(), l.store(name), options)
		l.must(err)
	}
	for reason, cause := range map[string]func(*lake){
		"vacuum has expired": func(l *lake) { l.change(); l.vacuum("plans") },
		"rolled back": func(l *lake) {
			l.change()
			_, err := table.Rollback(l.Context(), l.store("plans"), 1, table.RollbackOptions{})
			l.must(err)
		},
		"'plans' was altered in": func(l *lake) { alter(l, "plans", table.AlterOptions{Key: "name"}) },
		"changed the time zone":  func(l *lake) { alter(l, "calls", table.AlterOptions{Timezone: "Asia/Tokyo"}) },
		"other columns or types": func(l *lake) { l.write("calls", appending, "struct<id:bigint,charge:decimal(12,4)>", "1|0.0001") },
		"has widened":            func(l *lake) { l.write("calls", appending, "struct<id:bigint,plan:decimal(22,1)>", "1|3.0") },
		"cheaper":                func(l *lake) { l.delete("plans", "plan < 40") },
		"made again": func(l *lake) {
			delete(l.stores, "mem://plans")
			l.write("plans", table.RewriteOptions{Key: "plan"}, planSchema, "3|other|1")
		},
		"lacks a row": func(l *lake) { l.loseFirstDay(); l.change() },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			l := withFact(t, table.CopyMode)
			cause(l)
			if report := l.refresh("fact"); report.Mode != "full" || !strings.Contains(report.Reason, reason) {
				t.Errorf("got %+v", report)
			}
			l.wantEqual("fact", wide)
			tabletest.Fixture{TB: t, Store: l.store("fact")}.WantSound()
			l.write("calls", appending, callSchema, calls(700, 701)...)
			if report := l.refresh("fact"); report.Mode != "incremental" {
				t.Errorf("the next one is %+v", report)
			}
		})
	}
}

// loseFirstDay damages the fact as only a fault of ours could.
func (l *lake) loseFirstDay() {
	txn, err := commit.Begin(l.Context(), l.store("fact"), snapshot.Compact, nil)
	l.must(err)
	files, err := commit.Files(l.Context(), txn.Store(), txn.Base)
	l.must(err)
	first := slices.Min(commit.Paths(files))
	_, err = txn.Commit(l.Context(), func(a *commit.Attempt) error { return a.Apply(l.Context(), nil, []string{first}) })
	l.must(txn.End(l.Context(), err))
}

func TestVerifyNamesTheRowsThatDiffer(t *testing.T) {
	t.Parallel()
	l := withFact(t, table.CopyMode)
	l.change()
	if v := l.verify("fact", table.VerifyFactOptions{}); v.Missing+v.Extra > 0 || v.Compared != 600 || len(v.Stale) != 2 {
		t.Errorf("a stale fact: %+v", v)
	}
	v := l.verify("fact", table.VerifyFactOptions{Newest: true, Shown: 99})
	if v.Missing != 60 || v.Extra != 11 || !strings.Contains(fmt.Sprintf("%s", v.ExtraRows), `{"id":450,"at":"2026-03-05 10:00:00","name":"plan 45","charge":2.50}`) {
		t.Errorf("against the newest: %d, %d, %s", v.Missing, v.Extra, v.ExtraRows)
	}
	l.loseFirstDay()
	if v := l.verify("fact", table.VerifyFactOptions{}); v.Missing != 100 || v.Extra != 0 || len(v.MissingRows) != 10 {
		t.Errorf("without a day: %+v", v)
	}
	found := 0
	for range 60 {
		v := l.verify("fact", table.VerifyFactOptions{Sample: 0.5})
		if v.Compared < 245 || v.Compared > 270 {
			t.Fatalf("half of 500 rows was %d", v.Compared)
		}
		found += int(min(v.Missing, 1))
	}
	// Each sample has an even chance to take the keys before the first.
	if found == 0 || found == 60 {
		t.Errorf("%d samples found the lost day", found)
	}
}

func TestZerosOfEitherSignAreToldApart(t *testing.T) {
	t.Parallel()
	for _, gone := range []int{1, 2} {
		l := newLake(t)
		l.write("t", table.RewriteOptions{Key: "id"}, "struct<id:bigint,f:double>", append([]string{"1|0", "2|-0"}, slices.Repeat([]string{"3|1"}, 9)...)...)
		l.create("fact", "SELECT f FROM t", table.RewriteOptions{})
		l.delete("t", "id = %d", gone)
		l.refresh("fact")
		l.wantEqual("fact", "SELECT f FROM t")
	}
}

func TestAFactKeepsItsLayoutAsFarAsItsColumnsAllow(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	definition := func() *layout.Definition { return tabletest.Fixture{TB: t, Store: l.store("fact")}.Latest().Definition }
	l.write("t", table.RewriteOptions{Key: "id"}, "struct<id:bigint,d:date,kind:string>", "1|2026-03-02|a", "2|2026-03-03|a")
	l.create("fact", "SELECT count(*) AS n, kind, d FROM t GROUP BY d, kind", table.RewriteOptions{Compression: "zlib", PartitionBy: "kind", Layout: "lookup", Bloom: []string{"d"}})
	l.create("fact", "", table.RewriteOptions{Mode: table.Overwrite, WriteMode: table.MergeMode})
	l.write("t", appending, "struct<id:bigint,d:timestamp>", "3|2026-03-02 10:00:00")
	l.refresh("fact")
	if d := definition(); d.Key != "d" || d.Compression != "zlib" || d.Layout != "lookup" || d.WriteMode != "merge" || len(d.Partitions) != 1 || len(d.Bloom) > 0 {
		t.Errorf("got %+v", d)
	}
	_, err := l.tryCreate("fact", "SELECT id FROM t", table.RewriteOptions{Mode: table.Overwrite})
	l.wantError(err, table.ErrUsage, "--overwrite --partition-by none")
	l.create("fact", "SELECT id FROM t", table.RewriteOptions{Mode: table.Overwrite, PartitionBy: "none"})
	l.wantEqual("fact", "SELECT id FROM t")
}

func TestMoreKeysThanFitInMemoryAreTakenInSlices(t *testing.T) {
	t.Parallel()
	const query = "SELECT a.id, b.charge FROM calls a LEFT JOIN calls b ON b.id = a.plan"
	l := newLake(t)
	l.write("calls", table.RewriteOptions{Key: "id"}, callSchema, calls(0, 90_000)...)
	l.create("fact", query, table.RewriteOptions{Key: "id"})
	l.write("calls", appending, callSchema, calls(90_000, 105_000)...)
	l.delete("calls", "id BETWEEN 100 AND 1999")
	l.resources = table.Resources{Memory: 24 << 20, SpillDir: t.TempDir()}
	if report := l.refresh("fact"); report.Mode != "incremental" {
		t.Errorf("got %+v", report)
	}
	l.wantEqual("fact", query)
}

func TestFactsAreRefreshedInOrderAndACycleIsRefused(t *testing.T) {
	t.Parallel()
	const totals = "SELECT name, date_trunc('day', at) AS at, sum(charge) AS total FROM fact GROUP BY 1, 2"
	const shares = "SELECT f.id, f.charge / t.total AS share FROM fact f JOIN totals t ON t.name = f.name"
	l := withFact(t, table.CopyMode)
	if report := l.create("totals", totals, table.RewriteOptions{}); report.Rows != 60 {
		t.Errorf("got %+v", report)
	}
	if report := l.create("shares", shares, table.RewriteOptions{}); !slices.Equal(report.Sources[0].Lookups, []string{"name"}) {
		t.Errorf("got %+v", report)
	}
	l.change()
	if v := l.verify("totals", table.VerifyFactOptions{}); len(v.Stale) == 0 || v.Stale[0].Table != "calls" {
		t.Errorf("the sources of a fact that it reads have changed: %+v", v)
	}
	reports, err := l.tryRefresh(l.store("shares"))
	l.must(err)
	var done []string
	for _, report := range reports {
		done = append(done, report.Location+" "+report.Mode)
	}
	columntest.EqualRows(t, done, []string{"mem://fact incremental", "mem://totals incremental", "mem://shares incremental"})
	l.wantEqual("fact", wide)
	l.wantEqual("totals", totals)
	l.wantEqual("shares", shares)
	for _, query := range []string{"SELECT id FROM shares", "SELECT id FROM fact"} {
		_, err = l.tryCreate("fact", query, table.RewriteOptions{Mode: table.Overwrite})
		l.wantError(err, table.ErrUsage, "cycle")
	}
}

func TestOnlyUpkeepMayWriteToAFact(t *testing.T) {
	t.Parallel()
	l := withFact(t, table.MergeMode)
	l.change()
	l.refresh("fact")
	ctx, store := t.Context(), l.store("fact")
	for _, mode := range []table.Mode{table.Create, table.Append, table.Overwrite, table.OverwritePartitions} {
		_, err := table.Write(ctx, store, table.Batches(columntest.Batch(t, callSchema, calls(0, 1)...)), table.RewriteOptions{Mode: mode})
		l.wantError(err, table.ErrUsage, "is a fact")
	}
	_, err := table.Delete(ctx, store, tabletest.Where(t, "id = 1"), table.UpkeepOptions{})
	l.wantError(err, table.ErrUsage, "is a fact")
	_, err = table.Alter(ctx, store, table.AlterOptions{Drop: []string{"name"}})
	l.wantError(err, table.ErrUsage, "is a fact")
	_, err = table.Rollback(ctx, store, 1, table.RollbackOptions{})
	l.wantError(err, table.ErrUsage, "is a fact")

	l.compact("fact")
	tabletest.Index(t, store, table.IndexOptions{Lookups: []string{"name"}})
	l.vacuum("fact")
	l.write("plans", appending, planSchema, "3|again|3")
	if report := l.refresh("fact"); report.Mode != "incremental" {
		t.Errorf("after upkeep: %+v", report)
	}
	l.wantEqual("fact", wide)
}

func TestAQueryThatCannotBeAFactChangesNothing(t *testing.T) {
	t.Parallel()
	l := withFact(t, table.CopyMode)
	before := tabletest.Fixture{TB: t, Store: l.store("calls")}.Latest().Number
	const joined = " FROM calls a JOIN calls b ON a.charge = b.charge"
	for query, want := range map[string]string{"SELECT a.id + 1" + joined: "need names", "SELECT *" + joined: "two columns", "SELECT a.plan" + joined: `"id"`} {
		_, err := l.tryCreate("new", query, table.RewriteOptions{Key: "id"})
		l.wantError(err, table.ErrUsage, want)
	}
	_, err := l.tryCreate("new", "SELECT * FROM nothing", table.RewriteOptions{})
	l.wantError(err, table.ErrNoTable, "orcsmith index")
	_, err = l.tryCreate("fact", wide, table.RewriteOptions{})
	l.wantError(err, table.ErrConflict, "--overwrite")
	_, err = l.tryCreate("plans", "SELECT id FROM calls", table.RewriteOptions{Mode: table.Overwrite})
	l.wantError(err, table.ErrConflict, "rows of its own")
	if f := (tabletest.Fixture{TB: t, Store: l.store("calls")}); f.Latest().Number != before || len(f.On(l.store("new")).Names("")) > 0 {
		t.Error("something was written")
	}
}

func TestOneRowThatTouchesVeryManyEarnsAWarning(t *testing.T) {
	t.Parallel()
	l := withFact(t, table.MergeMode)
	l.change()
	l.write("calls", appending, callSchema, append(calls(1000, 6000), slices.Repeat(calls(55, 56), 1200)...)...)
	if l.refresh("fact"); len(l.warnings) > 0 {
		t.Errorf("got %q", l.warnings)
	}
	l.write("plans", appending, planSchema, "5|hot|2", "6|cold|2", "7|cold|2")
	if l.refresh("fact"); len(l.warnings) != 1 || !strings.Contains(l.warnings[0], "'plans' touches 1,210") || !strings.Contains(l.warnings[0], "query time") {
		t.Errorf("got %q", l.warnings)
	}
}

func TestAnEmptyFactAndOneWithALimitAreRefreshed(t *testing.T) {
	t.Parallel()
	for _, query := range []string{
		wide + " WHERE c.id >= 600", wide + " ORDER BY c.charge DESC LIMIT 9", "SELECT count(*) AS n FROM calls", "SELECT DISTINCT count(*) AS n FROM calls GROUP BY plan",
	} {
		l := withFact(t, table.CopyMode)
		l.create("other", query, table.RewriteOptions{})
		l.change()
		l.refresh("other")
		if v := l.verify("other", table.VerifyFactOptions{Newest: true}); v.Missing+v.Extra > 0 || int(v.Rows) != len(l.rows(query)) {
			t.Errorf("%s: %+v", query, v)
		}
	}
}

func TestARefreshSurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, mode := range []table.WriteMode{table.CopyMode, table.MergeMode} {
		l := withFact(t, mode)
		before, start := l.rows("SELECT * FROM fact"), tabletest.Fixture{TB: t, Store: l.store("fact")}
		l.change()
		after := l.rows(wide)
		for n, struck := 1, true; struck; n++ {
			store := named{storage.NewMemory(), "mem://fact"}
			start.CopyTo(store)
			l.stores[store.location] = store
			faulty := faultstore.At(store, n, faultstore.Modes()[n%3])
			_, err := l.tryRefresh(faulty)
			if now := l.rows("SELECT * FROM fact"); !slices.Equal(now, after) && (err == nil || !slices.Equal(now, before)) {
				t.Fatalf("%s, step %d: %v, and %d rows", mode, n, err, len(now))
			}
			l.refresh("fact")
			columntest.EqualRows(t, l.rows("SELECT * FROM fact"), after)
			l.vacuum("fact")
			start.On(store).WantNoWaste()
			struck = faulty.Struck()
		}
	}
}

func TestRivalsNeitherDoubleNorReviveARow(t *testing.T) {
	t.Parallel()
	for name, rival := range map[string]func(*lake){
		"refresh":       func(l *lake) { l.refresh("fact") },
		"later refresh": func(l *lake) { l.delete("calls", "id = 601"); l.refresh("fact") },
		"compaction":    func(l *lake) { l.compact("fact") },
		"vacuum":        func(l *lake) { l.vacuum("fact") },
	} {
		for _, mode := range []table.WriteMode{table.CopyMode, table.MergeMode} {
			t.Run(name+" "+string(mode), func(t *testing.T) {
				t.Parallel()
				l := withFact(t, mode)
				l.write("calls", appending, callSchema, calls(30, 35)...)
				l.refresh("fact")
				l.change()
				_, err := l.tryRefresh(tabletest.Fixture{TB: t, Store: l.store("fact")}.Interrupted(func() { rival(l) }).Store)
				l.must(err)
				l.wantEqual("fact", wide)
			})
		}
	}
}

func TestAFactKeepsBothPassesThroughAnHour(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	load := func(options table.RewriteOptions, rows string) {
		options.Input.Stdin = strings.NewReader("id,at\n" + rows)
		_, err := table.Rewrite(t.Context(), l.store("calls"), []string{"-"}, options)
		l.must(err)
	}
	load(table.RewriteOptions{Key: "id", Timezone: "Europe/London"}, "1,2026-10-25T00:30:00Z\n"+strings.Repeat("2,2026-10-25T05:30:00Z\n", 9))
	const query = "SELECT at FROM calls"
	for i, zone := range []string{"", "UTC", "Europe/Paris"} {
		l.create(fmt.Sprint("fact", i), query, table.RewriteOptions{Timezone: zone, PartitionBy: "hour(at)"})
	}
	for _, change := range []func(){func() { load(appending, "3,2026-10-25T01:30:00Z\n") }, func() { l.delete("calls", "id = 1") }} {
		change()
		for i := range 3 {
			if report := l.refresh(fmt.Sprint("fact", i)); report.Mode != "incremental" {
				t.Errorf("got %+v", report)
			}
			l.wantEqual(fmt.Sprint("fact", i), query)
		}
	}
}
