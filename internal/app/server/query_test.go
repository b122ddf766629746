package server

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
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

func TestQueryTakesLists(t *testing.T) {
	var log lockedLog
	store := storage.NewMemory()
	rows := "id,caller,called\n1,447700900001,447700900002\n2,447700900002,447700900003\n3,447700900004,447700900001\n4,447700900005,\n"
	_, err := table.Rewrite(t.Context(), store, []string{"-"}, table.RewriteOptions{Input: table.InputOptions{Stdin: strings.NewReader(rows)}, Key: "id"})
	must(t, err)
	c := start(t, store, Options{AllowQuery: true, AccessLog: accesslog.To(&log)})
	const spelled = `"in": [{"columns": ["caller", "called"], "values": ["07700 900001", "00447700900003", "+447700900999"]}]`
	for members, want := range map[string]string{
		spelled:                          "2: id 2",
		spelled + `, "country_code": 44`: "1: id 1 2 3",
		spelled + `, "country_code": "+44", "limit": 1`:                                                       "1: id 1",
		spelled + `, "country_code": 44, "not_in": [{"columns": ["caller"], "values": [447700900002, 7, 8]}]`: "2, 2: id 1 3",
		`"not_in": [{"columns": ["called"], "values": [447700900002]}], "order_by": ["id desc"]`:              "0: id 3 2",
		`"in": [{"columns": ["id"], "values": []}]`:                                                           "0: id",
		`"where": "id = 1"`: ": id 1",
	} {
		reply, err := c.Post(c.url+"/v1/tables/calls/query", "", strings.NewReader(`{"select": ["id"], "format": "csv", `+members+"}"))
		must(t, err)
		body, err := io.ReadAll(reply.Body)
		must(t, errors.Join(err, reply.Body.Close()))
		if got := reply.Header.Get(unmatchedHeader) + ": " + strings.Join(strings.Fields(string(body)), " "); got != want {
			t.Errorf("%s gave %q, want %q", members, got, want)
		}
	}
	c.want(t, queryRoute+`{"count": true, "country_code": 44, `+spelled+"}", http.StatusOK,
		`{"count":3,"snapshot":1,"lists":[{"columns":["caller","called"],"listed":3,"unmatched":1,"examples":["+447700900999"],"unmatched_values":["+447700900999"]}]}`)
	if got := fmt.Sprint(lastEntry(t, &log).Lists); got != "[{[caller called] false 44 [07700 900001 00447700900003 +447700900999]}]" {
		t.Errorf("the log has %s", got)
	}
	for members, reason := range map[string]string{
		`"country_code": 44`: "not to where", spelled + `, "country_code": "UK"`: "is no code", spelled + `, "country_code": 999`: "country_code: ",
		`"not_in": [{"columns": ["id"]}]`: "list 1 of not_in needs", `"in": [{"values": [1]}]`: "needs columns", `"in": {"id": [1]}`: ": in cannot be",
		`"in": [{"columns": ["id"], "values": [1, null]}]`: "value 2", `"in": [{"columns": ["idd"], "values": [1]}]`: "did you mean",
		`"in": [{"column": "id", "values": [1]}]`: "unknown field",
	} {
		c.want(t, queryRoute+"{"+members+"}", http.StatusBadRequest, reason)
	}
}

func TestAQueryOutlivesTheErasureOfItsSnapshot(t *testing.T) {
	for _, line := range []string{
		queryRoute + `{"where": "id < 3", "select": ["id"], "format": "csv"%s}`,
		`POST /v1/sql {"sql": "SELECT id FROM calls WHERE id < 3", "format": "csv"%s}`,
	} {
		store := storage.NewMemory()
		addRows(t, store, 0, 9)
		c := start(t, store, Options{AllowQuery: true, Refresh: time.Hour})
		_, err := table.Erase(t.Context(), store, []predicate.List{{Columns: []string{"id"}, Values: []string{"1"}}}, table.EraseOptions{})
		must(t, err)
		if status, body, _ := c.send(fmt.Sprintf(line, `, "as_of": 1`)); status == http.StatusOK {
			t.Errorf("a chosen snapshot gave way to another: %q", body)
		}
		c.want(t, fmt.Sprintf(line, ""), http.StatusOK, "id\n0\n2\n")
	}
}
