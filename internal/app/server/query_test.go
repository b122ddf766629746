package server

import (
	"net/http"
	"testing"
	"time"
)

func TestQueryOrdersRowsAndChoosesASnapshot(t *testing.T) {
	store := newStore(t)
	c := start(t, store, Options{AllowQuery: true, Refresh: time.Hour})
	addRows(t, store, 20_000, 20_010)
	last := func(asOf string) string {
		return queryRoute + `{"select": ["id"], "order_by": ["id desc"], "limit": 2, "format": "csv", "as_of": ` + asOf + `}`
	}
	c.want(t, last("null"), http.StatusOK, "id\n19999\n19998\n")
	c.want(t, last(`"latest"`), http.StatusOK, "id\n20009\n20008\n")
	c.want(t, last("1"), http.StatusOK, "id\n19999\n19998\n")
	c.want(t, last(`"2999-01-01"`), http.StatusOK, "id\n20009\n20008\n")
	c.want(t, queryRoute+`{"count": true, "as_of": "1"}`, http.StatusOK, `{"count":20000,"snapshot":1}`)
	c.want(t, `POST /v1/sql {"sql": "SELECT max(id) AS id FROM calls", "as_of": 1}`, http.StatusOK, `{"id":19999}`)
	c.want(t, queryRoute+`{"where": "id < 5", "select": ["id"], "order_by": ["note", "id desc"], "format": "csv"}`, http.StatusOK, "id\n0\n1\n4\n2\n3\n")
	for body, reason := range map[string]string{
		`{"as_of": 3}`: "snapshot", `{"as_of": 0}`: "from 1", `{"as_of": "soon"}`: "no snapshot", `{"as_of": true}`: "as_of cannot be", `{"as_of": "2001-01-01"}`: "snapshot",
		`{"order_by": ["idd"]}`: "did you mean", `{"order_by": "id"}`: "order_by cannot be",
	} {
		c.want(t, queryRoute+body, http.StatusBadRequest, reason)
	}
}
