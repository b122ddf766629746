package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

const (
	queryCalls = "caller,called,at,seconds\n" +
		"300,*97,2026-03-02 10:00:00,5\n100,0200,2026-03-02 11:00:00,60\n200,300,2026-03-03 09:00:00,\n100,555,2026-03-03 12:00:00,7\n"
	queryPeople = "number,name,seconds\n100,Ada,1\n300,Grace,2\n900,Edsger,3\n"
)

func tableFromCSV(t *testing.T, location, csv string, flags ...string) string {
	t.Helper()
	if result := runCLIWithInput(t, csv, append([]string{"rewrite", "-", "--to", location}, flags...)...); result.code != exitDone {
		t.Fatal(result.stderr)
	}
	return location
}

func wantLines(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := strings.Join(strings.Fields(mustRun(t, args...)), " "); got != want {
		t.Errorf("%q:\ngot  %s\nwant %s", args, got, want)
	}
}

func TestQueryOutput(t *testing.T) {
	calls := tableFromCSV(t, t.TempDir(), queryCalls, "--key", "caller", "--sort", "at", "--timezone", "Europe/Paris")
	wantLines(t, "called,seconds 0200,60 555,7", "query", calls, "--where", "caller = '100'", "--select", "called, SECONDS")
	wantLines(t, `{"caller":200,"seconds":null}`, "query", calls, "--where", "seconds IS NULL", "--select", "caller,seconds", "--format", "json")
	wantLines(t, "seconds 60 7", "query", calls, "--select", "seconds", "--order-by", "seconds DESC", "--limit", "2")
	wantLines(t, "1", "query", calls, "--where", "at = '2026-03-02T09:00:00Z'", "--count")
	wantLines(t, "1", "query", calls, "--where", "caller = 100", "--where", "seconds < 10", "--count", "--no-prune")
	wantLines(t, "3", "query", calls, "--count", "--limit", "3")
	wantLines(t, "caller,called,at,seconds", "query", calls, "--limit", "0")
}

func TestQueryMistakes(t *testing.T) {
	calls := tableFromCSV(t, t.TempDir(), queryCalls, "--key", "caller")
	mustFail(t, exitUsage, `did you mean "caller"`, "query", calls, "--where", "caler = 1")
	mustFail(t, exitUsage, `did you mean "seconds"`, "query", calls, "--order-by", "secs")
	mustFail(t, exitUsage, "in quotes", "query", calls, "--where", "called > 5")
	mustFail(t, exitUsage, "at character 10", "query", calls, "--where", "caller = ")
	mustFail(t, exitUsage, "COL[,COL...]=FILE", "query", calls, "--in", "numbers.txt")
	mustFail(t, exitUsage, "negative", "query", calls, "--limit", "-1")
	mustFail(t, exitUsage, "--as-of", "query", calls, "--as-of", "yesterday")
	mustFail(t, exitFailed, "no table and no ORC files", "query", filepath.Join(calls, "missing"))
	text := filepath.Join(t.TempDir(), "calls.csv")
	if err := os.WriteFile(text, []byte(queryCalls), 0o600); err != nil {
		t.Fatal(err)
	}
	mustFail(t, exitData, "calls.csv", "query", text)
}

func TestQueryListOfValues(t *testing.T) {
	calls := tableFromCSV(t, t.TempDir(), queryCalls, "--key", "caller")
	list := "\ufeff300\r\n\r\n *97 \r\n404\r\n\"555\"\r\n404\r\n"
	result := runCLIWithInput(t, list, "query", calls, "--in", "caller,called=-", "--select", "caller", "--order-by", "at", "--stats-json")
	var stats table.Stats
	if err := json.Unmarshal([]byte(result.stderr), &stats); err != nil || result.stdout != "caller\n300\n200\n100\n" {
		t.Fatalf("%+v, %v", result, err)
	}
	if !slices.Equal(stats.NotFound, []string{"404"}) || stats.Tables[0].Snapshot != 1 {
		t.Errorf("got %+v", stats)
	}
	result = runCLIWithInput(t, list, "query", calls, "--in", "caller=-", "--count", "--stats")
	if !strings.Contains(result.stderr, `1 value cannot be of type bigint, and will match nothing; the first is "*97"`) {
		t.Errorf("got %+v", result)
	}
	if result.stdout != "1\n" || !strings.Contains(result.stderr, "snapshot 1") || !strings.HasSuffix(result.stderr, "3 values\n  *97\n  404\n  555\n") {
		t.Errorf("got %+v", result)
	}
	if result = runCLIWithInput(t, "", "query", calls, "--in", "caller=-", "--count"); result.stdout != "0\n" {
		t.Errorf("an empty list gave %+v", result)
	}
	if result = runCLIWithInput(t, "+44 300\n", "delete", calls, "--in", "caller=-"); !strings.Contains(result.stderr, "will match nothing") {
		t.Errorf("a delete of a misspelt number gave %+v", result)
	}
	if result = runCLIWithInput(t, list, "query", calls, "--in", "caller=-", "--in", "called=-"); result.code != exitUsage {
		t.Errorf("two lists on standard input gave %+v", result)
	}
}

func TestQueryFilesFoldersAndSnapshots(t *testing.T) {
	server := s3test.Fake(t)
	server.Setenv(t)
	for _, calls := range []string{t.TempDir(), server.Location("calls")} {
		tableFromCSV(t, calls, queryCalls, "--key", "caller", "--partition-by", "day(at)")
		tableFromCSV(t, calls, "caller,called,at,seconds\n1,x,2026-03-02 10:00:00,5\n", "--overwrite-partitions")
		wantLines(t, "3", "query", calls, "--count")
		wantLines(t, "caller 100 300", "query", calls, "--as-of", "1", "--where", "day = '2026-03-02'", "--select", "caller")
		wantLines(t, "day,caller 2026-03-02,1", "query", calls, "--no-index", "--where", "day < '2026-03-03'", "--select", "day,caller")

		var pruned struct{ Splits []stripecache.Split }
		splits := mustRun(t, "prune", calls, "--where", "day = '2026-03-03'", "--json")
		if err := json.Unmarshal([]byte(splits), &pruned); err != nil {
			t.Fatal(err)
		}
		if result := runCLIWithInput(t, splits, "query", calls, "--splits", "-", "--count"); result.stdout != "2\n" {
			t.Errorf("the splits of a day gave %+v", result)
		}
		wantLines(t, "caller 100 200", "query", pruned.Splits[0].File, "--select", "caller")
	}
}

func TestJoinCommand(t *testing.T) {
	calls := tableFromCSV(t, t.TempDir(), queryCalls, "--key", "caller", "--sort", "at")
	people := tableFromCSV(t, t.TempDir(), queryPeople, "--key", "number")
	join := func(flags ...string) []string {
		return append([]string{"join", calls, people, "--on", "caller=number"}, flags...)
	}
	wantLines(t, "name,left.seconds Ada,60 Ada,7 Grace,5", join("--select", "name,left.seconds")...)
	wantLines(t, "caller 200", join("--left", "--where", "name IS NULL", "--select", "caller")...)
	wantLines(t, "2", join("--where", "left.seconds > right.seconds AND number = 100", "--count")...)
	mustFail(t, exitDone, "merge join", join("--stats")...)
	mustFail(t, exitUsage, "left.seconds or right.seconds", join("--order-by", "seconds")...)
	mustFail(t, exitUsage, "--on COL", "join", calls, people)
	mustFail(t, exitUsage, "left.called, which is string, with right.number", "join", calls, people, "--on", "called=number")
}
