package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// hourlyFeed is a landing folder with a file for each hour from 2 March 2026, and its table. Both names need quotes in a shell.
type hourlyFeed struct {
	*testing.T
	landing, table string
}

func newHourlyFeed(t *testing.T) hourlyFeed {
	dir := t.TempDir()
	return hourlyFeed{t, filepath.Join(dir, "the landing"), filepath.Join(dir, "Ana's calls")}
}

func hourOfMarch(hour int) string {
	return time.Date(2026, 3, 2, hour, 0, 0, 0, time.UTC).Format(time.DateTime)
}

func (f hourlyFeed) file(hour int) string {
	return filepath.Join(f.landing, fmt.Sprintf("%03d.csv", hour))
}

func (f hourlyFeed) deliver(hour, rows int) {
	text := "id,caller,at\n"
	for i := range rows {
		text += fmt.Sprintf("%d,%d,%s\n", hour*1000+i, i%7, hourOfMarch(hour))
	}
	writeDump(f.T, f.file(hour), text)
}

func (f hourlyFeed) deliverHours(from, to int) {
	for hour := from; hour < to; hour++ {
		f.deliver(hour, 20)
	}
}

func (f hourlyFeed) deliverBroken(hour int) {
	writeDump(f.T, f.file(hour), fmt.Sprintf("id,caller,at\n%d\n", hour))
}

func (f hourlyFeed) ingest(flags ...string) {
	f.Helper()
	mustRun(f, append([]string{"ingest", f.landing, "--to", f.table, "--set-aside", "--header", "--key", "caller", "--partition-by", "day(at)"}, flags...)...)
}

// wantFailed checks which checks' findings fail, and the exit code. It returns those findings.
func wantFailed(t *testing.T, checks, location string, flags ...string) []table.StatusFinding {
	t.Helper()
	result := runCLI(t, append([]string{"status", location, "--json"}, flags...)...)
	var report table.StatusReport
	if err := json.Unmarshal([]byte(result.stdout), &report); err != nil {
		t.Fatalf("%v: %s", err, result.stderr)
	}
	var got []string
	failed := slices.DeleteFunc(report.Findings, func(f table.StatusFinding) bool { return f.Level != "failed" })
	for _, f := range failed {
		got = append(got, f.Check)
	}
	code := exitUnhealthy
	if checks == "" {
		code = exitDone
	}
	if strings.Join(slices.Compact(got), " ") != checks || result.code != code {
		t.Fatalf("exit %d with %+v, want %d with %q", result.code, failed, code, checks)
	}
	return failed
}

// runFixes gives each fix to a shell, as it is printed.
func runFixes(t *testing.T, findings []table.StatusFinding) {
	t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	program := cliProcess(t)
	for _, f := range findings {
		shell := exec.CommandContext(t.Context(), "sh", "-c", `orcsmith() { "$0" "$@"; }; `+f.Fix, program.Path)
		shell.Env, shell.Dir = program.Env, t.TempDir()
		if out, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", f.Fix, err, out)
		}
	}
}

func TestStatusNamesAMissingHourASetAsideFileAndAStalledStream(t *testing.T) {
	f, cluster := newHourlyFeed(t), kafkatest.Start(t, kfake.SeedTopics(1, "calls"))
	produce := func(id int) {
		cluster.Produce(&kgo.Record{Topic: "calls", Value: fmt.Appendf(nil, `{"id":%d,"caller":1,"at":%q}`, id, hourOfMarch(7))})
	}
	f.deliverHours(0, 3)
	f.deliverHours(4, 8)
	f.deliverBroken(8)
	f.ingest()
	produce(1)
	mustRun(t, "stream", cluster.URL("calls"), "--to", f.table, "--until-end")
	produce(2)

	flags := []string{"--max-stream-age", "0s", "--brokers", cluster.URL("")}
	result := runCLI(t, append([]string{"status", f.table}, flags...)...)
	for _, words := range []string{"no row in the hour from 2026-03-02 03:00", f.file(8) + " was set aside", "topic calls has stalled", "is 1 message behind"} {
		if result.code != 5 || !strings.Contains(result.stdout, words) {
			t.Errorf("exit %d, want 5 and %q in\n%s", result.code, words, result.stdout)
		}
	}
	result = runCLI(t, append([]string{"status", f.table, "--prometheus"}, flags...)...)
	for _, series := range []string{`failed{check="gap",table=T} 1`, `healthy{table=T} 0`, `gap_seconds{table=T} 3600`, `files_set_aside{table=T} 1`, `stream_lag{table=T,topic="calls"} 1`} {
		if series = strings.Replace(series, "T", fmt.Sprintf("%q", f.table), 1); result.code != 5 || !strings.Contains(result.stdout, "orcsmith_status_"+series+"\n") {
			t.Errorf("exit %d, want 5 and %s in\n%s", result.code, series, result.stdout)
		}
	}
	wantFailed(t, "gap set-aside stream", f.table, flags[:2]...)
	findings := wantFailed(t, "gap set-aside stream", f.table, flags...)
	f.deliver(3, 20)
	f.deliver(8, 20)
	runFixes(t, findings)
	// The brokers show that the topic is only quiet.
	wantFailed(t, "", f.table, flags...)
}

func TestStatusTellsOfANightWhoseFilesWereAllSetAside(t *testing.T) {
	f := newHourlyFeed(t)
	f.deliverHours(0, 24)
	f.ingest()
	for hour := 24; hour < 96; hour++ {
		f.deliverBroken(hour)
	}
	f.ingest()
	findings := wantFailed(t, "set-aside", f.table)
	if text := runCLI(t, "status", f.table).stdout; len(findings) != 72 || !strings.Contains(text, "and 62 more of set-aside") {
		t.Fatalf("%d findings, and the text is\n%s", len(findings), text)
	}
	f.deliverHours(24, 96)
	runFixes(t, findings[:1])
	wantFailed(t, "set-aside", f.table)
	f.ingest()
	wantFailed(t, "", f.table)
}

// No table has been made, so there is no ledger to name them.
func TestStatusFailsIfTheFirstNightWasAllSetAside(t *testing.T) {
	f := newHourlyFeed(t)
	f.deliverBroken(0)
	writeDump(t, f.file(1)+".gz", "\x1f\x8b\x08cut short")
	mustRun(t, "ingest", f.landing, "--to", f.table, "--set-aside", "--header")
	if result := runCLI(t, "status", f.table, "--prometheus"); result.code != exitFailed || !strings.Contains(result.stdout, fmt.Sprintf("orcsmith_status_healthy{table=%q} 0", f.table)) {
		t.Errorf("got %+v", result)
	}
}

func TestEachFixOfStatusWorks(t *testing.T) {
	for name, test := range map[string]struct {
		check, flags string
		harm         func(hourlyFeed)
	}{
		"no load": {"load", "--max-age 0s", func(f hourlyFeed) { f.deliver(8, 20) }},
		"old event": {"event", "--max-event-age 1h --skip gap", func(f hourlyFeed) {
			f.deliver(int(time.Since(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)).Hours())+1, 200)
		}},
		"short hour": {"volume", "--min-volume 10", func(f hourlyFeed) {
			f.deliver(8, 2)
			f.deliverHours(9, 12)
			f.ingest()
			writeDump(f.T, f.file(8)+".late", "id,caller,at\n"+strings.Repeat("1,1,"+hourOfMarch(8)+"\n", 18))
		}},
		"doubled hour": {"volume", "--min-volume 10", func(f hourlyFeed) { f.deliver(8, 90); f.deliverHours(9, 12); f.ingest() }},
		"changed file": {"changed", "", func(f hourlyFeed) { f.deliver(2, 21); f.ingest() }},
		"changed file, after a vacuum": {"changed", "", func(f hourlyFeed) {
			f.deliver(2, 21)
			f.ingest()
			mustRun(f, "vacuum", f.table, "--older-than", "0s")
		}},
		"bad record":  {"quarantine", "", func(f hourlyFeed) { f.deliverBroken(8); f.ingest("--max-bad", "1") }},
		"small files": {"compact", "--max-files 0", func(f hourlyFeed) { f.deliver(8, 20); f.ingest() }},
		"deleted rows": {"compact", "--max-deleted 0", func(f hourlyFeed) {
			mustRun(f, "alter", f.table, "--write-mode", "merge")
			mustRun(f, "delete", f.table, "--where", "id = 3")
		}},
		"old snapshots": {"vacuum", "--keep 0s", func(f hourlyFeed) { f.deliver(8, 20); f.ingest() }},
	} {
		t.Run(name, func(t *testing.T) {
			f, flags := newHourlyFeed(t), strings.Fields(test.flags)
			f.deliverHours(0, 8)
			f.ingest()
			wantFailed(t, "", f.table)
			test.harm(f)
			findings := wantFailed(t, test.check, f.table, flags...)
			runFixes(t, findings)
			if test.check != "load" {
				wantFailed(t, "", f.table, flags...)
			} else if wantFailed(t, "load", f.table, flags...)[0].ID == findings[0].ID {
				t.Error("nothing was loaded")
			}
		})
	}
}

func TestAFixThatAcceptsWorksWithoutTheUsersFlags(t *testing.T) {
	for check, flags := range map[string][]string{
		"load":  {"--max-age", "0s"},
		"event": {"--max-event-age", "1h", "--time-column", "billed at"},
	} {
		t.Run(check, func(t *testing.T) {
			f := newHourlyFeed(t)
			writeDump(t, f.file(0), "id,at,billed at\n1,"+hourOfMarch(0)+","+hourOfMarch(5)+"\n")
			mustRun(t, "rewrite", f.file(0), "--to", f.table, "--key", "id")
			runFixes(t, wantFailed(t, check, f.table, flags...))
			wantFailed(t, "", f.table, flags...)
		})
	}
}

func TestAStreamWhoseMessagesExpiredHasAFix(t *testing.T) {
	cluster, to := kafkatest.Start(t, kfake.SeedTopics(1, "calls")), filepath.Join(t.TempDir(), "calls")
	for id := range 3 {
		if cluster.Produce(&kgo.Record{Topic: "calls", Value: fmt.Appendf(nil, `{"id":%d}`, id)}); id == 0 {
			mustRun(t, "stream", cluster.URL("calls"), "--to", to, "--until-end")
		}
	}
	_, err := kadm.NewClient(cluster.Client()).DeleteRecords(t.Context(), kadm.Offsets{"calls": {0: {Topic: "calls", At: 2}}})
	tabletest.Check(t, err)
	runFixes(t, wantFailed(t, "stream", to, "--brokers", cluster.URL("")))
	wantFailed(t, "", to, "--brokers", cluster.URL(""))
	wantOutput(t, "0;2", "query", to)
}

func TestAChangedFileOfChangeEventsHasAFix(t *testing.T) {
	f := newHourlyFeed(t)
	event := func(id int) string {
		return fmt.Sprintf(`{"op":"c","after":{"id":%d},"source":{"connector":"postgresql","lsn":%[1]d,"ts_ms":%[1]d}}`+"\n", id)
	}
	for _, events := range []string{event(1), event(1) + event(2)} {
		writeDump(t, filepath.Join(f.landing, "1.json"), events)
		mustRun(t, "ingest", f.landing, "--to", f.table, "--cdc", "debezium", "--record-key", "id")
	}
	runFixes(t, wantFailed(t, "changed", f.table))
	wantFailed(t, "", f.table)
	wantOutput(t, "1;2", "query", f.table, "--select", "id")
}

func TestAFactIsStaleOnlyOnceItsSourcesRowsChange(t *testing.T) {
	f, fact := newHourlyFeed(t), filepath.Join(t.TempDir(), "totals")
	for hour := range 2 {
		f.deliver(hour, 20)
		f.ingest()
	}
	query := "SELECT caller, count(*) AS calls FROM '" + strings.ReplaceAll(f.table, "'", "''") + "' GROUP BY caller"
	mustRun(t, "fact", "create", fact, "--sql", writeDump(t, fact+".sql", query))
	mustRun(t, "compact", f.table)
	mustRun(t, "status", f.table, "--accept", "gap:2026-03-05T01")
	wantFailed(t, "", fact, "--max-age", "0s")
	f.deliver(2, 20)
	f.ingest()
	wantFailed(t, "", fact, "--max-fact-lag", "1h")
	runFixes(t, wantFailed(t, "fact", fact))
	wantFailed(t, "", fact)
}

func TestAnUnfinishedErasureFailsUntilItIsRunAgain(t *testing.T) {
	f, fact := newHourlyFeed(t), filepath.Join(t.TempDir(), "copy")
	f.deliverHours(0, 3)
	f.ingest()
	mustRun(t, "fact", "create", fact, "--sql", writeDump(t, fact+".sql", "SELECT id, caller FROM '"+strings.ReplaceAll(f.table, "'", "''")+"'"))
	killedOnceMarked := func(location string) storage.Store {
		store, err := storage.Open(t.Context(), location, storage.Options{})
		tabletest.Check(t, err)
		return faultstore.New(store, func(faultstore.Op) faultstore.Mode {
			if s, err := snapshot.Latest(t.Context(), store); err == nil && s.Unpurged {
				return faultstore.Crash
			}
			return faultstore.None
		})
	}
	lists := []predicate.List{{Columns: []string{"caller"}, Values: []string{"3"}}}
	if _, err := table.Erase(t.Context(), killedOnceMarked(f.table), lists, table.EraseOptions{}); err == nil {
		t.Fatal("it was not killed")
	}
	mustFail(t, exitUsage, "cannot be accepted", "status", f.table, "--accept", "erasure")
	mustRun(t, "status", f.table, "--accept", "all")
	if mustRun(t, "query", f.table, "--where", "caller = 3", "--count") == "0\n" {
		t.Fatal("the rows have gone before the kill")
	}
	runFixes(t, wantFailed(t, "erasure", f.table))
	wantFailed(t, "", f.table)
	wantLines(t, "0", "query", f.table, "--where", "caller = 3", "--count")

	wantFailed(t, "erasure", fact, "--max-fact-lag", "24h")
	if _, err := table.RefreshFact(t.Context(), killedOnceMarked(fact), table.RefreshOptions{}); err == nil {
		t.Fatal("it was not killed")
	}
	runFixes(t, wantFailed(t, "erasure", fact))
	wantFailed(t, "", fact)
}

func TestAnAcceptedFindingCountsAgainWhenItsCauseChanges(t *testing.T) {
	f := newHourlyFeed(t)
	f.deliverHours(0, 3)
	f.deliverHours(6, 9)
	f.deliverBroken(9)
	f.ingest()
	mustRun(t, "status", f.table, "--accept", "all", "--reason", "switch upgrade")
	if trail := mustRun(t, "audit", f.table); !strings.Contains(trail, "switch upgrade") {
		t.Errorf("the audit trail is\n%s", trail)
	}
	// Filling a part of the gap is no news, and nor is a vacuum.
	f.deliver(4, 20)
	f.ingest()
	mustRun(t, "vacuum", f.table, "--older-than", "0s")
	wantFailed(t, "", f.table)
	writeDump(t, f.file(9), "id,caller,at\nbroken otherwise\n")
	f.ingest()
	wantFailed(t, "set-aside", f.table)
	mustRun(t, "status", f.table, "--reopen", "gap")
	wantFailed(t, "gap set-aside", f.table)
}

func TestAChangeThatIsUndoneIsNoFinding(t *testing.T) {
	f := newHourlyFeed(t)
	for _, step := range []struct {
		rows   int
		failed string
	}{{20, ""}, {21, "changed"}, {20, ""}} {
		f.deliver(0, step.rows)
		f.ingest()
		wantFailed(t, step.failed, f.table)
		before := mustRun(t, "history", f.table, "--json")
		if f.ingest(); mustRun(t, "history", f.table, "--json") != before {
			t.Error("an ingest that found nothing new made a commit")
		}
	}
}

func TestTheLedgersLoadTimesOutlastAVacuum(t *testing.T) {
	f := newHourlyFeed(t)
	for hour := range 2 {
		f.deliver(hour, 1)
		f.ingest()
	}
	var commits []table.Commit
	var files []table.SourceFile
	tabletest.Check(t, json.Unmarshal([]byte(mustRun(t, "history", f.table, "--json")), &commits))
	mustRun(t, "vacuum", f.table, "--older-than", "0s")
	tabletest.Check(t, json.Unmarshal([]byte(mustRun(t, "ledger", f.table, "--json")), &files))
	if len(files) != 2 || !files[0].Time.Equal(commits[0].Time) || !files[1].Time.Equal(commits[1].Time) {
		t.Errorf("got %+v after %+v", files, commits)
	}
	if text := mustRun(t, "ledger", f.table); !strings.Contains(text, commits[0].Time.UTC().Format(time.RFC3339)) {
		t.Errorf("got %s", text)
	}
}

func TestStatusRefusesWhatCannotWork(t *testing.T) {
	location := newTable(t, "id,at\n1,2026-03-02 10:00:00\n")
	for flags, message := range map[string]string{
		"--json --prometheus": "not both", "--skip gaps": "the checks are", "--by week": "hour or day", "--volume-ratio 1": "above 1",
		"--window 0s": "at least 1h", "--time-column id": "name a timestamp", "--time-column ta": "--time-column", "--max-lag -1": "negative",
		"--max-deleted 5": "like 10%", "--accept load:1": "no such finding", "--reopen gap:2026-03-02T01": "no such finding", "--reason why": "--accept",
	} {
		mustFail(t, exitUsage, message, append([]string{"status", location}, strings.Fields(flags)...)...)
	}
	mustFail(t, exitUsage, "hour or day", "serve", "t="+location, "--by", "week")
	mustFail(t, exitUsage, "number of cores", "serve", "t="+location, "--capacity-cpu", "0")
	mustFail(t, exitUsage, "folder that exists", "serve", "t="+location, "--capacity-dir", os.DevNull)
}
