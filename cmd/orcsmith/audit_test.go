package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

func auditOf(t *testing.T, location string, flags ...string) (report table.AuditReport) {
	t.Helper()
	tabletest.Check(t, json.Unmarshal([]byte(mustRun(t, append([]string{"audit", location, "--json"}, flags...)...)), &report))
	return report
}

// auditedTable has entries 1 to 3 in an archive, and 4 and 5 in snapshots.
func auditedTable(t *testing.T) string {
	t.Helper()
	t.Setenv("ORCSMITH_USER", "alice")
	calls := tableFromCSV(t, t.TempDir(), "id\n1\n2\n3\n4\n5\n", "--key", "id")
	mustRun(t, "delete", calls, "--where", "id <= 2", "--reason", "ticket 7")
	t.Setenv("ORCSMITH_USER", "bob")
	mustRun(t, "delete", calls, "--in", "id="+listFile(t, "3", "447700900123"))
	mustRun(t, "delete", calls, "--where", "id = 4")
	mustRun(t, "vacuum", calls, "--older-than", "0s")
	return calls
}

func TestAuditSaysWhoDidWhatAfterAVacuum(t *testing.T) {
	calls := auditedTable(t)
	wantWords(t, mustRun(t, "audit", calls), "delete  alice@", "id <= 2", "ticket 7", "rows_deleted=2", "id IN (<2 listed values>)", "Checked 5 entries: the chain holds")
	for flags, want := range map[string][]int64{
		"--user alice": {1, 2}, "--operation delete,vacuum --user bob": {3, 4, 5}, "--operation delete --last 1": {4},
		"--from 4": {4, 5}, "--since 1d": {1, 2, 3, 4, 5}, "--until 2001-01-01": nil,
	} {
		var got []int64
		for _, e := range auditOf(t, calls, strings.Fields(flags)...).Entries {
			got = append(got, e.Snapshot)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s lists %v, want %v", flags, got, want)
		}
	}
	mustFail(t, exitUsage, "would check nothing", "audit", calls, "--head", "")
	mustFail(t, exitUsage, "is no hash", "audit", calls, "--head", "abc")
	mustFail(t, exitUsage, "want one of", "audit", calls, "--operation", "remove")
	mustFail(t, exitUsage, "name a ticket", "vacuum", calls, "--reason", strings.Repeat("x", 2001))
}

func TestAuditAndVerifyDetectTampering(t *testing.T) {
	for _, c := range []struct {
		name, want string
		tamper     func(lines [][]byte) [][]byte
	}{
		{"edited", "entry 2 was edited", func(l [][]byte) [][]byte { l[1] = bytes.Replace(l[1], []byte("alice"), []byte("carol"), 1); return l }},
		{"removed", "entry 2 was removed", func(l [][]byte) [][]byte { return slices.Delete(l, 1, 2) }},
		{"reordered", "entry 2 is out of order", func(l [][]byte) [][]byte { l[1], l[2] = l[2], l[1]; return l }},
		{"truncated", "entries 2 to 3 were removed", func(l [][]byte) [][]byte { return l[:1] }},
		{"truncated within a line", "line 3, which is no entry", func(l [][]byte) [][]byte { l[2] = l[2][:50]; return l }},
	} {
		t.Run(c.name, func(t *testing.T) {
			calls := auditedTable(t)
			mustRun(t, "verify", calls)
			archives, err := filepath.Glob(filepath.Join(calls, snapshot.AuditFolder, "*.jsonl"))
			tabletest.Check(t, err)
			data, err := os.ReadFile(archives[0])
			tabletest.Check(t, err)
			tabletest.Check(t, os.WriteFile(archives[0], bytes.Join(c.tamper(slices.Collect(bytes.Lines(data))), nil), 0o600))

			mustFail(t, exitData, c.want, "audit", calls, "--last", "1")
			verified := runCLI(t, "verify", calls)
			if verified.code != exitData || !strings.Contains(verified.stdout, c.want) {
				t.Errorf("verify gave %+v", verified)
			}
			wantWords(t, mustRun(t, "audit", calls, "--from", "4"), "holds from snapshot 4 on")
		})
	}
}

func TestANotedHeadShowsThatTheNewestEntryHasGone(t *testing.T) {
	calls := auditedTable(t)
	earlier := auditOf(t, calls).Head
	mustRun(t, "delete", calls, "--where", "id = 5")
	head := auditOf(t, calls, "--head", earlier).Head

	tabletest.Check(t, os.Remove(filepath.Join(calls, snapshot.Object(6))))
	mustFail(t, exitData, "entry 6 was removed", "audit", calls)
	tabletest.Check(t, os.Remove(filepath.Join(calls, snapshot.HintObject)))
	mustRun(t, "audit", calls)
	mustFail(t, exitData, "cut short", "audit", calls, "--head", head)
}

func TestEveryCommandThatWritesRecordsItsReason(t *testing.T) {
	t.Setenv("ORCSMITH_USER", "alice")
	// recorded runs a command line on a table that has so many commits, and returns the last of its own.
	recorded := func(location string, commits int64, args ...string) table.AuditEntry {
		t.Helper()
		mustRun(t, append(args, "--reason", "because "+args[0])...)
		entries := auditOf(t, location).Entries[commits:]
		if len(entries) == 0 {
			t.Fatalf("%q left no entry", args)
		}
		for _, e := range entries {
			if e.User != "alice" || e.Reason != "because "+args[0] {
				t.Errorf("%q left %+v", args, e)
			}
		}
		return entries[len(entries)-1]
	}
	for _, c := range tabletest.Commands(t) {
		if c.Args == nil || c.Merge {
			continue
		}
		f, commits := onDisk(c.Before), int64(0)
		if c.Before.CopyTo(f.Store); len(f.Names("")) > 0 {
			commits = f.Latest().Number
		}
		e := recorded(f.Store.Location(), commits, slices.Concat(c.Args, []string{f.Store.Location()})...)
		if e.Counts["table_rows"] != int64(len(c.End())) {
			t.Errorf("%s ends with %d rows, but left %+v", c.Name, len(c.End()), e)
		}
	}

	f := onDisk(tabletest.NewFixture(t))
	f.FillLake(2)
	lake := f.Store.Location()
	recorded(lake, 0, "index", lake)
	recorded(lake, 1, "optimize", lake, "--key", "caller")
	recorded(lake, f.Latest().Number, "rollback", lake, "--to", "1")

	cluster, calls, fact := kafkatest.Start(t, kfake.SeedTopics(1, "calls")), filepath.Join(t.TempDir(), "calls"), filepath.Join(t.TempDir(), "fact")
	stream := []string{"stream", cluster.URL("calls"), "--to", calls, "--until-end", "--key", "id"}
	cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(`{"id":1}`)}, &kgo.Record{Topic: "calls", Value: []byte("bad")})
	streamed := recorded(calls, 0, stream...)
	if streamed.Counts["rows_written"] != 1 || streamed.Counts["rows_rejected"] != 1 {
		t.Errorf("stream left %+v", streamed)
	}
	recorded(fact, 0, "fact", "create", fact, "--sql", listFile(t, "SELECT id FROM '"+calls+"'"), "--key", "id")
	cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(`{"id":1}`)})
	streamed = recorded(calls, auditOf(t, calls).HeadSnapshot, stream...)
	recorded(fact, 1, "fact", "refresh", fact)
	cleared := recorded(calls, streamed.Snapshot, "quarantine", calls, "--clear")
	if e := recorded(calls, cleared.Snapshot, "compact", calls, "--where", "id < 9"); e.Condition != "id < 9" {
		t.Errorf("compact left %+v", e)
	}
}
