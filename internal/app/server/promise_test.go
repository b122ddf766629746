package server

import (
	"cmp"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/query/splits"
	"github.com/orcsmith/orcsmith/internal/testing/promise"
	"github.com/orcsmith/orcsmith/stripecache"
)

var metricName = regexp.MustCompile(`(?m)^# TYPE orcsmith_.*`)

func TestPromises(t *testing.T) {
	c := start(t, newStore(t), Options{AllowQuery: true, Token: "sesame", Users: newRoster(t).file, AccessLog: accesslog.To(io.Discard)})
	c.token = "sesame"
	lines := promise.Members(map[string]any{
		"table reply": description{}, "prune request": pruneRequest{}, "prune reply": stripecache.Result{}, "query request": queryRequest{},
		"count reply": countReply{}, "sql request": sqlRequest{}, "splits request": splits.Request{}, "splits reply": splits.Reply{},
		"access log": accesslog.Entry{},
	})
	for _, name := range users.Routes {
		lines = append(lines, "grant "+name)
	}
	bodies := map[string]string{"sql": `{"sql": "SELECT count(*) FROM calls"}`}
	for _, r := range new(Server).routeTable() {
		if r.method != "" {
			c.want(t, r.method+" "+strings.Replace(r.path, "{table}", "calls", 1)+" "+cmp.Or(bodies[r.name], "{}"), http.StatusOK, "")
			lines = append(lines, r.method+" "+r.path)
		}
	}
	for _, r := range new(Server).icebergEndpoints() {
		lines = append(lines, r.method+" "+icebergRoot+r.path)
	}
	c.await(t, "GET /metrics", "orcsmith_status_up")
	for _, line := range metricName.FindAllString(c.want(t, "GET /metrics", http.StatusOK, ""), -1) {
		lines = append(lines, "metric"+strings.TrimPrefix(line, "# TYPE"))
	}
	promise.Check(t, append(lines, "header "+snapshotHeader, "header "+unmatchedHeader))
}
