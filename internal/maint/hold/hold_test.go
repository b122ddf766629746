package hold_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var calls = tabletest.Calls(0, 40, 2, 3)

func isHeld(c tabletest.Call) bool { return c.Caller == 103 }

func onlyHeld(calls []tabletest.Call) []tabletest.Call {
	return tabletest.Without(calls, func(c tabletest.Call) bool { return !isHeld(c) })
}

func hold(f tabletest.Fixture, name, where string) (warnings []string) {
	f.Helper()
	_, err := table.AddHold(f.Context(), f.Store, name, tabletest.Where(f, where), table.HoldOptions{Warn: func(message string) { warnings = append(warnings, message) }})
	f.Must(err)
	return warnings
}

func wantHeld(t testing.TB, got *table.Held, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Fatalf("kept %s, want %s", text, want)
	}
}

// inBothModes gives a table of the calls, with a hold on one caller.
func inBothModes(t *testing.T, options table.RewriteOptions, test func(*testing.T, tabletest.Fixture)) {
	for _, options.WriteMode = range []table.WriteMode{table.CopyMode, table.MergeMode} {
		t.Run(string(options.WriteMode), func(t *testing.T) {
			f := tabletest.NewFixture(t)
			f.Load(options, calls)
			hold(f, "a", "caller = 103")
			test(t, f)
			f.WantWhole()
		})
	}
}

func TestDeleteSaysWhatEachHoldKept(t *testing.T) {
	inBothModes(t, tabletest.CallOptions(table.Append), func(t *testing.T, f tabletest.Fixture) {
		hold(f, "b", "id >= 38 OR version = NULL")
		wantHeld(t, f.Delete("TRUE").Held, `5 held rows (4 for hold "a", 2 for hold "b")`)
		f.Want(onlyHeld(calls), calls[38:39])
		_, err := table.ReleaseHold(t.Context(), f.Store, "a", table.HoldOptions{})
		f.Must(err)
		f.Delete("TRUE")
		f.Want(calls[38:])
	})
}

func TestACorrectionStandsBesideAHeldRow(t *testing.T) {
	inBothModes(t, tabletest.Correcting(), func(t *testing.T, f tabletest.Fixture) {
		wantHeld(t, f.Load(tabletest.Correcting(), calls).Held, "<nil>")
		f.Want(calls)
		wantHeld(t, f.Load(tabletest.Correcting(), tabletest.Revised(calls, 3)).Held, `4 held rows (4 for hold "a")`)
		// It arrives later, and loses at once.
		f.Load(tabletest.Correcting(), tabletest.Revised(calls, 2))
		f.Want(onlyHeld(calls), onlyHeld(tabletest.Revised(calls, 2)), tabletest.Revised(calls, 3))
	})
}

func TestAnOverwriteCarriesHeldRowsOver(t *testing.T) {
	for _, mode := range []table.Mode{table.Overwrite, table.OverwritePartitions} {
		inBothModes(t, tabletest.CallOptions(table.Append), func(t *testing.T, f tabletest.Fixture) {
			report := f.Load(tabletest.CallOptions(mode), calls[:10])
			if wantHeld(t, report.Held, `3 held rows (3 for hold "a")`); report.Replaced != 37 {
				t.Errorf("it replaced %d rows", report.Replaced)
			}
			f.Want(calls[:10], onlyHeld(calls[10:]))
		})
	}
}

func TestAReplacedFileLeavesItsHeldRows(t *testing.T) {
	for _, options := range []table.RewriteOptions{tabletest.CallOptions(table.Append), tabletest.Merging()} {
		f := tabletest.NewFixture(t)
		ingest := func(calls []tabletest.Call) *table.IngestReport {
			f.Write("day.csv", tabletest.CSV(calls))
			report, err := table.Ingest(t.Context(), f.Store, []string{f.Dir}, table.IngestOptions{RewriteOptions: options, ReplaceChanged: true})
			f.Must(err)
			return report
		}
		ingest(calls)
		hold(f, "a", "caller = 103")
		options.Force = true
		wantHeld(t, ingest(calls[:10]).Held, `3 held rows (3 for hold "a")`)
		f.Want(calls[:10], onlyHeld(calls[10:]))
	}
}

func TestChangeEventsLeaveEveryHeldVersion(t *testing.T) {
	f := tabletest.NewFixture(t)
	event := func(op string, lsn, id int, plan string) string {
		row, side := fmt.Sprintf(`{"id":%d,"plan":%q}`, id, plan), map[bool]string{true: "before", false: "after"}[op == "d"]
		return fmt.Sprintf(`{%q:%s,"op":%q,"source":{"connector":"postgresql","table":"t","lsn":%d}}`+"\n", side, row, op, lsn)
	}
	apply := func(events ...string) {
		options := table.RewriteOptions{Mode: table.Append, CDC: "debezium", RecordKey: []string{"id"}, Resources: tabletest.Resources()}
		report, err := table.Rewrite(t.Context(), f.Store, []string{f.Write("events.json", strings.Join(events, ""))}, options)
		if f.Must(err); report.RowsWritten+report.Outdated+report.Deletes != int64(len(events)) || report.Outdated < 0 {
			t.Fatalf("the report is %+v", report)
		}
	}
	apply(event("c", 1, 1, "a"), event("c", 2, 2, "a"))
	hold(f, "odd", "id IN (1, 3)")
	later := []string{event("u", 3, 1, "b"), event("u", 4, 1, "c"), event("u", 5, 2, "b"), event("c", 6, 3, "a"), event("d", 7, 3, "a"), event("d", 8, 1, "c")}
	for range 2 {
		apply(later...)
		rows, _ := tabletest.Scan(t, tabletest.Open(t, f.Store), table.Query{Select: []string{"id", "plan"}})
		columntest.EqualRows(t, tabletest.Sorted(rows), []string{"1|a", "1|b", "1|c", "2|b", "3|a"})
	}
}

func TestWhatWouldUndoAHoldIsRefused(t *testing.T) {
	inBothModes(t, tabletest.CallOptions(table.Append), func(t *testing.T, f tabletest.Fixture) {
		hold(f, "b", "day = '2026-03-02'")
		f.Append(tabletest.Calls(40, 10, 3))
		was := f.Rows()
		for words, options := range map[string]table.AlterOptions{
			`column "version", which would go`: {Drop: []string{"version"}},
			`"caller", which would become`:     {Types: map[string]*column.Type{"caller": {Kind: column.String}}},
			"the same partition":               {PartitionBy: "month(at)"},
			"another time zone":                {Timezone: "Asia/Tokyo"},
		} {
			_, err := table.Alter(t.Context(), f.Store, options)
			f.WantError(err, table.ErrConflict, words)
		}
		_, err := table.Rollback(t.Context(), f.Store, 1, table.RollbackOptions{})
		f.WantError(err, table.ErrConflict, `1 for hold "a"`)
		_, err = table.Rewrite(t.Context(), f.Store, []string{f.Write("narrow.csv", "id,caller,at\n1,1,2026-03-02 10:00:00\n")}, func() table.RewriteOptions {
			options := tabletest.CallOptions(table.Overwrite)
			options.Force = true
			return options
		}())
		f.WantError(err, table.ErrConflict, `column "version"`)
		columntest.EqualRows(t, f.Rows(), was)
	})
}

func TestAValueThatDoesNotFitSaysWhatAHoldRulesOut(t *testing.T) {
	f, options := tabletest.NewFixture(t), table.RewriteOptions{Key: "id"}
	_, err := table.Rewrite(t.Context(), f.Store, []string{f.Write("a.csv", "id,v\n1,5\n2,none yet\n")}, options)
	f.Must(err)
	retype := table.AlterOptions{Types: map[string]*column.Type{"v": {Kind: column.BigInt}}}
	if _, err = table.Alter(t.Context(), f.Store, retype); err == nil || strings.Contains(err.Error(), "held") {
		t.Errorf("without a hold: %v", err)
	}
	hold(f, "a", "id = 2")
	_, err = table.Alter(t.Context(), f.Store, retype)
	f.WantError(err, table.ErrData, "until its hold is released")

	numbers := []string{f.Write("b.csv", "id,v\n3,6\n")}
	options.Mode, options.Force = table.Overwrite, true
	_, err = table.Rewrite(t.Context(), f.Store, numbers, options)
	if f.WantError(err, table.ErrConflict, "give --type"); strings.Contains(err.Error(), "delete") {
		t.Error(err)
	}
	options.Input.Types = map[string]*column.Type{"v": {Kind: column.String}}
	_, err = table.Rewrite(t.Context(), f.Store, numbers, options)
	f.Must(err)
	columntest.EqualRows(t, tabletest.Sorted(f.Rows()), []string{"2|none yet", "3|6"})
}

func TestAHoldThatComesMidwayStillCounts(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Load(tabletest.CallOptions(table.Append), calls)
	f.Interrupted(func() { hold(f, "a", "caller = 103") }).Delete("TRUE")
	f.Want(onlyHeld(calls))
}

func TestALongListIsStoredAsItMatches(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Load(tabletest.CallOptions(table.Append), calls)
	list := predicate.List{Columns: []string{"CALLER", "version"}, Values: []string{"103", "no number", "it's\n\xff"}}
	for i := range 100_000 {
		list.Values = append(list.Values, strconv.Itoa(1000+i))
	}
	for range 2 {
		_, err := table.AddHold(t.Context(), f.Store, "a", list.Expr(), table.HoldOptions{})
		f.Must(err)
	}
	_, err := table.AddHold(t.Context(), f.Store, "a", tabletest.Where(t, "id = 1"), table.HoldOptions{})
	f.WantError(err, table.ErrConflict, "another condition")
	f.Vacuum()
	f.Delete("TRUE")
	f.Want(onlyHeld(calls))
}

func TestADamagedHoldStopsADelete(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Load(tabletest.CallOptions(table.Append), calls)
	hold(f, "a", "caller = 103")
	object := f.Latest().Holds[0].Object
	data, err := storage.ReadAll(t.Context(), f.Store, object)
	f.Must(err)
	f.Must(f.Store.Put(t.Context(), object, bytes.Replace(data, []byte("103"), []byte("104"), 1)))
	_, err = table.Delete(t.Context(), f.Store, predicate.Expr{}, table.UpkeepOptions{})
	f.WantError(err, table.ErrData, `hold "a"`)
	columntest.EqualRows(t, f.Rows(), tabletest.Rows(calls))
	report, err := table.Verify(t.Context(), f.Store, table.VerifyOptions{})
	if f.Must(err); len(report.Damaged) != 1 || !strings.HasSuffix(report.Damaged[0].Object, ".hold") {
		t.Errorf("verify found %v", report.Damaged)
	}
}

func TestAHoldTellsOfRowsThatLeftBeforeIt(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Load(tabletest.CallOptions(table.Append), calls)
	f.Delete("id = 0")
	f.Delete("id < 20")
	if warnings := hold(f, "a", "caller = 103"); len(warnings) != 1 || !strings.Contains(warnings[0], "snapshot 3 took out rows that match (2)") {
		t.Fatal(warnings)
	}
	holds, err := table.Holds(t.Context(), f.Store)
	if f.Must(err); !slices.ContainsFunc(holds, func(h table.Hold) bool { return h.Condition == "caller = 103" }) {
		t.Fatal(holds)
	}
}

func TestAColumnThatLikeTestsKeepsItsPrint(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Load(tabletest.CallOptions(table.Append), calls)
	hold(f, "a", "id >= 0 AND caller LIKE '%03'")
	load := func(csv string) error {
		_, err := table.Rewrite(t.Context(), f.Store, []string{f.Write("wider.csv", "id,caller,at\n"+csv+",2026-03-02 10:00:00\n")}, tabletest.CallOptions(table.Append))
		return err
	}
	f.WantError(load("50,1.5"), table.ErrData, `wider.csv cannot be loaded, as hold "a" tests "caller"`)
	_, err := table.Alter(t.Context(), f.Store, table.AlterOptions{Types: map[string]*column.Type{"caller": {Kind: column.Double}}})
	f.WantError(err, table.ErrConflict, `hold "a" tests "caller"`)
	_, err = table.Alter(t.Context(), f.Store, table.AlterOptions{Types: map[string]*column.Type{"caller": {Kind: column.Int}}})
	f.Must(err)
	f.Must(load("0.5,7"))
	wantHeld(t, f.Delete("TRUE").Held, `4 held rows (4 for hold "a")`)
}

func TestAFileThatRenamesATestedColumnIsRefused(t *testing.T) {
	f := tabletest.NewFixture(t)
	f.Load(tabletest.CallOptions(table.Append), calls)
	hold(f, "a", "version = 9")
	late, options := []string{f.Write("late.csv", "id,caller,revision,at\n50,1,9,2026-03-02 10:00:00\n")}, tabletest.CallOptions(table.Append)
	_, err := table.Rewrite(t.Context(), f.Store, late, options)
	f.WantError(err, table.ErrData, "--rename version=revision")
	_, err = table.Alter(t.Context(), f.Store, table.AlterOptions{Rename: map[string]string{"version": "revision"}})
	f.Must(err)
	_, err = table.Rewrite(t.Context(), f.Store, late, options)
	f.Must(err)
	wantHeld(t, f.Delete("TRUE").Held, `1 held row (1 for hold "a")`)
	options.Input.OnDrift = "warn"
	f.Load(options, calls)
}
