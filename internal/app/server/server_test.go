package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addRows appends the ids from and to, in many small files.
func addRows(t testing.TB, store storage.Store, from, to int) {
	text := bytes.NewBufferString("id,note\n")
	for id := from; id < to; id++ {
		fmt.Fprintf(text, "%d,n%d\n", id, id*id%9973)
	}
	_, err := table.Rewrite(t.Context(), store, []string{"-"}, table.RewriteOptions{
		Mode: table.Append, Input: table.InputOptions{Stdin: text}, Key: "id", FileSize: 8 << 10, StripeSize: 2 << 10,
	})
	must(t, err)
}

func newStore(t testing.TB) storage.Store {
	store := storage.NewMemory()
	addRows(t, store, 0, 20_000)
	return store
}

type client struct {
	*http.Client
	url, token, host string
}

// start serves the store as "calls", until the test ends.
func start(t testing.TB, store storage.Store, options Options) *client {
	s, err := New(t.Context(), map[string]storage.Store{"calls": store}, options)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	done := make(chan error)
	go func() { done <- s.Serve(t.Context(), listener) }()
	c := &client{Client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}, url: "http://" + listener.Addr().String()}
	t.Cleanup(func() {
		c.CloseIdleConnections()
		must(t, <-done)
		s.Close()
	})
	return c
}

// send takes a line such as "POST /path body".
func (c *client) send(line string) (status int, body string, err error) {
	parts := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequest(parts[0], c.url+parts[1], strings.NewReader(parts[2]))
	if err != nil {
		return 0, "", err
	}
	if request.Host = c.host; c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	reply, err := c.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(data), err
}

func (c *client) want(t testing.TB, line string, status int, text string) string {
	t.Helper()
	got, body, err := c.send(line)
	if err != nil || got != status || !strings.Contains(body, text) {
		t.Errorf("%.80s: got %d %.300q (%v), want %d and %q", line, got, body, err, status, text)
	}
	return body
}

// await repeats a request until its reply holds some text.
func (c *client) await(t *testing.T, line, text string) {
	t.Helper()
	for range 3000 {
		if _, body, _ := c.send(line); strings.Contains(body, text) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatalf("%s never gave %q", line, text)
}

const pruneRoute, queryRoute = "POST /v1/tables/calls/prune ", "POST /v1/tables/calls/query "

type lockedLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *lockedLog) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func TestRoutes(t *testing.T) {
	var log lockedLog
	c := start(t, newStore(t), Options{AllowQuery: true, Settings: httpd.Settings{Log: slog.New(slog.NewTextHandler(&log, nil))}})
	c.want(t, "GET /healthz", 200, `{"status":"ok"}`)
	c.want(t, "GET /v1/tables", 200, `{"tables":[{"name":"calls"`)
	c.want(t, "GET /v1/tables/calls", 200, `{"name":"note","type":"string"}`)

	var pruned stripecache.Result
	must(t, json.Unmarshal([]byte(c.want(t, pruneRoute+`{"where": "id = 12345"}`, 200, "")), &pruned))
	if len(pruned.Splits) != 1 || pruned.StripesTotal < 5 || pruned.Snapshot != 1 {
		t.Errorf("a key gave %+v", pruned)
	}
	c.want(t, pruneRoute+`{"where": "id = -1"}`, 200, `"splits":[]`)
	c.want(t, queryRoute+`{"where": "id IN (2, 3)"}`, 200, "{\"id\":2,\"note\":\"n4\"}\n{\"id\":3,\"note\":\"n9\"}\n")
	c.want(t, queryRoute+`{"where": "id < 100", "count": true}`, 200, `"count":100`)
	if got := c.want(t, queryRoute+`{"select": ["note"], "limit": 2, "format": "csv"}`, 200, ""); got != "note\nn0\nn1\n" {
		t.Errorf("CSV is %q", got)
	}
	c.await(t, "GET /metrics", `orcsmith_requests_total{code="200",route="query",table="calls"} 3`)
	c.want(t, "GET /metrics", 200, `orcsmith_store_read_bytes_total{table="calls"}`)
	if got := log.String(); strings.Count(got, "msg=query") != 3 || !strings.Contains(got, `where="id IN (2, 3)"`) {
		t.Errorf("the log is\n%s", got)
	}
}

func TestBadRequests(t *testing.T) {
	store := newStore(t)
	c := start(t, store, Options{AllowQuery: true, Settings: httpd.Settings{MaxBody: 4096}})
	c.want(t, "GET /v2/tables", 404, "no such route")
	c.want(t, "POST /v1/tables/other/prune {}", 404, "no table is named")
	c.want(t, "GET /v1/tables/calls/prune", 405, "use POST")
	c.want(t, pruneRoute+`{"where": "`+strings.Repeat(" ", 5000)+`"}`, 413, "--max-body")
	for body, reason := range map[string]string{
		``: "empty", `id = 1`: "JSON object", `{"wher": "id = 1"}`: "unknown field", `{"where": 1}`: "where cannot be", `{} {}`: "more follows",
		`{"where": "id ="}`: "error", `{"where": "idd = 1"}`: "did you mean",
		`{"where": "` + strings.Repeat("(", 1000) + `"}`: "200",
	} {
		c.want(t, pruneRoute+body, 400, reason)
		c.want(t, queryRoute+body, 400, reason)
	}
	for body, reason := range map[string]string{`{"limit": 0}`: "at least 1", `{"format": "table"}`: "unknown format", `{"select": ["x"]}`: "unknown column"} {
		c.want(t, queryRoute+body, 400, reason)
	}
	start(t, store, Options{}).want(t, queryRoute+"{}", 403, "--allow-query")
}

func TestAccess(t *testing.T) {
	store := newStore(t)
	c := start(t, store, Options{Token: "sesame"})
	c.want(t, "GET /healthz", 200, "ok")
	for _, c.token = range []string{"", "sesam"} {
		c.want(t, "GET /metrics", 401, "send the server's token")
		c.want(t, "GET /v1/tables/other", 401, "Bearer")
	}
	c.token, c.host = "sesame", "tables.example"
	c.want(t, "GET /v1/tables", 200, "calls")

	c = start(t, store, Options{})
	c.host = "tables.example"
	c.want(t, "GET /v1/tables", 403, "loopback")
}

// The addresses are only checked: nothing listens on them.
func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for address, open := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": false, "0.0.0.0:1": false, "tables.example:1": false} {
		if err := new(Options).CheckAddress(address); (err == nil) != open || !open && !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%s gave %v", address, err)
		}
		must(t, (&Options{Token: "sesame"}).CheckAddress(address))
	}
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	c := start(t, newStore(t), Options{Settings: httpd.Settings{TLS: donor.TLS}})
	c.Client, c.url = donor.Client(), strings.Replace(c.url, "http", "https", 1)
	c.want(t, "GET /v1/tables", 200, "calls")
}

func TestFollowsSnapshotsThroughAnOutage(t *testing.T) {
	var mode atomic.Int32
	store := newStore(t)
	flaky := faultstore.New(store, func(faultstore.Op) faultstore.Mode { return faultstore.Mode(mode.Load()) })
	c := start(t, flaky, Options{AllowQuery: true, Refresh: 5 * time.Millisecond})
	c.want(t, pruneRoute+`{"where": "id = 7"}`, 200, `"snapshot":1`)
	mode.Store(int32(faultstore.Fail))
	c.await(t, "GET /healthz", "stale")
	addRows(t, store, 20_000, 20_010)
	c.want(t, pruneRoute+`{"where": "id = 7"}`, 200, `"snapshot":1`)
	c.want(t, queryRoute+`{"where": "id = 7"}`, 500, "injected")
	mode.Store(int32(faultstore.None))
	c.await(t, queryRoute+`{"count": true}`, `"count":20010`)
	c.await(t, "GET /healthz", "ok")
}

func TestFailureInMidStreamBreaksTheReply(t *testing.T) {
	store := newStore(t)
	c := start(t, store, Options{AllowQuery: true})
	var pruned stripecache.Result
	must(t, json.Unmarshal([]byte(c.want(t, pruneRoute+`{"where": "id = 19999"}`, 200, "")), &pruned))
	must(t, store.Delete(t.Context(), pruned.Splits[0].Path))
	if status, body, err := c.send(queryRoute + "{}"); err == nil && status == 200 {
		t.Errorf("%d of 20,000 rows came as a whole reply", strings.Count(body, "\n"))
	}
}

// stuckStore holds every read of a data file until its request ends.
type stuckStore struct {
	storage.Store
	reached chan struct{}
}

func (s stuckStore) Get(ctx context.Context, name string, r storage.Range) (io.ReadCloser, storage.Info, error) {
	if !strings.HasSuffix(name, ".orc") {
		return s.Store.Get(ctx, name, r)
	}
	select {
	case s.reached <- struct{}{}:
	default:
	}
	<-ctx.Done()
	return nil, storage.Info{}, ctx.Err()
}

func TestLimitsOnTimeAndConcurrency(t *testing.T) {
	store := stuckStore{newStore(t), make(chan struct{}, 1)}
	c := start(t, store, Options{AllowQuery: true, Settings: httpd.Settings{Concurrency: 1, Timeout: 2 * httpd.QueueTime}})
	var slow sync.WaitGroup
	slow.Go(func() { c.want(t, queryRoute+"{}", 504, "--timeout") })
	<-store.reached
	c.want(t, "GET /healthz", 200, "ok")
	c.want(t, pruneRoute+"{}", 429, "--max-concurrent")
	slow.Wait()
	c.want(t, pruneRoute+"{}", 200, "splits")
}
