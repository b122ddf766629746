package enginetest

import (
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/cdctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Follower is a table made of a database's change events, shuffled and repeated. Its Table only serves for [Serve].
type Follower struct {
	*Table
	source *cdctest.History
}

// BuildFollowers builds orders_copy and orders_merge, in those write modes, under a local path.
func BuildFollowers(t testing.TB, dir string, seed uint64) (followers []Follower) {
	t.Helper()
	for _, mode := range []table.WriteMode{table.CopyMode, table.MergeMode} {
		name := "orders_" + string(mode)
		store, err := storage.Open(t.Context(), dir+"/"+name, storage.Options{})
		tabletest.Check(t, err)
		source := cdctest.New(seed, cdctest.Options{Keys: 300, Changes: 900, Envelope: true})
		source.Apply(t, store, source.Appending(mode), 8)
		if deleted, _ := (tabletest.Fixture{TB: t, Store: store}).Latest().Index.Deleted(); (deleted > 0) != (mode == table.MergeMode) {
			t.Fatalf("%s has %d rows in deletion vectors", name, deleted)
		}
		followers = append(followers, Follower{&Table{Name: name, Store: store}, source})
	}
	return followers
}

// WantSourceRows compares an engine's rows with the database's final ones, before and after a compaction.
// from is the engine's name for the table.
func (f Follower) WantSourceRows(t testing.TB, dialect Dialect, from string, query Query) {
	t.Helper()
	final := f.source.Batch()
	compare := func(when string) {
		want := rowsByID{}
		want.add(Route{}, final)
		want.equal(t, f.Name+" "+when, final.Schema, query("SELECT "+dialect.Names(final.Schema.Fields)+" FROM "+from))
	}
	compare("before compact")
	if (tabletest.Fixture{TB: t, Store: f.Store}).Compact().Snapshot == 0 {
		t.Fatalf("%s had nothing to compact", f.Name)
	}
	compare("after compact")
}
