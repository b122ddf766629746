package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeDump(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mendDump(t *testing.T, path, want, mended string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("%s holds %q, %v; want %q", path, got, err, want)
	}
	writeDump(t, path, mended)
}

func TestQuarantineIsQueriedMendedAndLoadedAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	writeDump(t, "in/site=a/calls.csv", "caller,seconds\n1,10\n2,x\n3,30\n4\n")
	writeDump(t, "in/site=b/calls.csv", "seconds;caller\r\n50;5\r\n60;6;caf\xe9\r\n70;7\r\n")
	load := []string{"rewrite", "in", "--to", "cdr", "--key", "caller", "--type", "seconds=int", "--max-bad"}
	mustFail(t, exitData, `line 3, column 2 (seconds): "x"`, append(load, "2")...)
	mustFail(t, exitData, "3 of 7 records are bad", append(load, "40%")...)
	if _, err := os.Stat("cdr/_orcsmith/quarantine"); err == nil {
		t.Error("a failed load left a quarantine")
	}
	if summary := mustRun(t, append(load, "3")...); !strings.Contains(summary, "7 read = 4 written + 3 quarantined") {
		t.Errorf("the summary does not balance:\n%s", summary)
	}
	wantLines(t, "3", "quarantine", "cdr", "--count")
	wantLines(t, `line,raw 5,4 3,"2,x"`, "quarantine", "cdr", "--where", "file LIKE '%site=a%'", "--select", "line,raw", "--order-by", "line desc")
	wantLines(t, `{"line":3}`, "quarantine", "cdr", "--select", "line", "--limit", "1", "--json")

	mustFail(t, exitUsage, "inside the table", "quarantine", "cdr", "--to", "cdr/mend")
	mustFail(t, exitUsage, "--clear drops every record", "quarantine", "cdr", "--clear", "--where", "line = 3")
	mustFail(t, exitConflict, "name an empty folder", "quarantine", "cdr", "--to", "in", "--clear")
	mustRun(t, "quarantine", "cdr", "--to", "mend", "--clear")
	mendDump(t, "mend/site=a/1-calls.csv", "caller,seconds\n2,x\n4\n", "caller,seconds\n2,20\n4,40\n")
	mendDump(t, "mend/site=b/2-calls.csv", "seconds;caller\n60;6;caf\xe9\n", "seconds;caller\n60;6\n")
	mustRun(t, "rewrite", "mend", "--to", "cdr", "--append")
	wantLines(t, "caller,seconds,site 1,10,a 2,20,a 3,30,a 4,40,a 5,50,b 6,60,b 7,70,b", "query", "cdr", "--order-by", "caller")
	wantLines(t, "0", "quarantine", "cdr", "--count")
	wantLines(t, "3", "quarantine", "cdr", "--count", "--as-of", "1")
	mustRun(t, "verify", "cdr")
}

func TestClearingSparesLaterBadRecords(t *testing.T) {
	calls := tableFromCSV(t, t.TempDir(), "a,b\n1,2\n3\n5,6\n", "--key", "a", "--max-bad", "1")
	tableFromCSV(t, calls, "a,b\n7,8\n9\n1,1\n", "--append", "--max-bad", "1")
	wantLines(t, "Cleared 1 bad record from the quarantine", "quarantine", calls, "--clear", "--as-of", "1")
	wantLines(t, "Cleared 0 bad records from the quarantine", "quarantine", calls, "--clear", "--as-of", "1")
	wantLines(t, "file,line,raw standard input,3,9", "quarantine", calls, "--select", "file,line,raw")
}

func TestDamagedQuarantineIsAnError(t *testing.T) {
	calls := tableFromCSV(t, t.TempDir(), "a,b\n1,2\n3\n5,6\n", "--key", "a", "--max-bad", "1")
	objects, _ := filepath.Glob(filepath.Join(calls, "_orcsmith", "quarantine", "*"))
	stored, err := os.ReadFile(objects[0])
	if err != nil {
		t.Fatal(err)
	}
	stored[len(stored)/2] ^= 1
	writeDump(t, objects[0], string(stored))
	mustFail(t, exitData, "cannot read the quarantine", "quarantine", calls)
	mustFail(t, exitData, "cannot read the quarantine", "quarantine", calls, "--to", t.TempDir(), "--clear")
}
