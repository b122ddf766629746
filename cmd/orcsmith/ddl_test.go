package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestDDLSaysThatAListingCannotHonourMergeMode(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "calls")
	tableFromCSV(t, dir, "id,note\n1,a\n2,b\n3,c\n", "--write-mode", "merge")
	for _, engine := range []string{"hive", "spark", "trino"} {
		if got := runCLI(t, "inspect", dir, "--ddl", engine); !strings.HasPrefix(got.stdout, "-- This table uses --write-mode merge") || got.stderr != "" {
			t.Errorf("%s: got %+v", engine, got)
		}
	}
	mustRun(t, "delete", dir, "--where", "id = 2")

	mustRun(t, "alter", dir, "--write-mode", "copy")
	if got := runCLI(t, "inspect", dir, "--ddl", "trino"); !strings.HasPrefix(got.stdout, "CREATE") || got.stderr != "" {
		t.Errorf("after the fix, got %+v", got)
	}
	if listed := mustRun(t, "query", dir, "--no-index", "--count"); listed != "2\n" {
		t.Errorf("the folder has %s rows", listed)
	}
}
