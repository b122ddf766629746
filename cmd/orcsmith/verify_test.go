package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/table"
)

// tableToVerify returns a small table and its one data file.
func tableToVerify(t *testing.T) (dir, file string) {
	dir = filepath.Join(t.TempDir(), "calls")
	runCLIWithInput(t, "id,phone\n1,a\n2,b\n", "rewrite", "-", "--to", dir, "--key", "id", "--bloom", "phone")
	files, err := filepath.Glob(filepath.Join(dir, "*.orc"))
	if err != nil || len(files) != 1 {
		t.Fatalf("got %v, %v", files, err)
	}
	return dir, files[0]
}

func TestVerifyExitCodes(t *testing.T) {
	dir, file := tableToVerify(t)
	for _, target := range []string{dir, file} {
		if out := mustRun(t, "verify", target); !strings.Contains(out, "Checked 2 rows") || !strings.Contains(out, "no damage") {
			t.Errorf("%s: %s", target, out)
		}
	}
	if err := os.Rename(file, filepath.Join(dir, "moved.orc")); err != nil {
		t.Fatal(err)
	}
	mustFail(t, exitData, filepath.Base(file), "verify", dir)
	if err := os.Link(filepath.Join(dir, "moved.orc"), file); err != nil {
		t.Fatal(err)
	}
	if out := mustRun(t, "verify", dir); !strings.Contains(out, "Stray   moved.orc") {
		t.Error(out)
	}
	mustFail(t, exitData, "moved.orc", "verify", dir, "--strict")
	mustFail(t, exitUsage, "did you mean", "verify", dir, "--where", "phon = 'a'")
	mustFail(t, exitUsage, "only a table", "verify", file, "--as-of", "1")
}

func TestInspectDescribesTablesAndFiles(t *testing.T) {
	dir, file := tableToVerify(t)
	for target, isTable := range map[string]bool{dir: true, file: false} {
		var r table.InspectReport
		if err := json.Unmarshal([]byte(mustRun(t, "inspect", target, "--json")), &r); err != nil {
			t.Fatal(err)
		}
		if r.Table != nil != isTable || r.Rows != 2 || r.Columns[0].FilterBytes != 0 || r.Columns[1].FilterBytes == 0 {
			t.Errorf("%s: %+v", target, r)
		}
		if out := mustRun(t, "inspect", target); !strings.Contains(out, "struct<id:bigint,phone:string>") {
			t.Error(out)
		}
	}
}

func TestInspectPrintsDDL(t *testing.T) {
	dir, file := tableToVerify(t)
	if out := mustRun(t, "inspect", dir, "--ddl", "hive"); !strings.Contains(out, "CREATE EXTERNAL TABLE") || !strings.Contains(out, "phone") {
		t.Error(out)
	}
	mustFail(t, exitUsage, "trino", "inspect", dir, "--ddl", "oracle")
	mustFail(t, exitUsage, "whole folder", "inspect", file, "--ddl", "hive")
}
