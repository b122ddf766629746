package stream_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// A message must be read alike whichever others share its commit.
func (f *feed) expectInAnyCommits(options func() table.StreamOptions, columns []string, rows, badOffsets []string) {
	f.t.Helper()
	for _, size := range []int64{0, 1} {
		f.store = storage.NewMemory()
		o := options()
		o.CommitBytes = size
		f.run(o)
		if got := rowsOf(f.t, f.store, columns...); !slices.Equal(got, tabletest.Sorted(rows)) {
			f.t.Errorf("commits of %d bytes give %q", size, got)
		}
		if got := badOf(f.t, f.store, "line"); !slices.Equal(got, tabletest.Sorted(badOffsets)) {
			f.t.Errorf("commits of %d bytes quarantine %q", size, badOf(f.t, f.store, "line", "reason"))
		}
	}
}

func TestEachJSONMessageIsARowOrBad(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0,
		`{"id":1,"at":"2026-03-02 10:00:00","cell":5}`,
		"{\r\n  \"id\": 2,\r\n  \"at\": \"2026-03-02T11:00:00Z\"\r\n}\r\n",
		"\ufeff{\"id\":3}\n",
		"", " \n", "not json", `[1]`, `{"id":4`, "{\"id\":5}\n{\"id\":6}", "{\"id\":7,\"s\":\"a\nb\"}", "\x00\x00\x00\x00\x01\x02", "\x1f\x8b\x08",
		`{"id":8,"at":"yesterday"}`,
		`{"stray":true}`,
		`{"id":9,"s":"`+"caf\xe9"+`"}`)
	f.Produce(&kgo.Record{Topic: topic, Key: []byte("k")})
	f.expectInAnyCommits(func() table.StreamOptions {
		o := toEnd()
		o.PartitionBy, o.Key = "day(at)", "id"
		return o
	}, []string{"id"}, []string{"1", "2", "3", "9", "NULL"}, append(ids(3, 13), "15"))
	if bad := badOf(t, f.store, "file", "line", "raw"); !slices.ContainsFunc(bad, func(row string) bool {
		return strings.Contains(row, "topic calls, partition 0") && strings.Contains(row, "5") && strings.Contains(row, "not json")
	}) {
		t.Errorf("the quarantine has %q", bad)
	}
}

func TestAValueThatWouldRenameFoldersIsABadMessage(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, `{"id":1,"cell":5}`)
	options := toEnd()
	options.PartitionBy = "cell"
	f.run(options)
	f.send(0, `{"id":2,"cell":5.5}`, `{"id":2,"cell":6}`)
	if report := f.run(toEnd()); report.Quarantined != 1 {
		t.Errorf("got %+v", report)
	}
	f.expect(1, 3)
}

func TestEachDelimitedMessageIsARowOrBad(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, "1;a", "2;\"b\nc\"\r\n", `3;"open`, `4;d"`, "5;e\n6;f", "7", "x;y", "8;", "TRL;9", "9;#")
	options := func() table.StreamOptions {
		o := toEnd()
		o.Input.Delimiter, o.Input.Schema = ";", columntest.Schema(t, "struct<id:int,s:string>")
		return o
	}
	f.expectInAnyCommits(options, []string{"id"}, []string{"1", "2", "4", "8", "9"}, []string{"2", "4", "5", "6", "8"})
	f.send(0, "10;z")
	if report := f.run(toEnd()); report.RowsWritten != 1 {
		t.Errorf("with the table's flags: %+v", report)
	}
	f.store = storage.NewMemory()
	nameless := options()
	nameless.Input.Schema = nil
	if _, err := f.try(nameless); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), "--schema") {
		t.Errorf("without names: %v", err)
	}
}

func TestBadMessagesAloneMakeNoTable(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, "a,b", "1,2")
	if _, err := f.try(toEnd()); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "--input-format") {
		t.Fatalf("got %v", err)
	}
	stop, _ := f.follow(f.store, toEnd())
	f.send(0, event(0))
	f.awaitRows(1)
	tabletest.Check(t, stop())
	if bad := badOf(t, f.store, "line"); !slices.Equal(bad, ids(0, 2)) {
		t.Errorf("the quarantine has %v", bad)
	}

	f.send(0, "worse", "worst", event(1))
	strict := toEnd()
	strict.Input.MaxBad = 1
	if _, err := f.try(strict); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "offset 3") {
		t.Errorf("with a limit: %v", err)
	}
	f.expect(0, 1)
}

func TestAMessageIsJudgedAloneAndABadOneChangesNoColumn(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, `{"id":0,"at":"2026-03-31 10:00:00"}`,
		`{"id":1,"at":"2026-03-31 10:00:00","Day":"Sunday"}`, `{"id":2,"at":"31/03/2026 10:00"}`, `{"id":3,"at":"03/04/2026 10:00"}`, " { } ",
		`{"id":5,"extra":1,"at":"bad"}`, `{"id":6,"note":"03/04/2026"}`)
	options := func() table.StreamOptions {
		o := toEnd()
		o.PartitionBy, o.Key, o.Input.Types = "day(at)", "id", map[string]*column.Type{"later": {Kind: column.Int}}
		return o
	}
	f.expectInAnyCommits(options, []string{"id", "note"}, []string{"0|NULL", "6|03/04/2026"}, ids(1, 6))
	f.send(0, `{"id":7.5,"at":"bad"}`, `{"id":8}`)
	if report := f.run(options()); report.Quarantined != 1 || report.RecordsRead != 2 {
		t.Errorf("got %+v", report)
	}
	if got := tabletest.Open(t, f.store).Schema().String(); got != "struct<id:bigint,at:timestamp,note:string>" {
		t.Errorf("the schema is %s", got)
	}
}

func TestAMessageThatFailsItsLoadIsNamedOrSetAside(t *testing.T) {
	t.Parallel()
	f, options := newFeed(t, 2), toEnd()
	options.Input.OnDrift = "fail"
	f.send(0, event(0))
	f.run(options)
	f.send(0, events(1, 10)...)
	f.send(1, slices.Concat(events(10, 17), []string{`{"id":99,"new":1}`}, events(17, 30))...)
	if _, err := f.try(options); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "offset 7 of partition 1") {
		t.Fatalf("got %v", err)
	}
	f.expect(0, 17)
	options.SetAside = true
	f.run(options)
	f.expect(0, 30)
	files, err := tabletest.Open(t, f.store).ExportQuarantine(t.Context(), storage.NewMemory(), table.Query{})
	if err != nil || len(files) != 1 || files[0].Records != 1 || !strings.HasSuffix(files[0].Name, "partition-1-from-7") {
		t.Errorf("the quarantine gives %+v, %v", files, err)
	}
}

func TestEmptyElementsAreRowsOfNulls(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, `[{"id":1}]`, `[{},{}]`)
	f.expectInAnyCommits(func() table.StreamOptions {
		o := toEnd()
		o.Input.Unnest = "."
		return o
	}, []string{"id"}, []string{"1", "NULL", "NULL"}, nil)
}
