package server

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/orcsmith/orcsmith/storage"
)

func TestSQLReadsOnlyTheServedTables(t *testing.T) {
	const route = "POST /v1/sql "
	other, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	must(t, err)
	addRows(t, other, 0, 3)
	store := newStore(t)
	c := start(t, store, Options{AllowQuery: true})
	c.want(t, route+`{"sql": "SELECT count(*) AS n, sum(b.id) AS total FROM calls a JOIN 'CALLS' b ON a.id = b.id WHERE a.id < 5"}`, http.StatusOK, `{"n":5,"total":10}`)
	c.want(t, route+`{"sql": "SELECT id FROM calls WHERE id = 5", "explain": true}`, http.StatusOK, "pruned")
	c.want(t, route+fmt.Sprintf(`{"sql": "SELECT * FROM '%s'"}`, other.Location()), http.StatusNotFound, "no table is named")
	c.want(t, route+`{"sql": "SELECT rank() OVER () FROM calls"}`, http.StatusBadRequest, "Python package")
	c.want(t, route+`{"sql": "SELECT max(id) * 9223372036854775807 FROM calls"}`, http.StatusBadRequest, "overflow")
	start(t, store, Options{}).want(t, route+`{"sql": "SELECT id FROM calls"}`, http.StatusForbidden, "--allow-query")
}
