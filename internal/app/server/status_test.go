package server

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/capacity"
	"github.com/orcsmith/orcsmith/internal/app/users"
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
