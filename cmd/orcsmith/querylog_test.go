package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
)

func TestReadingCommandsKeepAnAccessLog(t *testing.T) {
	t.Chdir(t.TempDir())
	runCLIWithInput(t, "id,cell,note\n1,7,a\n2,8,b\n", "rewrite", "-", "--to", "calls", "--key", "id")
	runCLIWithInput(t, "cell,site\n7,x\n", "rewrite", "-", "--to", "cells")
	t.Setenv("ORCSMITH_USER", "ana")
	t.Setenv(accessLogVariable, "access.log")
	for i, test := range []struct {
		args []string
		want string
	}{
		{[]string{"query", "calls", "--where", "id = 2", "--select", "note"}, "cli_query 0 rows=1 id = 2 [] | calls@1 [id note]"},
		{[]string{"query", "calls", "--not-in", "cell=" + listFile(t, "8"), "--count"}, "cli_query 0 rows=1  [{[cell] true 0 [8]}] | calls@1 [cell]"},
		{[]string{"sql", "SELECT max(note) FROM 'calls'"}, "cli_sql 0 rows=1 SELECT max(note) FROM 'calls' [] | calls@1 [note]"},
		{[]string{"join", "calls", "cells", "--on", "cell", "--select", "site"}, "cli_join 0 rows=1  [] | calls@1 [cell] | cells@1 [cell site]"},
		{[]string{"changes", "calls", "--from", "0"}, "cli_changes 0 rows=2  [] | calls@1 [cell id note]"},
		{[]string{"query", "calls", "--where", "idd = 2"}, "cli_query 2 rows=0 idd = 2 [] | calls@0 []"},
	} {
		result := runCLI(t, test.args...)
		text, _ := os.ReadFile("access.log")
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		var e accesslog.Entry
		if err := json.Unmarshal([]byte(lines[len(lines)-1]), &e); err != nil || len(lines) != i+1 {
			t.Fatalf("%v in\n%s", err, text)
		}
		got := fmt.Sprintf("%s %d rows=%d %s %v", e.Route, e.Code, e.Rows, e.Condition, e.Lists)
		for _, use := range e.Tables {
			got += fmt.Sprintf(" | %s@%d %v", filepath.Base(use.Location), use.Snapshot, use.Columns)
		}
		if got != test.want || e.User != "ana" || e.Bytes != int64(len(result.stdout)) || e.Tables[0].BytesRead == 0 {
			t.Errorf("%q\nwas logged as %s\nwant          %s\n%+v", test.args, got, test.want, e)
		}
	}
	if result := runCLI(t, "query", "calls", "--access-log", filepath.Join("absent", "log")); result.code != exitFailed || result.stdout != "" {
		t.Errorf("with a log that will not open: %+v", result)
	}
}
