package main

import (
	"strings"
	"testing"
)

func TestMergeModeSaysWhoStillSeesDeletedRows(t *testing.T) {
	location := newTable(t, "id,v\n1,a\n2,b\n3,c\n", "--key", "id")
	if got := runCLI(t, "alter", location, "--write-mode", "merge"); got.code != exitDone || !strings.Contains(got.stderr, "engines that list the folder") {
		t.Errorf("alter gave %+v", got)
	}
	if got := runCLI(t, "delete", location, "--where", "id = 2"); !strings.Contains(got.stdout, "1 given deletion vectors") || got.stderr != "" {
		t.Errorf("delete gave %+v", got)
	}
	for _, flag := range []string{"--no-index", "--no-prune"} {
		wantOutput(t, "a;c", "query", location, "--select", "v", flag)
	}
	if got := runCLI(t, "prune", location, "--where", "id > 0"); !strings.Contains(got.stdout, "2 of 2 rows") || !strings.Contains(got.stderr, "deleted_rows") {
		t.Errorf("prune gave %+v", got)
	}
	if got := mustRun(t, "inspect", location); !strings.Contains(got, "1 row in deletion vectors") || !strings.Contains(got, "orcsmith compact") {
		t.Errorf("inspect gave %s", got)
	}
	if got := mustRun(t, "compact", location); !strings.Contains(got, "with 1 deleted row") {
		t.Errorf("compact gave %s", got)
	}
	if got := runCLI(t, "prune", location, "--where", "id > 0"); got.stderr != "" {
		t.Errorf("prune gave %+v", got)
	}
}
