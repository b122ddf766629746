package load_test

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func rewrite(f tabletest.Fixture, options table.RewriteOptions, csv string) (*table.RewriteReport, error) {
	options.Input.Stdin, options.Input.Header, options.Resources = strings.NewReader(csv), true, tabletest.Resources()
	return table.Rewrite(f.Context(), f.Store, []string{"-"}, options)
}

func mustRewrite(f tabletest.Fixture, options table.RewriteOptions, csv string) *table.RewriteReport {
	f.Helper()
	report, err := rewrite(f, options, csv)
	f.Must(err)
	return report
}

func TestRefusalsChangeNothing(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Append(tabletest.Calls(0, 10, 2, 3))
	before, monday := f.Names(""), tabletest.CSV(tabletest.Calls(10, 5, 2))
	for _, c := range []struct {
		options table.RewriteOptions
		csv     string
		class   error
		words   string
	}{
		{table.RewriteOptions{}, monday, table.ErrConflict, "--append"},
		{table.RewriteOptions{Mode: table.Overwrite}, monday, table.ErrConflict, "day=2026-03-03): add --force"},
		{table.RewriteOptions{Mode: table.Overwrite, PartitionBy: "month(at)"}, monday, table.ErrConflict, "day=2026-03-03"},
		{table.RewriteOptions{Mode: table.Append, Key: "id"}, monday, table.ErrUsage, "--key differs"},
		{table.RewriteOptions{Mode: table.Append, Sort: []string{"at"}}, monday, table.ErrUsage, "--sort differs"},
		{table.RewriteOptions{Mode: table.Append, PartitionBy: "hour(at)"}, monday, table.ErrUsage, "--partition-by differs"},
		{table.RewriteOptions{Mode: table.Append, Timezone: "Asia/Kolkata"}, monday, table.ErrUsage, "--timezone differs"},
		{table.RewriteOptions{Mode: table.Append, RecordKey: []string{"id"}}, monday, table.ErrUsage, "go together"},
		{table.RewriteOptions{Mode: table.Append, RecordKey: []string{"idd"}, Precombine: "at"}, monday, table.ErrUsage, `"id"`},
		{table.RewriteOptions{Mode: table.Append}, monday + "7,7,seven,2026-03-02 10:00:00\n", table.ErrData, "version"},
		{table.RewriteOptions{Mode: table.Append}, "name,town\nAda,Leeds\n", table.ErrData, "none of the table's columns"},
	} {
		_, err := rewrite(f, c.options, c.csv)
		if f.WantError(err, c.class, c.words); !slices.Equal(f.Names(""), before) {
			t.Fatalf("%v: left %v", err, f.Names(""))
		}
	}
	if report := mustRewrite(f, table.RewriteOptions{Mode: table.Append}, tabletest.CSV(nil)); report.Snapshot != 0 {
		t.Error("an append without rows made a commit")
	}
}

func TestAnotherWritersFolderIsRefused(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Must(f.Store.Put(t.Context(), "part-00000.snappy.orc", []byte("ORC")))
	_, err := rewrite(f, table.RewriteOptions{Mode: table.Overwrite}, "a\n1\n")
	f.WantError(err, table.ErrConflict, "orcsmith index")
}

func TestPartitionFoldersAndPruning(t *testing.T) {
	const csv = "id,region,at\n1,a/b=c,2026-03-31 23:30:00\n2,north,2026-04-01 00:00:00\n3,,\n"
	const null = "__HIVE_DEFAULT_PARTITION__"
	for spec, want := range map[string][]string{
		"day(at)":          {"day=2026-03-31", "day=2026-04-01", "day=" + null},
		"m=month(at)":      {"m=2026-03", "m=2026-04", "m=" + null},
		"hour(at)":         {"hour=2026-03-31-23", "hour=2026-04-01-00", "hour=" + null},
		"region,d=day(at)": {"region=" + null + "/d=" + null, "region=a%2Fb%3Dc/d=2026-03-31", "region=north/d=2026-04-01"},
	} {
		f := tabletest.NewFixture(t)
		mustRewrite(f, table.RewriteOptions{Key: "id", PartitionBy: spec}, csv)
		var folders []string
		for _, name := range f.Names("") {
			if path.Ext(name) == ".orc" {
				folders = append(folders, path.Dir(name))
			}
		}
		if !slices.Equal(folders, want) {
			t.Errorf("%s: got %q, want %q", spec, folders, want)
		}
		if rows, stats := f.Query(0, "at < '2026-04-01'"); !slices.Equal(rows, []string{"1|a/b=c|2026-03-31 23:30:00"}) || stats.FilesRead != 1 {
			t.Errorf("%s: got %q from %d files", spec, rows, stats.FilesRead)
		}
	}
}

func TestAppendAddsAndWidensColumns(t *testing.T) {
	f := tabletest.NewFixture(t)
	mustRewrite(f, table.RewriteOptions{Key: "id"}, "id,cost,cell\n1,2,c1\n")
	options := table.RewriteOptions{Mode: table.Append, Input: table.InputOptions{MaxBad: 1}}
	if report := mustRewrite(f, options, "town,cost,id\nLeeds,2.5,2\nYork,free,3\n"); report.RowsWritten != 1 || report.Quarantined != 1 {
		t.Errorf("got %+v", report)
	}
	for range 2 {
		columntest.EqualRows(t, f.Rows(), []string{"1|2.0|c1", "2|2.5|NULL|Leeds"})
		rows, _ := f.Query(0, "town IS NULL AND cost = 2")
		columntest.EqualRows(t, rows, []string{"1|2.0|c1"})
		f.Compact()
	}
	rows, _ := f.Query(1, "")
	columntest.EqualRows(t, rows, []string{"1|2|c1"})
	f.WantSound()
}

func TestPartitionColumnCannotChangeItsSpelling(t *testing.T) {
	f := tabletest.NewFixture(t)
	mustRewrite(f, table.RewriteOptions{Key: "id", PartitionBy: "rate"}, "id,rate\n1,2\n2,3\n")
	const wider = "id,rate\n3,2\n4,2.5\n"
	_, err := rewrite(f, table.RewriteOptions{Mode: table.OverwritePartitions}, wider)
	f.WantError(err, table.ErrData, `"rate"`)
	report, err := table.Ingest(t.Context(), f.Store, []string{f.Write("wider.csv", wider)}, table.IngestOptions{SetAside: true})
	if f.Must(err); len(report.Skipped) != 1 {
		t.Errorf("got %+v", report)
	}
	columntest.EqualRows(t, f.Rows(), []string{"1|2", "2|3"})
	f.WantSound()
}

func TestTokenMakesARetryHarmless(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 10, 2, 3)
	options := tabletest.CallOptions(table.Append)
	options.Token, options.Positions = "batch 1", map[string]string{"topic/0": "10"}
	write := func(f tabletest.Fixture) *table.RewriteReport {
		rows := tabletest.Rows(calls)
		batches := table.Batches(columntest.Batch(t, tabletest.CallSchema, rows[:4]...), columntest.Batch(t, tabletest.CallSchema, rows[4:]...))
		report, err := table.Write(t.Context(), f.Store, batches, options)
		f.Must(err)
		return report
	}
	for _, report := range []*table.RewriteReport{write(f.Interrupted(func() { write(f) })), write(f)} {
		if !report.Repeated || report.Snapshot != 1 {
			t.Errorf("got %+v", report)
		}
	}
	f.Want(calls)
	if f.Compact(); f.Latest().Positions["topic/0"] != "10" {
		t.Errorf("positions are %v", f.Latest().Positions)
	}
}

func TestSnapshotStaysSmallAsBadRecordsPileUp(t *testing.T) {
	f, options := tabletest.NewFixture(t), tabletest.CallOptions(table.Append)
	options.Input.MaxBad = 1
	f.Append(tabletest.Calls(0, 1, 2))
	var want []string
	for i := range 70 {
		want = append(want, fmt.Sprintf("%d,bad,1,", i))
		mustRewrite(f, options, tabletest.CSV(nil)+want[i]+"\n")
	}
	f.Vacuum()
	got, _, err := tabletest.Collect(tabletest.Open(t, f.Store).Quarantine(t.Context(), table.Query{Select: []string{"raw"}}))
	f.Must(err)
	columntest.EqualRows(t, got, want)
	if objects := f.Latest().Quarantine; len(objects) > 20 {
		t.Errorf("the snapshot lists %d objects", len(objects))
	}
}

func TestWriteRefusesMalformedBatches(t *testing.T) {
	f, short := tabletest.NewFixture(t), columntest.Batch(t, "struct<a:int>", "1")
	short.Len++
	for _, batch := range []*column.Batch{nil, short} {
		_, err := table.Write(t.Context(), f.Store, table.Batches(batch), table.RewriteOptions{})
		f.WantError(err, table.ErrUsage, "batch")
	}
}

// smallDisk has room for some writes.
type smallDisk struct {
	storage.Store
	room *int
}

func (d smallDisk) take() error {
	if *d.room--; *d.room < 0 {
		return &fs.PathError{Op: "write", Path: "disk", Err: syscall.ENOSPC}
	}
	return nil
}

func (d smallDisk) Create(ctx context.Context, name string) (storage.Upload, error) {
	if err := d.take(); err != nil {
		return nil, err
	}
	return d.Store.Create(ctx, name)
}

func (d smallDisk) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	if err := d.take(); err != nil {
		return err
	}
	return d.Store.PutIfAbsent(ctx, name, data)
}

func TestFullDiskLeavesNothing(t *testing.T) {
	for writes := 0; ; writes++ {
		f, room := tabletest.NewFixture(t), writes
		_, err := rewrite(f.On(smallDisk{f.Store, &room}), tabletest.CallOptions(table.Create), tabletest.CSV(tabletest.Calls(0, 10, 2, 3)))
		if err == nil && writes > 3 {
			return
		}
		if f.WantError(err, syscall.ENOSPC, ""); len(f.Names("")) > 0 {
			t.Fatalf("after %d writes: left %v", writes, f.Names(""))
		}
	}
}
