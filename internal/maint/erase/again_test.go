package erase_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

var anotherList = []predicate.List{{Columns: []string{"id"}, Values: []string{"1000"}}}

// killOnceRecorded leaves an erasure of the subscriber that has taken out no row.
func killOnceRecorded(f tabletest.Fixture) {
	began := f.Latest().Number
	_, err := tryErase(f.Context(), faultstore.New(f.Store, func(faultstore.Op) faultstore.Mode {
		return map[bool]faultstore.Mode{true: faultstore.Crash}[f.Latest().Number > began]
	}), table.EraseOptions{})
	if err == nil || !f.Latest().Unpurged {
		f.Fatal("the erasure was not killed")
	}
}

func TestAnyErasureFinishesAKilledOne(t *testing.T) {
	for _, mode := range []table.WriteMode{table.CopyMode, table.MergeMode} {
		for _, next := range [][]predicate.List{anotherList, nil} {
			f := everywhere(t, mode)
			want := others(f.Rows())
			killOnceRecorded(f)
			for _, dryRun := range []bool{true, false} {
				r, err := table.Erase(t.Context(), f.Store, next, table.EraseOptions{UpkeepOptions: table.UpkeepOptions{DryRun: dryRun}, Again: next == nil})
				if f.Must(err); !r.Again || r.Rows != 4 || len(r.Failures) > 0 || f.Latest().Unpurged != dryRun {
					t.Errorf("the receipt is %+v", r)
				}
			}
			f.WantNoTrace("7700900100")
			columntest.EqualRows(t, f.Rows(), want)
		}
	}
}

func TestAnErasureDoesNotVouchForOneThatBeganLater(t *testing.T) {
	before := everywhere(t, table.MergeMode)
	for after := int64(1); ; after++ {
		f, struck := before.Clone(), false
		began := f.Latest().Number
		_, err := table.Erase(t.Context(), faultstore.New(f.Store, func(faultstore.Op) faultstore.Mode {
			if !struck && f.Latest().Number >= began+after {
				struck = true
				killOnceRecorded(f)
			}
			return faultstore.None
		}), anotherList, table.EraseOptions{UpkeepOptions: table.UpkeepOptions{Resources: table.Resources{Threads: 1}}})
		if f.Must(err); !struck {
			return
		}
		if !f.Latest().Unpurged {
			t.Errorf("after %d commits the killed erasure passes for finished", after)
		}
	}
}

func TestAgainFindsReleasedRowsInEveryType(t *testing.T) {
	for kind, c := range map[string]struct{ listed, goes, stays string }{
		"bigint": {"-7", "-7", "7"}, "decimal(9,2)": {"7", "7.00", "70"}, "string": {"07", "07", "7"},
		"varchar(9)": {"it's, so", "it's, so", "it"}, "char(9)": {"ab", "ab", "abc"}, "binary": {"ab", "6162", "61"},
	} {
		f := tabletest.NewFixture(t)
		rows := columntest.Batch(t, fmt.Sprintf("struct<id:int,who:%s>", kind), "1|"+c.goes, "2|"+c.stays)
		_, err := table.Write(t.Context(), f.Store, table.Batches(rows), table.RewriteOptions{Key: "id"})
		f.Must(err)
		_, err = table.Erase(t.Context(), f.Store, nil, table.EraseOptions{Again: true})
		f.WantError(err, table.ErrUsage, "no value has been erased")
		_, err = table.AddHold(t.Context(), f.Store, "a", tabletest.Where(t, "id = 1"), table.HoldOptions{})
		f.Must(err)
		_, err = table.Erase(t.Context(), f.Store, []predicate.List{{Columns: []string{"who"}, Values: []string{c.listed}}}, table.EraseOptions{})
		f.Must(err)
		again := func(rows int64) {
			t.Helper()
			r, err := table.Erase(t.Context(), f.Store, nil, table.EraseOptions{Again: true})
			if f.Must(err); r.Rows != rows || (r.Held == nil) != (rows == 1) || len(f.Rows()) != 2-int(rows) || len(r.Failures) > 0 {
				t.Errorf("in %s the receipt is %+v", kind, r)
			}
		}
		again(0)
		change := table.AlterOptions{Rename: map[string]string{"who": "whom"}}
		if kind == "bigint" {
			change = table.AlterOptions{Types: map[string]*column.Type{"who": {Kind: column.Double}}}
		}
		_, err = table.Alter(t.Context(), f.Store, change)
		f.Must(err)
		_, err = table.ReleaseHold(t.Context(), f.Store, "a", table.HoldOptions{})
		f.Must(err)
		again(1)
	}
}

func TestACopyThatLosesAHoldTellsOfItsErasedRows(t *testing.T) {
	f, copied := onDisk(tabletest.NewFixture(t)), tabletest.NewFixture(t)
	load(f, loading(table.CopyMode), dump(0, 40))
	_, err := table.AddHold(t.Context(), f.Store, "a", tabletest.Where(t, "day = '2026-03-03'"), table.HoldOptions{})
	f.Must(err)
	erase(f, table.EraseOptions{})
	var warnings string
	_, err = table.Rewrite(t.Context(), copied.Store, []string{f.Store.Location()}, table.RewriteOptions{
		PartitionBy: "month(at)", Warn: func(message string) { warnings += message },
	})
	if f.Must(err); !strings.Contains(warnings, "--again") || !copied.Latest().Unpurged {
		t.Errorf("the warnings are %q", warnings)
	}
	r, err := table.Erase(t.Context(), copied.Store, nil, table.EraseOptions{Again: true})
	if f.Must(err); r.Rows != 4 || copied.Latest().Unpurged {
		t.Errorf("the receipt is %+v", r)
	}
	copied.WantNoTrace(subscriber)
}

func TestErasedValuesAreKnownAfterAnAlteration(t *testing.T) {
	f := tabletest.NewFixture(t)
	_, err := table.Write(t.Context(), f.Store, table.Batches(columntest.Batch(t, "struct<id:int,who:decimal(9,2),other:int>", "1|70.00|1", "2|70.50|2", "3|7.00|3")), table.RewriteOptions{Key: "id"})
	f.Must(err)
	_, err = table.AddHold(t.Context(), f.Store, "a", tabletest.Where(t, "id = 1"), table.HoldOptions{})
	f.Must(err)
	_, err = table.Erase(t.Context(), f.Store, []predicate.List{{Columns: []string{"who"}, Values: []string{"70"}}}, table.EraseOptions{})
	f.Must(err)
	var warnings string
	alter := func(options table.AlterOptions) error {
		options.Warn = func(message string) { warnings += message }
		_, err := table.Alter(t.Context(), f.Store, options)
		return err
	}
	f.Must(alter(table.AlterOptions{Types: map[string]*column.Type{"who": {Kind: column.String}}}))
	for _, kind := range []column.Kind{column.Binary, column.Timestamp} {
		f.WantError(alter(table.AlterOptions{Types: map[string]*column.Type{"who": {Kind: kind}}}), table.ErrConflict, "could not be kept out")
	}
	_, err = table.ReleaseHold(t.Context(), f.Store, "a", table.HoldOptions{})
	f.Must(err)
	_, err = table.Erase(t.Context(), f.Store, nil, table.EraseOptions{Again: true})
	f.Must(err)
	columntest.EqualRows(t, f.Rows(), []string{"2|70.50|2", "3|7.00|3"})

	const taken = "an earlier column named"
	for range 2 {
		if f.Must(alter(table.AlterOptions{Rename: map[string]string{"who": "other", "other": "who"}})); strings.Contains(warnings, taken) {
			t.Errorf("a swap warns: %s", warnings)
		}
	}
	if f.Must(alter(table.AlterOptions{Drop: []string{"who"}, Rename: map[string]string{"other": "who"}})); !strings.Contains(warnings, taken) {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestTheReleaseThatFreesErasedRowsReopensTheirErasure(t *testing.T) {
	f := onDisk(tabletest.NewFixture(t))
	load(f, loading(table.MergeMode), dump(0, 40))
	for name, where := range map[string]string{"other rows": "id = 5", "first": "id = 0", "second": "id < 1"} {
		_, err := table.AddHold(t.Context(), f.Store, name, tabletest.Where(t, where), table.HoldOptions{})
		f.Must(err)
	}
	erase(f, table.EraseOptions{})
	for _, name := range []string{"other rows", "first", "second"} {
		_, err := table.ReleaseHold(t.Context(), f.Store, name, table.HoldOptions{})
		if f.Must(err); f.Latest().Unpurged != (name == "second") {
			t.Errorf("after the release of %q, unpurged is %v", name, f.Latest().Unpurged)
		}
	}
	copied := tabletest.NewFixture(t)
	_, err := table.Rewrite(t.Context(), copied.Store, []string{f.Store.Location()}, table.RewriteOptions{})
	f.Must(err)
	for _, f := range []tabletest.Fixture{f, copied} {
		if !f.Latest().Unpurged {
			t.Errorf("%s passes for purged", f.Store.Location())
		}
		_, err = table.Erase(t.Context(), f.Store, nil, table.EraseOptions{Again: true})
		if f.Must(err); f.Latest().Unpurged {
			t.Errorf("%s is not purged", f.Store.Location())
		}
		f.WantNoTrace(subscriber)
	}
}
