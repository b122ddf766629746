package table_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// guardedDir has a hold, an erased value and an audit trail that a vacuum has archived. It must never be written again.
const guardedDir = "testdata/guarded"

var createGuarded = flag.Bool("create-guarded", false, "create "+guardedDir+", which must not exist")

func TestStoredHoldsAndErasedValuesStillApply(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 60, 2, 3)
	caller := func(value string) predicate.List {
		return predicate.List{Columns: []string{"caller"}, Values: []string{value}}
	}
	if *createGuarded {
		t.Setenv("ORCSMITH_USER", "operator")
		// Standard input leaves no path in the ledger.
		options := tabletest.CallOptions(table.Create)
		options.Input.Stdin = strings.NewReader(tabletest.CSV(calls[:40]))
		_, err := table.Rewrite(t.Context(), f.Store, []string{"-"}, options)
		f.Must(err)
		_, err = table.AddHold(table.WithReason(t.Context(), "an order"), f.Store, "case", caller("103").Expr(), table.HoldOptions{})
		f.Must(err)
		f.Delete("caller = 105 AND id < 10")
		_, err = table.Erase(t.Context(), f.Store, []predicate.List{caller("105")}, table.EraseOptions{})
		f.Must(err)
		f.Must(os.Mkdir(guardedDir, 0o750))
	}
	stored, err := storage.Open(t.Context(), guardedDir, storage.Options{})
	if f.Must(err); *createGuarded {
		f.CopyTo(stored)
	}
	f = f.On(stored).Clone()
	f.Append(calls[40:])
	f.Want(tabletest.Without(calls, func(c tabletest.Call) bool { return c.Caller == 105 }))
	f.Delete("TRUE")
	f.Want(tabletest.Without(calls, func(c tabletest.Call) bool { return c.Caller != 103 }))
	// That reads the audit trail from its first entry.
	f.WantWhole()
}
