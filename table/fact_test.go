package table_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// factDir holds a fact and its source. It must never be written again.
const factDir = "testdata/fact"

var createFact = flag.Bool("create-fact", false, "create "+factDir+", which must not exist")

func TestAStoredFactIsRefreshedFromItsOwnCopyOfTheLake(t *testing.T) {
	f, calls, copied := tabletest.NewFixture(t), tabletest.Calls(0, 60, 2, 3), t.TempDir()
	at := func(location string) tabletest.Fixture {
		store, err := storage.Open(t.Context(), location, storage.Options{})
		f.Must(err)
		return f.On(store)
	}
	if *createFact {
		f.Must(os.Mkdir(factDir, 0o750))
		// Standard input leaves no path in the ledger.
		options := tabletest.CallOptions(table.Create)
		options.Input.Stdin = strings.NewReader(tabletest.CSV(calls))
		_, err := table.Rewrite(t.Context(), at(factDir+"/calls").Store, []string{"-"}, options)
		f.Must(err)
		_, err = table.CreateFact(t.Context(), at(factDir+"/late").Store, "SELECT * FROM '"+factDir+"/calls' WHERE id >= 20", table.FactSources{}, table.RewriteOptions{Key: "caller"})
		f.Must(err)
	}
	f.Must(os.CopyFS(copied, os.DirFS(factDir)))
	source, fact := at(copied+"/calls"), at(copied+"/late")
	fact.Want(calls[20:])
	source.Delete("id = 20")
	reports, err := table.RefreshFact(t.Context(), fact.Store, table.RefreshOptions{})
	if f.Must(err); reports[0].Mode != "incremental" {
		t.Errorf("got %+v", reports)
	}
	fact.Want(calls[21:])
}
