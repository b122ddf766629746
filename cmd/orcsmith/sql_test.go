package main

import (
	"os"
	"strings"
	"testing"
)

func TestAReportFromFileToFact(t *testing.T) {
	t.Chdir(t.TempDir())
	load := func(to, csv string) {
		t.Helper()
		if result := runCLIWithInput(t, csv, "rewrite", "-", "--to", to, "--append", "--key", "id"); result.code != exitDone {
			t.Fatal(result.stderr)
		}
	}
	want := func(text string, args ...string) {
		t.Helper()
		if got := mustRun(t, args...); !strings.Contains(got, text) {
			t.Errorf("orcsmith %q gave\n%swithout %q", args, got, text)
		}
	}
	load("calls", "id,cell,charge\n1,7,0.10\n2,7,0.20\n3,8,0.05\n4,9,1.00\n")
	load("cells", "id,town\n7,Leeds\n8,=Hull\n")
	const query = "\ufeff-- by town\r\nSELECT c.id, town, charge\r\nFROM 'calls' c LEFT JOIN 'cells' s ON s.id = c.cell;\r\n"
	if err := os.WriteFile("report.sql", []byte(query), 0o600); err != nil {
		t.Fatal(err)
	}
	want("id,town,charge\n1,Leeds,0.10\n", "sql", "--file", "report.sql", "--limit", "1")
	want("4\n", "sql", "--file", "report.sql", "--count")
	want("left join   'cells' s on c.cell = s.id", "sql", "--file", "report.sql", "--explain")
	want(`{"sum(charge)":1.35}`, "sql", "SELECT sum(charge) FROM 'calls'", "--format", "json")
	mustFail(t, exitUsage, "Python package", "sql", "SELECT round(charge) FROM 'calls'")
	mustFail(t, exitUsage, "either a SELECT", "sql")
	mustFail(t, exitData, "overflow", "sql", "SELECT id + 9223372036854775807 FROM 'calls'")

	want("new lookups on cell", "fact", "create", "report", "--sql", "report.sql", "--key", "id")
	load("cells", "id,town\n9,York\n")
	want("stale", "fact", "verify", "report")
	mustFail(t, exitData, "differs from its query", "fact", "verify", "report", "--newest")
	t.Chdir("calls")
	want("1 inserted, 1 deleted", "fact", "refresh", "../report")
	want(`"mode": "current"`, "fact", "refresh", "../report", "--json")
	t.Chdir("..")
	want("_change,id,town,charge\ndelete,4,,1.00\ninsert,4,York,1.00\n", "changes", "report", "--from", "1")
	mustFail(t, exitUsage, "missing --from", "changes", "report")
	mustFail(t, exitUsage, "is a fact", "delete", "report", "--where", "id = 1")

	want("Wrote 4 rows", "fact", "create", "report", "--overwrite", "--write-mode", "merge")
	want("LEFT JOIN 'cells'", "inspect", "report")
	mustRun(t, "rewrite", "report", "--to", "copy")
	want("Deleted 1 row", "delete", "copy", "--where", "id = 1")
}
