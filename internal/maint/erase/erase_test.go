package erase_test

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/remotetest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/write/tasks"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// The subscriber has the lowest number, so that bounds hold it too.
const subscriber = "447700900100"

var lists = []predicate.List{{Columns: []string{"caller", "called"}, Values: []string{"07700 900100"}, CountryCode: 44}}

// dump has ten callers. The subscriber makes the first call of each ten, and gets the second.
func dump(first, count int) string {
	csv := "id,caller,called,at\n"
	for id := first; id < first+count; id++ {
		csv += fmt.Sprintf("%d,4477009001%02d,+4477009001%02d,2026-03-0%d 10:00:00\n", id, id%10, (id+9)%10, 2+id/20%2)
	}
	return csv
}

func loading(mode table.WriteMode) table.RewriteOptions {
	options := table.RewriteOptions{Mode: table.Append, Key: "caller", PartitionBy: "day(at)", WriteMode: mode, Resources: tabletest.Resources()}
	options.Input.MaxBad = 3
	return options
}

func load(f tabletest.Fixture, options table.RewriteOptions, csv string) *table.RewriteReport {
	f.Helper()
	f.Dir = f.TempDir()
	report, err := table.Rewrite(f.Context(), f.Store, []string{f.Write("dump.csv", csv)}, options)
	f.Must(err)
	return report
}

func tryErase(ctx context.Context, store storage.Store, options table.EraseOptions) (*table.EraseReport, error) {
	options.Resources = tabletest.Resources()
	return table.Erase(table.WithReason(ctx, "asked by "+subscriber), store, lists, options)
}

func erase(f tabletest.Fixture, options table.EraseOptions) *table.EraseReport {
	f.Helper()
	report, err := tryErase(f.Context(), f.Store, options)
	if f.Must(err); len(report.Failures) > 0 {
		f.Fatal(report.Failures)
	}
	return report
}

func others(rows []string) (rest []string) {
	for _, row := range rows {
		if !strings.Contains(row, subscriber) {
			rest = append(rest, row)
		}
	}
	return rest
}

// everywhere returns a table that has the subscriber in every kind of object.
func everywhere(t *testing.T, mode table.WriteMode) tabletest.Fixture {
	f, options := tabletest.NewFixture(t), loading(mode)
	load(f, options, dump(0, 40)+"bad,"+subscriber+"\nanother bad record\n")
	tabletest.Index(t, f.Store, table.IndexOptions{Lookups: []string{"called"}})
	f.Write("late.csv", "id,caller,called,at\n"+strings.Repeat("1,"+subscriber+"x,1,2026-03-02 10:00:00\n", 4))
	_, err := table.Ingest(t.Context(), f.Store, []string{f.Dir}, table.IngestOptions{RewriteOptions: options, SetAside: true})
	f.Must(err)
	_, err = table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{})
	f.Must(err)
	// In merge mode, one day's file then has the subscriber only behind its vector.
	f.Delete("(caller = " + subscriber + " OR called = '+" + subscriber + "') AND id < 20")
	_, err = iceberg.Publish(t.Context(), f.Store, nil)
	f.Must(err)
	traces := strings.Join(f.Traces(subscriber), " ")
	for _, kind := range []string{".orc", "/index/", "/ledger/", "/quarantine/", "/snapshots/", ".avro"} {
		if !strings.Contains(traces, kind) {
			t.Fatalf("no %s is among %s", kind, traces)
		}
	}
	return f
}

func TestNoObjectHoldsAnErasedValue(t *testing.T) {
	for _, mode := range []table.WriteMode{table.CopyMode, table.MergeMode} {
		f := everywhere(t, mode)
		want, latest := others(f.Rows()), f.Latest().Number
		if r := erase(f, table.EraseOptions{UpkeepOptions: table.UpkeepOptions{DryRun: true}}); r.Rows != 4 || r.BadRecords != 1 || f.Latest().Number != latest {
			t.Fatalf("the dry run gave %+v", r)
		}
		r := erase(f, table.EraseOptions{})
		if r.Rows != 4 || r.BadRecords != 1 || r.OtherBadRecords != 1 || r.LedgerEntries != 1 || r.AuditEntries != 1 || r.Export == "" || r.Values != 1 || r.Unmatched != 0 {
			t.Errorf("the receipt is %+v", r)
		}
		f.WantNoTrace("7700900100")
		columntest.EqualRows(t, f.Rows(), want)
		f.WantWhole()
		if erase(f, table.EraseOptions{ClearQuarantine: true}); f.Latest().Quarantined() > 0 {
			t.Error("the quarantine is not cleared")
		}
	}
}

func TestAKilledErasureIsFinishedByTheNext(t *testing.T) {
	before := everywhere(t, table.MergeMode)
	was := before.Rows()
	for at, struck := 1, true; struck; at += 7 {
		f := before.Clone()
		dying := faultstore.At(f.Store, at, faultstore.Crash)
		_, err := tryErase(t.Context(), dying, table.EraseOptions{SkipOtherColumns: true})
		if struck = dying.Struck(); !struck {
			f.Must(err)
		}
		columntest.EqualRows(t, others(f.Rows()), others(was))
		erase(f, table.EraseOptions{SkipOtherColumns: true})
		columntest.EqualRows(t, f.Rows(), others(was))
		f.WantNoTrace(subscriber)
	}
}

// keeping is a store on which some deletes silently do nothing.
type keeping struct{ storage.Store }

func (s keeping) Delete(ctx context.Context, name string) error {
	if strings.HasPrefix(name, "_orcsmith/replaced/") {
		return nil
	}
	return s.Store.Delete(ctx, name)
}

func TestTheCheckFindsWhatIsLeft(t *testing.T) {
	f := everywhere(t, table.CopyMode)
	report, err := tryErase(t.Context(), keeping{f.Store}, table.EraseOptions{})
	if f.Must(err); len(report.Failures) != 1 || !strings.Contains(report.Failures[0], "_orcsmith/replaced/") {
		t.Fatal(report.Failures)
	}
	if !f.Latest().Unpurged {
		t.Error("the table passes for purged")
	}
	if erase(f, table.EraseOptions{}); f.Latest().Unpurged {
		t.Error("a second run does not finish the erasure")
	}
	f.WantNoTrace(subscriber)
}

func TestLaterLoadsDropAndCountTheValue(t *testing.T) {
	f, options := tabletest.NewFixture(t), loading(table.CopyMode)
	load(f, options, dump(0, 10))
	erase(f, table.EraseOptions{})
	for _, way := range []string{"append", "tasks", "overwrite"} {
		disk, options := onDisk(f), options
		switch way {
		case "tasks":
			options.Engine = table.Engine(tasks.Engine(remotetest.Twice(t, disk.Store)))
		case "overwrite":
			options.Mode, options.Force = table.Overwrite, true
		}
		r := load(disk, options, dump(10, 20)+"bad,+"+subscriber+"\n99,1,07700900100,2026-03-02 10:00:00\n")
		if r.Erased != 5 || r.RowsWritten != 16 || r.Quarantined != 1 || r.RecordsRead != 22 {
			t.Errorf("the report is %+v", r)
		}
		disk.WantNoTrace("7700900100")
	}
	batch := columntest.Batch(t, "struct<id:bigint,caller:bigint>", "1|"+subscriber, "2|5")
	if r, err := table.Write(t.Context(), f.Store, table.Batches(batch), options); err != nil || r.Erased != 1 || r.RowsWritten != 1 {
		t.Errorf("got %+v, %v", r, err)
	}
	_, err := table.Delete(table.WithReason(t.Context(), "again for "+subscriber), f.Store, tabletest.Where(t, "id = 2 OR caller = "+subscriber), table.UpkeepOptions{})
	f.Must(err)
	f.WantNoTrace(subscriber)
}

func onDisk(f tabletest.Fixture) tabletest.Fixture {
	disk, err := storage.Open(f.Context(), f.TempDir(), storage.Options{})
	f.Must(err)
	f.CopyTo(disk)
	return f.On(disk)
}

func TestAHoldOutranksAnErasure(t *testing.T) {
	f, options := tabletest.NewFixture(t), loading(table.MergeMode)
	load(f, options, dump(0, 40))
	_, err := table.AddHold(t.Context(), f.Store, "a", tabletest.Where(t, "day = '2026-03-03'"), table.HoldOptions{})
	f.Must(err)
	if r := erase(f, table.EraseOptions{}); r.Rows != 4 || r.Held.Rows != 4 || !strings.Contains(r.NotReached[0], `hold "a"`) {
		t.Errorf("the receipt is %+v", r)
	}
	if r := load(f, options, dump(40, 40)); r.Erased != 4 || r.RowsWritten != 36 {
		t.Errorf("the report is %+v", r)
	}
	_, err = table.ReleaseHold(t.Context(), f.Store, "a", table.HoldOptions{})
	f.Must(err)
	if r := erase(f, table.EraseOptions{}); r.Rows != 8 {
		t.Errorf("the receipt is %+v", r)
	}
	f.WantNoTrace(subscriber)
}

func TestAFolderNamedAfterTheValueGoes(t *testing.T) {
	f := onDisk(tabletest.NewFixture(t))
	load(f, table.RewriteOptions{Key: "id", PartitionBy: "caller", Resources: tabletest.Resources()}, dump(0, 20))
	options := table.EraseOptions{CacheDir: t.TempDir()}
	cached, err := table.Open(t.Context(), f.Store, table.Options{CacheDir: options.CacheDir})
	f.Must(err)
	tabletest.Scan(t, cached, table.Query{Where: tabletest.Where(t, "called = '+"+subscriber+"'")})
	cached.Close()
	files := func() []string {
		files, err := filepath.Glob(options.CacheDir + "/*/*/*")
		f.Must(err)
		return files
	}
	before := files()
	if erase(f, options); len(before) == 0 || len(files()) > 0 {
		t.Errorf("the cache had %v, and has %v", before, files())
	}
	f.WantNoTrace(subscriber)
	f.Must(filepath.WalkDir(f.Store.Location(), func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, subscriber) {
			t.Error(path)
		}
		return err
	}))
}

func TestTheReceiptNamesOtherColumns(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, loading(table.CopyMode), dump(0, 20))
	r, err := table.Erase(t.Context(), f.Store, []predicate.List{{Columns: []string{"caller"}, Values: []string{subscriber, "447700900999"}, CountryCode: 44}}, table.EraseOptions{})
	if f.Must(err); fmt.Sprint(r.Values, r.Unmatched, r.OtherColumns) != "2 1 map[called:2]" {
		t.Errorf("the receipt is %+v", r)
	}
}

func TestFactsLoseTheRowsAndTheirHistory(t *testing.T) {
	for _, mode := range []table.WriteMode{table.CopyMode, table.MergeMode} {
		calls, first, second := onDisk(tabletest.NewFixture(t)), onDisk(tabletest.NewFixture(t)), onDisk(tabletest.NewFixture(t))
		load(calls, loading(mode), dump(0, 40))
		for _, pair := range [][2]tabletest.Fixture{{first, calls}, {second, first}} {
			_, err := table.CreateFact(t.Context(), pair[0].Store, fmt.Sprintf("SELECT id, caller, called FROM '%s'", pair[1].Store.Location()),
				table.FactSources{}, table.RewriteOptions{WriteMode: mode, Resources: tabletest.Resources()})
			calls.Must(err)
		}
		refresh := func(store storage.Store) error {
			_, err := table.RefreshFact(t.Context(), store, table.RefreshOptions{Resources: tabletest.Resources()})
			return err
		}
		calls.Delete("id = 0")
		calls.Must(refresh(second.Store))
		erase(calls, table.EraseOptions{})
		// The first try is killed once it has committed its rows.
		began := second.Latest().Number
		if refresh(faultstore.New(second.Store, func(faultstore.Op) faultstore.Mode {
			return map[bool]faultstore.Mode{true: faultstore.Crash}[second.Latest().Number > began]
		})) == nil {
			t.Fatal("the refresh was not killed")
		}
		calls.Must(refresh(second.Store))
		first.WantNoTrace(subscriber)
		second.WantNoTrace(subscriber)
		if rows := second.Rows(); len(rows) != 32 || second.Latest().Unpurged {
			t.Errorf("the fact has %v", rows)
		}
	}
}

func TestAValueStaysOutWhenItsColumnChanges(t *testing.T) {
	for kind, spellings := range map[column.Kind][]string{
		column.String: {"+" + subscriber, "00" + subscriber, "07700900100"},
		column.Double: {subscriber},
	} {
		f, options := tabletest.NewFixture(t), loading(table.CopyMode)
		load(f, options, dump(0, 10))
		erase(f, table.EraseOptions{})
		_, err := table.Alter(t.Context(), f.Store, table.AlterOptions{Types: map[string]*column.Type{"caller": {Kind: kind}}})
		f.Must(err)
		csv := "id,caller\n1,5\n2," + strings.Join(spellings, "\n2,") + "\n"
		if r := load(f, options, csv); r.RowsWritten != 1 || r.Erased != int64(len(spellings)) {
			t.Errorf("as %v the report is %+v", kind, r)
		}
		_, err = table.Rewrite(t.Context(), f.Store, []string{f.Write("renamed.csv", "id,caller,b_number\n1,5,+"+subscriber+"\n")}, options)
		f.WantError(err, table.ErrData, `erased from "called"`)
	}
}

func TestAnOverwriteCannotBringAValueBackUnderAnotherName(t *testing.T) {
	f, options := tabletest.NewFixture(t), loading(table.CopyMode)
	load(f, options, dump(0, 10))
	erase(f, table.EraseOptions{})
	options.Mode, options.Force = table.Overwrite, true
	renamed := strings.Replace(dump(0, 10), "called", "b_number", 1)
	_, err := table.Rewrite(t.Context(), f.Store, []string{f.Write("renamed.csv", renamed)}, options)
	f.WantError(err, table.ErrData, "--rename called=b_number")
	load(f.Clone(), options, "id,caller,at\n1,5,2026-03-02 10:00:00\n")
	anyway := options
	anyway.Input.OnDrift = "warn"
	told := f.Clone()
	if r := load(told, anyway, renamed); r.Erased != 1 {
		t.Errorf("when told to load it, the report is %+v", r)
	}
	r, err := table.Erase(t.Context(), told.Store, nil, table.EraseOptions{Again: true})
	if f.Must(err); !strings.Contains(r.NotReached[0], `"called", which the table no longer has`) {
		t.Errorf("the receipt is %+v", r)
	}
	_, err = table.Alter(t.Context(), told.Store, table.AlterOptions{Rename: map[string]string{"b_number": "called"}})
	f.Must(err)
	_, err = table.Erase(t.Context(), told.Store, nil, table.EraseOptions{Again: true})
	f.Must(err)
	told.WantNoTrace(subscriber)

	for _, mode := range []table.Mode{table.Append, table.Overwrite} {
		either := options
		either.Mode, either.Force = mode, mode == table.Overwrite
		_, err = table.Rewrite(t.Context(), f.Store, []string{f.Write("two.csv", "id,caller,switch,b_number,at\n1,5,a,6,2026-03-02 10:00:00\n")}, either)
		f.WantError(err, table.ErrData, `of "switch", "b_number" for NEW`)
	}
	_, err = table.Alter(t.Context(), f.Store, table.AlterOptions{Rename: map[string]string{"called": "b_number"}})
	f.Must(err)
	if r := load(f, options, renamed); r.Erased != 2 {
		t.Errorf("after the rename, the report is %+v", r)
	}
}

func TestFreeTextLosesANumberThatIsWrittenInGroups(t *testing.T) {
	f, options := tabletest.NewFixture(t), loading(table.CopyMode)
	options.Token = "fix-07700900100"
	load(f, options, dump(0, 10)+"bad,+44 7700-900 100\nbad,44 7700 900 1001\n")
	_, err := table.Delete(table.WithReason(t.Context(), "for (07700) 900.100, on 2026-03-02"), f.Store, tabletest.Where(t, "id = 2"), table.UpkeepOptions{})
	f.Must(err)
	if r := erase(f, table.EraseOptions{}); r.BadRecords != 1 || r.OtherBadRecords != 1 || !strings.Contains(r.NotReached[0], "tokens") {
		t.Errorf("the receipt is %+v", r)
	}
	f.WantNoTrace("900.100")
	if len(f.Traces("[erased], on 2026-03-02")) == 0 {
		t.Error("the rest of the reason has gone")
	}
}
