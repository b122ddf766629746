package server

import (
	"testing"

	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

func TestDeletedRowsGoOnlyToAClientThatKnowsOfThem(t *testing.T) {
	store := newStore(t)
	_, err := table.Alter(t.Context(), store, table.AlterOptions{WriteMode: table.MergeMode})
	must(t, err)
	_, err = table.Delete(t.Context(), store, predicate.Column("id").Eq(3), table.UpkeepOptions{})
	must(t, err)
	c := start(t, store, Options{AllowQuery: true})
	c.want(t, queryRoute+`{"where": "id < 10", "count": true}`, 200, `"count":9`)
	c.want(t, pruneRoute+`{"where": "id = 4"}`, 400, "with_deleted")
	c.want(t, pruneRoute+`{"where": "id = 4", "with_deleted": true}`, 200, `"deleted_rows":[3]`)
	c.want(t, pruneRoute+`{"where": "id = 19999"}`, 200, `"offset"`)
}
