package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Rows 1 to 5 are one subscriber's. Row 6 is a French number, and 7 the British one that it would be without its code.
const spelledCalls = `id,text,number,called
1,+447700900123,447700900123,
2,00447700900123,447700900123,999
3,447700900123,447700900123,
4,07700900123,7700900123,
5,7700900123,7700900123,999
6,0033712345678,33712345678,
7,0712345678,712345678,07700900123
8,07700900124,7700900124,
9,,,
10,VODAFONE,2030000000,
11,02030000000,442030000000,
`

func spelledTable(t *testing.T) string {
	t.Helper()
	return tableFromCSV(t, t.TempDir(), spelledCalls, "--key", "id", "--type", "text=string", "--type", "number=bigint", "--type", "called=string")
}

func listFile(t *testing.T, values ...string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "list.txt")
	if err := os.WriteFile(name, []byte(strings.Join(values, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestCountryCode(t *testing.T) {
	calls := spelledTable(t)
	for _, c := range []struct{ columns, value, want string }{
		{"text", "+44 (0)7700 900-123", "1 2 3 4 5"},
		{"text", "07700 900123", "1 2 3 4 5"},
		{"number", "0044 7700 900123", "1 2 3 4 5"},
		{"number,called", "7700900123", "1 2 3 4 5 7"},
		{"text,number", "+33 7 12 34 56 78", "6"},
		{"text,number", "VODAFONE", "10"},
		{"called", "999", "2 5"},
		// As a number, 020 3000 0000 is also Egypt's +20 3000 0000.
		{"number", "020 3000 0000", "11"},
		{"number", "+2030000000", ""},
		{"number", "2030000000", "10"},
	} {
		wantLines(t, strings.TrimSpace("id "+c.want), "query", calls, "--select", "id", "--country-code", "+44", "--in", c.columns+"="+listFile(t, c.value))
	}
	london := "number=" + listFile(t, "020 3000 0000")
	wantWords(t, runCLI(t, "query", calls, "--country-code", "44", "--in", london).stderr, "another subscriber's", "2030000000")
	wantLines(t, "8", "query", calls, "--count", "--country-code", "44", "--not-in", london)

	mustFail(t, exitUsage, "no country's calling code", "query", calls, "--in", london, "--country-code", "999")
	mustFail(t, exitUsage, "such as 44", "query", calls, "--in", london, "--country-code", "GB")
	mustFail(t, exitUsage, "not to --where", "query", calls, "--where", "id = 1", "--country-code", "44")
}

func TestNotInList(t *testing.T) {
	calls, list := spelledTable(t), listFile(t, "07700900123", "VODAFONE")
	wantLines(t, "id 6 7 8 11", "query", calls, "--select", "id", "--country-code", "44", "--not-in", "text="+list)
	wantLines(t, "id 6 8 11", "query", calls, "--select", "id", "--country-code", "44", "--not-in", "text,called="+list)
	wantLines(t, "10", "query", calls, "--count", "--not-in", "text,called="+listFile(t))

	mustFail(t, exitUsage, "holds no value", "delete", calls, "--not-in", "text="+listFile(t, "text"))
	mustFail(t, exitUsage, `"VODAFONE"`, "delete", calls, "--not-in", "number="+list)
	mustFail(t, exitUsage, "--country-code", "delete", calls, "--not-in", "text="+listFile(t, "+44 7700 900124"))
	mustFail(t, exitUsage, "--not-in", "quarantine", calls, "--clear", "--not-in", "raw="+list)
	wantLines(t, "11", "query", calls, "--count")

	wantWords(t, runCLI(t, "delete", calls, "--where", "id = 11", "--not-in", "text="+list).stdout, "Deleted 1 row")
	wantWords(t, runCLI(t, "delete", calls, "--country-code", "44", "--not-in", "text,called="+list).stdout, "Deleted 2 rows")
	wantLines(t, "id 1 2 3 4 5 7 9 10", "query", calls, "--select", "id")
}

func TestEveryCommandCountsAListsUnmatchedValues(t *testing.T) {
	calls := spelledTable(t)
	in := "text,called=" + listFile(t, "07700900123", "+447700900123", "07700900124", "+449999999999", "+449999999999")
	mustRun(t, "delete", calls, "--where", "id = 8")
	for want, commands := range map[string][][]string{
		`2 of 4 listed values matched no row: "07700900124", "+449999999999"; if these are phone numbers, --country-code`: {
			{"query", calls}, {"query", calls, "--count"}, {"query", calls, "--select", "id", "--limit", "1"}, {"query", calls, "--limit", "0"},
			{"query", calls, "--order-by", "id desc", "--limit", "1"}, {"query", calls, "--no-index"}, {"delete", calls, "--dry-run"},
		},
		"2 of 3 listed values matched no row: \"07700900124\", \"+449999999999\"\n": {{"query", calls, "--country-code", "44"}},
		"1 of 4 listed values matched no row as of 1:":                              {{"query", calls, "--as-of", "1"}},
		"3 of 4 listed values matched no row that passes the other conditions":      {{"query", calls, "--where", "id > 1"}},
		"3 of 4 listed values matched no row of the changes":                        {{"changes", calls, "--from", "1"}},
		"at least 4 of 4 listed values can match no row that passes":                {{"prune", calls, "--where", "id > 99"}},
	} {
		for _, args := range commands {
			wantWords(t, runCLI(t, append(args, "--quiet", "--in", in)...).stderr, "warning: --in "+in+": "+want)
		}
	}
	ids := listFile(t, "1", "2", "404")
	wantWords(t, runCLI(t, "join", calls, calls, "--on", "id", "--in", "id="+ids, "--limit", "1").stderr, "1 of 3 listed values matched no row of the join: \"404\"\n")
	wantWords(t, runCLI(t, "quarantine", calls, "--in", "line="+ids).stderr, "3 of 3 listed values matched no row of the quarantine")
	wantWords(t, runCLI(t, "query", calls, "--not-in", "id="+ids).stderr, "warning: --not-in", "1 of 3")

	all := "id=" + listFile(t, "1", "2")
	if loud, quiet := runCLI(t, "query", calls, "--in", all).stderr, runCLI(t, "query", calls, "--in", all, "--quiet").stderr; !strings.Contains(loud, "2 listed values, 0 unmatched") || quiet != "" {
		t.Errorf("with every value matched, got %q, and %q when quiet", loud, quiet)
	}

	for _, text := range []string{
		runCLI(t, "query", calls, "--in", "id="+ids, "--limit", "1", "--stats-json").stderr,
		runCLI(t, "delete", calls, "--in", "id="+ids, "--dry-run", "--json").stdout,
		runCLI(t, "prune", calls, "--in", "id="+ids, "--json").stdout,
	} {
		var report pruneReport
		if err := json.Unmarshal([]byte(text), &report); err != nil || len(report.Lists) != 1 || report.Lists[0].Listed != 3 || report.Lists[0].Unmatched != 1 {
			t.Errorf("%v in %s", err, text)
		}
	}
}
