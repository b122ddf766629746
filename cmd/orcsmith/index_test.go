package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func TestIndexAndPrune(t *testing.T) {
	const schema = "struct<id:bigint,note:string>"
	dir := t.TempDir()
	path := filepath.Join(dir, "000000_0")
	put := func(id string) {
		stripes := tabletest.ORC(t, orcwriter.Options{}, columntest.Batch(t, schema, "1|a", "9|b"), columntest.Batch(t, schema, "0|c", id+"|d"))
		tabletest.Check(t, os.WriteFile(path, stripes, 0o600))
	}
	want := func(text string, args ...string) {
		t.Helper()
		if out := mustRun(t, args...); !strings.Contains(out, text) {
			t.Errorf("orcsmith %q lacks %q:\n%s", args, text, out)
		}
	}
	put("5")
	mustFail(t, exitFailed, "orcsmith index", "prune", dir, "--where", "id = 5")
	mustFail(t, exitUsage, `"note"`, "index", dir, "--bloom", "nte")
	mustFail(t, exitUsage, "--lookup", "index", dir, "--fpp", "0")
	want("1 new", "index", dir)
	want("2 of 2 stripes", "prune", dir, "--where", "id = 5")
	want("lookups  id", "index", dir, "--lookup", "id")
	want("is current", "index", dir, "--lookup", "id")
	want(`"splits": []`, "prune", dir, "--where", "id = 4", "--json")

	var result struct {
		Total  int `json:"stripes_total"`
		Splits []struct {
			File                 string
			Offset, Length, Rows int64
		}
	}
	tabletest.Check(t, json.Unmarshal([]byte(mustRun(t, "prune", dir, "--where", "id = 5", "--json")), &result))
	if s := result.Splits; result.Total != 2 || len(s) != 1 || s[0].File != path || s[0].Offset <= 3 || s[0].Length == 0 || s[0].Rows != 2 {
		t.Errorf("got %+v", result)
	}

	put("55555")
	mustFail(t, exitData, "stale index", "query", dir, "--where", "id = 5")
	want("1 changed", "index", dir)
	want("55555,d", "query", dir, "--where", "id = 55555")
	want("lookups  none", "index", dir, "--lookup", "none")
	tabletest.Check(t, os.Remove(path))
	mustFail(t, exitData, "stale index", "query", dir)
}
