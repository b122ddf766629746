package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/capacity"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func TestMetricsHaveTheStatusOfGrantedTables(t *testing.T) {
	people, store := newRoster(t), storage.NewMemory()
	addRows(t, store, 0, 7)
	c := start(t, store, Options{Users: people.file, Token: "sesame", Folders: folderOf(t, "secret"), Monitoring: Monitoring{
		Status: table.StatusOptions{MaxAge: time.Nanosecond}, Capacity: capacity.Limits{Memory: 1},
	}})
	c.token = "sesame"
	c.await(t, "GET /metrics", `orcsmith_status_rows{table="secret"} 3`)
	c.token = people.add("ana", "calls", users.Metrics)
	c.await(t, "GET /metrics", `orcsmith_status_rows{table="calls"} 7`)
	c.want(t, "GET /metrics", http.StatusOK, `orcsmith_status_failed{check="load",table="calls"} 1`)
	if page := c.want(t, "GET /metrics", http.StatusOK, `orcsmith_capacity_binding{resource="memory"} 1`); strings.Contains(page, "secret") {
		t.Errorf("another table shows in\n%s", page)
	}
}

func TestStatusFollowsTheTableAndItsStore(t *testing.T) {
	var down atomic.Bool
	store := storage.NewMemory()
	addRows(t, store, 0, 7)
	c := start(t, faultstore.New(store, func(faultstore.Op) faultstore.Mode {
		if down.Load() {
			return faultstore.Fail
		}
		return faultstore.None
	}), Options{Refresh: time.Hour, Monitoring: Monitoring{StatusEvery: time.Nanosecond}})
	c.await(t, "GET /metrics", `orcsmith_status_healthy{table="calls"} 1`)
	down.Store(true)
	c.await(t, "GET /metrics", `orcsmith_status_up{table="calls"} 0`)
	c.want(t, "GET /metrics", http.StatusOK, `orcsmith_status_healthy{table="calls"} 0`)
	down.Store(false)
	addRows(t, store, 7, 9)
	c.await(t, "GET /metrics", `orcsmith_status_rows{table="calls"} 9`)
}

func TestAStatusIsKeptBetweenScrapes(t *testing.T) {
	store := storage.NewMemory()
	addRows(t, store, 0, 7)
	counted := storage.NewCounter(store)
	c := start(t, counted, Options{Refresh: time.Hour, Monitoring: Monitoring{StatusEvery: time.Hour}})
	c.await(t, "GET /metrics", `orcsmith_status_up{table="calls"} 1`)
	before := counted.Counts()
	if c.want(t, "GET /metrics", http.StatusOK, `orcsmith_status_up{table="calls"} 1`); counted.Counts() != before {
		t.Errorf("a scrape took the requests from %+v to %+v", before, counted.Counts())
	}
}

func TestScrapesAloneFollowTheTablesOfAFolder(t *testing.T) {
	folders, store := folderOf(t, "mended", "removed"), storage.NewMemory()
	addRows(t, store, 0, 7)
	dir := folders[0].Location()
	first := func(name string) string { return filepath.Join(dir, name, snapshot.Object(1)) }
	sound, err := os.ReadFile(first("mended"))
	must(t, err)
	for _, name := range []string{"mended", "removed"} {
		must(t, os.WriteFile(first(name), []byte("{"), 0o644))
	}
	must(t, os.MkdirAll(filepath.Join(dir, "notes", "drafts"), 0o755))
	c := start(t, store, Options{Folders: folders, Refresh: time.Millisecond, Monitoring: Monitoring{StatusEvery: time.Nanosecond}})
	c.await(t, "GET /metrics", `orcsmith_status_up{table="mended"} 0`)
	c.want(t, "GET /metrics", http.StatusOK, `orcsmith_status_healthy{table="removed"} 0`)

	must(t, os.RemoveAll(filepath.Join(dir, "removed")))
	must(t, os.WriteFile(first("mended"), sound, 0o644))
	c.await(t, "GET /metrics", `orcsmith_status_up{table="mended"} 1`)
	must(t, os.Rename(filepath.Join(folderOf(t, "later")[0].Location(), "later"), filepath.Join(dir, "later")))
	c.await(t, "GET /metrics", `orcsmith_status_rows{table="later"} 3`)
	if page := c.want(t, "GET /metrics", http.StatusOK, ""); strings.Contains(page, `"removed"`) || strings.Contains(page, `"notes"`) {
		t.Errorf("what is no table shows in\n%s", page)
	}
}
