package usage

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func march(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 0, 0, 0, time.UTC) }

func fileOf(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func logOf(t *testing.T, entries ...accesslog.Entry) []string {
	var text []byte
	for _, e := range entries {
		text = append(text, e.Line()...)
	}
	return []string{fileOf(t, string(text))}
}

func read(at time.Time, user, team string, use accesslog.Table) accesslog.Entry {
	return accesslog.Entry{Time: at, User: user, Team: team, Route: "query", Tables: []*accesslog.Table{&use}}
}

func TestReadsArePricedByTeamTableAndDay(t *testing.T) {
	list, err := users.Load(fileOf(t, "ana team=risk\n"))
	must(t, err)
	cdr := accesslog.Table{Name: "cdr", Location: "s3://a/cdr", Cost: accesslog.Cost{Requests: 3000, ListsAndWrites: 1000, BytesRead: gib}}
	twin := accesslog.Table{Name: "cdr", Location: "s3://b/cdr", EngineRequests: 1000, EngineBytes: 2 * gib}
	options := Options{
		Users: list, From: march(2, 0), To: march(3, 0), ByDay: true, ByTeam: true, ByTable: true, Prices: Prices{Read: 100, Requests: 1, ListsAndWrites: 10},
		Logs: logOf(t,
			read(march(1, 23), "ana", "", cdr), read(march(2, 0), "ana", "fraud", cdr), read(march(2, 23), "ana", "fraud", cdr),
			read(march(3, 0), "ana", "", cdr), read(march(3, 23), "bo", "", twin), read(march(4, 0), "bo", "", cdr),
			read(march(3, 0), accesslog.Anonymous, "", accesslog.Table{Name: "refused"})),
	}
	report, err := Measure(t.Context(), options)
	must(t, err)
	got := ""
	for _, row := range report.Rows {
		got += fmt.Sprintln(row.Day, row.Team, row.Table, row.Requests, row.Cost, row.EstimatedCost)
	}
	want := "2026-03-02 fraud s3://a/cdr 6000 224 0\n2026-03-03 bo s3://b/cdr 0 0 201\n2026-03-03 risk s3://a/cdr 3000 112 0\n"
	if got != want || report.Total.Cost != 336 || report.Total.EstimatedCost != 201 {
		t.Errorf("got\n%swith the total %+v", got, report.Total)
	}
}

func TestALookForAMisspeltTableCountsForItsFolder(t *testing.T) {
	misspelt := accesslog.Table{Name: "CDR", Location: "s3://a/CDR", Cost: accesslog.Cost{Requests: 5}}
	report, err := Measure(t.Context(), Options{Folders: []string{"s3://a"}, To: march(2, 0), Logs: logOf(t, read(march(2, 0), accesslog.Server, "", misspelt))})
	if must(t, err); report.Total.Requests != 5 {
		t.Errorf("got %+v", report)
	}
}

func TestStoredBytesLastUntilTheNextCommit(t *testing.T) {
	commit := func(number int64, at time.Time, user string, size, in int64) audit.Entry {
		return audit.Entry{Snapshot: number, Time: at, User: user, Hash: "h", Counts: map[string]int64{audit.TableBytes: size * gib, bytesIn: in * gib}}
	}
	trail := &audit.Trail{Entries: []audit.Entry{
		{Snapshot: 1, Time: march(1, 0)}, commit(2, march(1, 5), "etl", 30, 100), commit(3, march(4, 1), "bo", 90, 7),
		commit(4, march(3, 23), "slow clock", 60, 0), commit(5, march(9, 0), "etl", 999, 999),
	}}
	measure := func(options Options) *Report {
		options.Prices = Prices{Stored: 1, In: 0.5}
		s := &survey{Options: options, from: dayOf(march(2, 0)), to: dayOf(march(5, 0)), cells: map[cell]Amounts{}, report: new(Report)}
		s.addCommits(&Holding{Table: "cdr"}, trail, &snapshot.Snapshot{Number: 5})
		s.sum()
		return s.report
	}
	describe := func(r *Report) (text string) {
		for _, row := range append(r.Rows, Row{Team: "all", Amounts: r.Total}) {
			text += fmt.Sprintf("%s%s:%d,%d,%v ", row.Day, row.Team, row.BytesStored/gib, row.BytesIn/gib, math.Round(row.Cost*100)/100)
		}
		return text
	}
	byDay := measure(Options{ByDay: true})
	if got := describe(byDay); got != "2026-03-02:30,0,1 2026-03-03:30,0,1 2026-03-04:60,7,5.5 2026-03-05:60,0,2 all:45,7,9.5 " {
		t.Errorf("by day: %s", got)
	}
	if !strings.Contains(fmt.Sprint(byDay.Notes), "no audit entry") {
		t.Errorf("the notes are %q", byDay.Notes)
	}
	if got := describe(measure(Options{ByTeam: true})); got != "bo:0,7,3.5 etl:45,0,6 all:45,7,9.5 " {
		t.Errorf("by team: %s", got)
	}
	if got := describe(measure(Options{ByTeam: true, Owners: map[string]string{"cdr": "bo"}})); got != "bo:45,7,9.5 all:45,7,9.5 " {
		t.Errorf("with an owner: %s", got)
	}
}

func TestUnreadColumnsComeWithTheirDoubts(t *testing.T) {
	store := storage.NewMemory()
	_, err := table.Rewrite(t.Context(), store, []string{"-"}, table.RewriteOptions{Input: table.InputOptions{Stdin: strings.NewReader("id,note\n1,a\n2,b\n")}, Key: "id"})
	must(t, err)
	now := time.Now()
	reading := func(columns ...string) accesslog.Entry {
		return read(now, "ana", "", accesslog.Table{Location: store.Location(), Columns: columns, ColumnsUnknown: columns == nil})
	}
	for want, entries := range map[string][]accesslog.Entry{
		"[note] []":                      {reading("id")},
		"[] []":                          {reading("id"), reading("note")},
		"[note] [requests of Iceberg":    {reading("id"), reading()},
		"[] [requests of Iceberg":        {reading()},
		`[note] [queries read "remark",`: {reading("id", "remark")},
		"[] [no logged query":            {read(now, "ana", "", accesslog.Table{Location: "elsewhere", Columns: []string{"id"}})},
	} {
		report, err := Measure(t.Context(), Options{Tables: []Source{{Store: store}}, Logs: logOf(t, entries...), To: now, Columns: true})
		must(t, err)
		var names []string
		for _, c := range report.Tables[0].Unread {
			names = append(names, c.Name)
		}
		if got := fmt.Sprint(names, report.Tables[0].Doubts); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		if elsewhere := entries[0].Tables[0].Location == "elsewhere"; elsewhere != strings.Contains(fmt.Sprint(report.Notes), "such as elsewhere") {
			t.Errorf("the notes are %q", report.Notes)
		}
	}
}
