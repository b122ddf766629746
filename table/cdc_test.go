package table_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// cdcDir holds a table of change events. It must never be written again.
const cdcDir = "testdata/cdc"

var createCDC = flag.Bool("create-cdc", false, "create "+cdcDir+", which must not exist")

func TestAStoredTableOfChangesTakesLateEvents(t *testing.T) {
	f := tabletest.NewFixture(t)
	store, err := storage.Open(t.Context(), cdcDir, storage.Options{})
	f.Must(err)
	apply := func(store storage.Store, options table.RewriteOptions, events string) {
		options.Mode, options.Input.Stdin = table.Append, strings.NewReader(events)
		_, err := table.Rewrite(t.Context(), store, []string{"-"}, options)
		f.Must(err)
	}
	if *createCDC {
		f.Must(os.Mkdir(cdcDir, 0o750))
		apply(store, table.RewriteOptions{CDC: "debezium", RecordKey: []string{"id", "day", "shop"}, Input: table.InputOptions{Types: map[string]*column.Type{
			"day": {Kind: column.Date}, "total": {Kind: column.Decimal, Precision: 9, Scale: 2},
		}}}, `{"op":"t","source":{"table":"orders","lsn":5}}
{"op":"c","after":{"id":1.5,"day":"2026-03-02","shop":"a","notes":"first","total":null},"source":{"table":"orders","lsn":10}}
{"op":"u","after":{"id":1.5,"day":"2026-03-02","shop":"a","notes":"__debezium_unavailable_value","total":"BNI="},"source":{"table":"orders","lsn":30}}
{"op":"d","before":{"id":2.0,"day":"2026-03-02","shop":"a"},"source":{"table":"orders","lsn":40}}
`)
	}
	f = f.On(store).Clone()
	columntest.EqualRows(t, f.Latest().Features, []string{"cdc", "input"})
	apply(f.Store, table.RewriteOptions{}, `{"op":"c","after":{"id":3.0,"day":"2026-03-02","shop":"a","notes":"truncated"},"source":{"lsn":4}}
{"op":"u","after":{"id":1.5,"day":"2026-03-02","shop":"a","notes":"second","total":"BNI="},"source":{"lsn":20}}
{"op":"c","after":{"id":2.0,"day":"2026-03-02","shop":"a","notes":"deleted"},"source":{"lsn":39}}
`)
	rows, _ := tabletest.Scan(t, tabletest.Open(t, f.Store), table.Query{})
	columntest.EqualRows(t, rows, []string{`1.5|2026-03-02|a|second|12.34|c30.c30.2|{"notes":"c20.c20.2"}`})
	f.WantSound()
}
