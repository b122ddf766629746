package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/query/splits"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const splitsRoute = "POST /v1/tables/calls/splits "

func TestPagesStayOnTheirSnapshotThroughACompaction(t *testing.T) {
	store := newStore(t)
	addRows(t, store, 100, 200)
	c := start(t, store, Options{Refresh: time.Hour})
	var rows, moved int64
	for page, pages := "", 0; page != "" || pages == 0; pages++ {
		var reply splits.Reply
		body := fmt.Sprintf(`{"snapshot": 2, "page_size": 1, "page": %q, "filter": {"op": ">=", "column": "id", "values": [0]}}`, page)
		must(t, json.Unmarshal([]byte(c.want(t, splitsRoute+body, http.StatusOK, `"requires":[]`)), &reply))
		if page = reply.NextPage; pages == 0 {
			addRows(t, store, 0, 50)
			_, err := table.Compact(t.Context(), store, tabletest.Where(t, ""), table.UpkeepOptions{})
			must(t, err)
			c.want(t, "GET /v1/tables/calls?as_of=latest", http.StatusOK, `"snapshot":4`)
			c.want(t, splitsRoute+fmt.Sprintf(`{"page": %q}`, page), http.StatusBadRequest, "the first reply's snapshot")
		}
		for _, s := range reply.Splits {
			rows += s.Rows
			if _, err := store.Stat(t.Context(), strings.TrimPrefix(s.Locations[1], store.Location()+"/")); err == nil {
				moved++
			}
		}
	}
	if rows != 20_100 || moved == 0 {
		t.Errorf("got %d rows, and %d splits whose file had moved to its second location", rows, moved)
	}
	c.want(t, "GET /v1/tables/calls?as_of=1", http.StatusOK, `"rows":20000`)
	_, err := table.Vacuum(t.Context(), store, tabletest.VacuumAll())
	must(t, err)
	c.want(t, splitsRoute+`{"snapshot": 5, "estimate_only": true}`, http.StatusOK, `"estimate":{"rows":20150,`)
	c.want(t, splitsRoute+`{"snapshot": 2}`, http.StatusBadRequest, "expired")
}

func TestLatestSeesALoadWhoseSnapshotHasExpired(t *testing.T) {
	store := newStore(t)
	c := start(t, store, Options{Refresh: time.Hour})
	addRows(t, store, 0, 1)
	addRows(t, store, 0, 2)
	_, err := table.Vacuum(t.Context(), store, tabletest.VacuumAll())
	must(t, err)
	c.want(t, "GET /v1/tables/calls", http.StatusOK, `"rows":20000`)
	c.want(t, "GET /v1/tables/calls?as_of=latest", http.StatusOK, `"rows":20003`)
}

func TestBadRequestsForSplits(t *testing.T) {
	c := start(t, newStore(t), Options{})
	for body, want := range map[string]string{
		`{"snapshot": 9}`: "no snapshot 9",
		`{"snapshot": 1, "snapshot_id": "another"}`: "made anew",
		`{"snapshot": -1}`:                          "is no snapshot",
		`{"columns": ["id", "ID"]}`:                 "twice",
		`{"columns": ["nope"]}`:                     "nope",
		`{"limit": -1}`:                             "negative",
		`{"page": "x"}`:                             "page is not",
		`{"time_unit": "h"}`:                        "time_unit",
		`{"filter": {"op": "=", "value": [1]}}`:     "unknown field",
	} {
		c.want(t, splitsRoute+body, http.StatusBadRequest, want)
	}
	c.want(t, "GET /v1/tables/calls?as_of=soon", http.StatusBadRequest, "is no snapshot")
}

func TestAFolderGivesItsTablesAsTheyComeAndGo(t *testing.T) {
	dir := t.TempDir()
	open := func(name string) storage.Store {
		store, err := storage.Open(t.Context(), filepath.Join(dir, name), storage.Options{})
		must(t, err)
		return store
	}
	for _, name := range []string{"a", "a-b", "a0", "calls", "no good", "deep/er", "broken"} {
		addRows(t, open(name), 0, 3)
	}
	must(t, open("broken").Put(t.Context(), "_orcsmith/snapshots/00000000000000000001.json", []byte("{")))
	must(t, open("").Put(t.Context(), "README", []byte("text")))
	c := start(t, newStore(t), Options{Folders: []storage.Store{open("")}, Refresh: time.Millisecond})
	listed := func() (names string) {
		var reply struct{ Tables []description }
		must(t, json.Unmarshal([]byte(c.want(t, "GET /v1/tables", http.StatusOK, "")), &reply))
		for _, d := range reply.Tables {
			names += fmt.Sprintf("%s:%d ", d.Name, d.Rows)
		}
		return names
	}
	if got := listed(); got != "a:3 a-b:3 a0:3 calls:20000 " {
		t.Fatalf("got %s", got)
	}
	seldom := start(t, newStore(t), Options{Folders: []storage.Store{open("")}, Refresh: time.Hour})
	addRows(t, open("late"), 0, 5)
	seldom.want(t, "GET /v1/tables/late", http.StatusOK, `"rows":5`)
	seldom.want(t, "GET /v1/tables/LATE", http.StatusOK, `"name":"late"`)
	seldom.want(t, "GET /metrics", http.StatusOK, `orcsmith_snapshot{table="late"} 1`)
	seldom.want(t, "GET /v1/tables/deep%2Fer", http.StatusNotFound, "no table")
	must(t, os.RemoveAll(filepath.Join(dir, "a")))
	for deadline := time.Now().Add(time.Minute); listed() != "a-b:3 a0:3 calls:20000 late:5 "; {
		if time.Now().After(deadline) {
			t.Fatalf("got %s", listed())
		}
	}
}
