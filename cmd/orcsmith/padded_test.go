package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func paddedLake(t *testing.T) string {
	t.Helper()
	lake := filepath.Join(t.TempDir(), "lake")
	for id, month := range map[string]string{"1": "01", "2": "02", "3": "10", "4": "__HIVE_DEFAULT_PARTITION__"} {
		putForeign(t, filepath.Join(lake, "month="+month, "a.orc"), "struct<id:bigint>", id)
	}
	return lake
}

// followAdvice runs the first rewrite that a message ends a line with.
func followAdvice(t *testing.T, message string) {
	t.Helper()
	_, rest, found := strings.Cut(message, "orcsmith rewrite ")
	if !found {
		t.Fatalf("no advice in:\n%s", message)
	}
	line, _, _ := strings.Cut(rest, "\n")
	mustRun(t, append([]string{"rewrite"}, strings.Fields(line)...)...)
}

func TestFoldersOfDigitsInJoins(t *testing.T) {
	lake, dir := paddedLake(t), t.TempDir()
	const months = "month,name\n1,jan\n2,feb\n3,mar\n10,oct\n"
	others := []string{
		tableFromCSV(t, filepath.Join(dir, "bigint"), months, "--key", "month"),
		tableFromCSV(t, filepath.Join(dir, "tinyint"), months, "--key", "name", "--type", "month=tinyint"),
		tableFromCSV(t, filepath.Join(dir, "decimal"), months+"1.5,mid\n", "--key", "month", "--type", "month=decimal(5,1)"),
		tableFromCSV(t, filepath.Join(dir, "text"), "month,name\n01,jan\n02,feb\n03,mar\n10,oct\nx,odd\n", "--key", "month"),
	}
	check := func(flags ...string) {
		t.Helper()
		for _, other := range others {
			join := func(want, left, right string, more ...string) {
				t.Helper()
				args := append([]string{"join", left, right, "--on", "month", "--select", "id,name", "--order-by", "id,name"}, flags...)
				wantLines(t, strings.TrimSpace("id,name "+want), append(args, more...)...)
			}
			for where, want := range map[string]string{
				"id > 0": "1,jan 2,feb 3,oct", "month = 1": "1,jan", "month != 1": "2,feb 3,oct", "month > 1.5": "2,feb 3,oct",
				"month IN (2, 10)": "2,feb 3,oct", "month = '02'": "2,feb", "name = 'feb'": "2,feb", "id = 3": "3,oct", "month = 3": "",
			} {
				join(want, lake, other, "--where", where)
				join(want, other, lake, "--where", where)
			}
			join("1,jan 2,feb 3,oct 4,", lake, other, "--left")
			join(",mar 2,feb", other, lake, "--left", "--where", "month IN (2, 3)")
		}
	}
	check()
	mustRun(t, "index", lake)
	check()
	check("--no-prune")
	wantLines(t, "name feb mar oct odd", "join", others[3], lake, "--on", "month", "--left", "--where", "month != 1", "--select", "name", "--order-by", "name")
	wantWords(t, runCLI(t, "join", lake, others[0], "--on", "month", "--where", "name = 'feb'", "--stats-json").stderr, `"files":4,"files_read":1`)
}

func TestFoldersOfDigitsInLists(t *testing.T) {
	result := runCLIWithInput(t, "1\n02\n7\nx\n", "query", paddedLake(t), "--in", "month=-", "--select", "id", "--stats-json")
	if result.stdout != "id\n1\n2\n" {
		t.Errorf("got %q", result.stdout)
	}
	wantWords(t, result.stderr, `"not_found":["7","x"]`)
}

func TestANumberThatMissesAFolderIsNotSilent(t *testing.T) {
	const missed = "month=01 matches only that spelling"
	lake, dir := paddedLake(t), t.TempDir()
	months := tableFromCSV(t, filepath.Join(dir, "months"), "month,name\n1,jan\n", "--key", "month")
	for _, name := range []string{"listed", "adopted"} {
		copied := filepath.Join(dir, name)
		note := runCLI(t, "rewrite", lake, "--to", copied, "--key", "id", "--partition-by", "month").stderr
		wantWords(t, note, `column "month" is text`)
		wantWords(t, runCLI(t, "query", copied, "--where", "month = 1").stderr, missed)
		followAdvice(t, note)
		wantLines(t, "id,month 1,1", "query", copied, "--where", "month = 1")
		mustRun(t, "index", lake)
	}
	for name, args := range map[string][]string{"join": {months, "--on", "month"}, "alter": {"--type", "month=int"}} {
		copied := filepath.Join(dir, name)
		if note := runCLI(t, "rewrite", lake, "--to", copied, "--key", "id", "--type", "month=string").stderr; strings.Contains(note, "is text") {
			t.Errorf("a declared type is doubted: %s", note)
		}
		followAdvice(t, runCLI(t, append([]string{name, copied}, args...)...).stderr)
		wantLines(t, "id,month,name 1,1,jan", "join", copied, months, "--on", "month")
	}

	putForeign(t, filepath.Join(lake, "month=late", "a.orc"), "struct<id:bigint>", "6")
	wantWords(t, runCLI(t, "index", lake).stderr, "not all digits")
	for _, flag := range []string{"--count", "--no-index", "--no-prune"} {
		wantWords(t, runCLI(t, "query", lake, flag, "--where", "month IN (1, 10)").stderr, missed)
		wantWords(t, runCLIWithInput(t, "1\n", "query", lake, flag, "--in", "month=-").stderr, missed)
		wantWords(t, runCLI(t, "join", months, lake, flag, "--on", "month=id", "--where", "right.month = 1").stderr, missed)
		for _, statement := range []string{
			"SELECT id FROM '%[1]s' WHERE 1 = MONTH",
			"SELECT month FROM '%[1]s' GROUP BY 1 HAVING month IN (1, 10)",
			"SELECT name FROM '%[2]s' m LEFT JOIN '%[1]s' l ON l.id = m.month AND l.month = 1",
			"SELECT month FROM '%[2]s' UNION ALL SELECT CASE WHEN month = 1 THEN id END FROM '%[1]s'",
		} {
			if result := runCLI(t, "sql", flag, fmt.Sprintf(statement, lake, months)); strings.Count(result.stderr, missed) != 1 {
				t.Errorf("%s %s: %s", statement, flag, result.stderr)
			}
		}
		for _, where := range []string{"month = '01'", "month = 01", "month = 10", "month = 7"} {
			for _, args := range [][]string{{"query", lake, "--where", where}, {"sql", "SELECT id FROM '" + lake + "' WHERE " + where}} {
				if result := runCLI(t, append(args, flag)...); result.stderr != "" {
					t.Errorf("%s %s: %s", args, flag, result.stderr)
				}
			}
		}
	}
}
