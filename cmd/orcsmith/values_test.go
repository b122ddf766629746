package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheMachinesZoneChangesNoStoredValue(t *testing.T) {
	// Denver's clocks skip the first time, and show the second twice.
	const dump = "id,at\n1,2024-03-10 02:30:00\n2,2024-11-03 01:30:00\n3,1969-06-01 00:00:00.25\n"
	for _, zone := range []string{"Asia/Kolkata", "America/Denver"} {
		dir := filepath.Join(t.TempDir(), "calls")
		cmd := cliProcess(t, "rewrite", "-", "--to", dir, "--key", "id", "--type", "at=timestamp")
		cmd.Env, cmd.Stdin = append(cmd.Environ(), "TZ="+zone), strings.NewReader(dump)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", zone, err, out)
		}
		if got := mustRun(t, "query", dir, "--format", "csv"); got != dump {
			t.Errorf("%s: got\n%s", zone, got)
		}
	}
}

func TestExtremeValuesAreKeptOrRefusedByName(t *testing.T) {
	for _, c := range []struct{ typ, kept, refused string }{
		{"timestamp", "1969-06-01 00:00:00.25\n0001-01-01 00:00:00\n9999-12-31 00:00:00", "1969-12-31 23:59:59.500"},
		{"date", "0001-01-01\n1582-10-10\n9999-12-31", "2023-02-29"},
		{"decimal(7,5)", "-0.00120", "1.234567"},
		{"decimal(38,6)", strings.Repeat("9", 32) + ".999999", strings.Repeat("9", 33)},
		{"bigint", "-9223372036854775808\n9223372036854775807", "9223372036854775808"},
	} {
		flags := []string{"rewrite", "-", "--no-header", "--key", "id", "--schema", "struct<id:int,v:" + c.typ + ">", "--to"}
		dump := func(values string) string { return "1," + strings.ReplaceAll(values, "\n", "\n1,") + "\n" }
		first, second := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
		runCLIWithInput(t, dump(c.kept), append(flags, first, "--sort", "id")...)
		mustRun(t, "rewrite", first, "--to", second, "--key", "id", "--sort", "id")
		if got := mustRun(t, "query", second, "--format", "csv"); got != "id,v\n"+dump(c.kept) {
			t.Errorf("%s: got\n%s", c.typ, got)
		}
		r := runCLIWithInput(t, dump(c.refused), append(flags, first, "--overwrite")...)
		if r.code != exitData || !strings.Contains(r.stderr, c.refused) {
			t.Errorf("%s: %+v", c.refused, r)
		}
	}
}
