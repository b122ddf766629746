package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/users"
)

func lastEntry(t *testing.T, log *lockedLog) (entry accesslog.Entry) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	must(t, json.Unmarshal([]byte(lines[len(lines)-1]), &entry))
	return entry
}

func TestEachRequestIsLogged(t *testing.T) {
	var log lockedLog
	people := newRoster(t)
	c := start(t, newStore(t), Options{Users: people.file, AllowQuery: true, Iceberg: true, AccessLog: accesslog.To(&log), Folders: folderOf(t, "cells", "secret")})
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	token := people.add("ana", "c*", users.All)
	requests := []struct{ token, line, want string }{
		{token, queryRoute + `{"where": "id < 3", "select": ["note"]}`, "ana team_ana query 200 rows=3 id < 3 | calls@1 [id note] read"},
		{token, queryRoute + `{"count": true}`, "ana team_ana query 200 rows=20000  | calls@1 []"},
		{token, `POST /v1/sql {"sql": "SELECT b.note FROM calls a JOIN CELLS b ON a.id = b.id"}`,
			"ana team_ana sql 200 rows=3 SELECT b.note FROM calls a JOIN CELLS b ON a.id = b.id | calls@1 [id] read | cells@1 [id note] read"},
		{token, `POST /v1/sql {"sql": "SELECT * FROM secret"}`, "ana team_ana sql 404 rows=0 SELECT * FROM secret | secret@0 []"},
		{token, `POST /v1/tables/cells/splits {"columns": ["note"], "filter": {"op": "<", "column": "id", "values": [2]}}`,
			`ana team_ana splits 200 rows=0 {"op":"<","args":null,"column":"id","values":[2]} | cells@1 [id note] engine`},
		{token, `POST /v1/tables/cells/splits {"estimate_only": true}`, "ana team_ana splits 200 rows=0  | cells@1 []"},
		{token, `POST /v1/tables/cells/prune {"where": "id >= 0"}`, "ana team_ana prune 200 rows=0 id >= 0 | cells@1 [] unknown engine"},
		{token, loadCalls, "ana team_ana iceberg_table 200 rows=0  | calls@2 [] unknown"},
		{token, planCalls + `{"select": ["id"]}`, "ana team_ana iceberg_plan 200 rows=0 true | calls@2 [id] engine"},
		{token, queryRoute + `{"where": "idd = 1"}`, "ana team_ana query 400 rows=0 idd = 1 | calls@0 []"},
		{"wrong", queryRoute + "{}", "(anonymous)  query 401 rows=0  | calls@0 []"},
		{"", "GET /healthz", "(anonymous)  health 200 rows=0 "},
		{"", "GET /v1//tables", "(anonymous)  unknown 307 rows=0 "},
	}
	for _, r := range requests {
		c.token = r.token
		_, body, err := c.send(r.line)
		must(t, err)
		e := lastEntry(t, &log)
		got := fmt.Sprintf("%s %s %s %d rows=%d %s%s", e.User, e.Team, e.Route, e.Code, e.Rows, e.Condition, e.Filter)
		for _, use := range e.Tables {
			got += fmt.Sprintf(" | %s@%d %v", use.Name, use.Snapshot, use.Columns)
			if use.ColumnsUnknown {
				got += " unknown"
			}
			if use.EngineBytes > 0 && use.EngineRequests > 0 {
				got += " engine"
			}
			if use.Requests > 0 && use.BytesRead > 0 && (e.Route == "query" || e.Route == "sql") {
				got += " read"
			}
		}
		if got != r.want || e.Bytes != int64(len(body)) || e.Client == "" || e.Time.IsZero() || (e.Error != "") != (e.Code >= 400) {
			t.Errorf("%s\nwas logged as %s\nwant          %s\n%+v", r.line, got, r.want, e)
		}
	}
	if lines := strings.Count(log.String(), "\n"); lines != len(requests) {
		t.Errorf("%d requests gave %d lines", len(requests), lines)
	}
}

func TestNoLogHoldsAToken(t *testing.T) {
	var log lockedLog
	people := newRoster(t)
	settings := httpd.Settings{Log: slog.New(slog.NewTextHandler(&log, nil))}
	c := start(t, newStore(t), Options{Users: people.file, Token: "sesame", AllowQuery: true, AccessLog: accesslog.To(&log), Settings: settings})
	tokens := []string{people.add("ana", "*", users.All), people.add("bo", "*", users.All), "sesame"}
	for _, c.token = range []string{tokens[0], ""} {
		for _, pasted := range tokens {
			for _, line := range []string{
				"GET /v1/tables/$?token=$", "GET /v1/tables/calls?as_of=$", queryRoute + `{"where": "note = '$'"}`, queryRoute + `{"$": 1}`,
				queryRoute + `{"select": ["$"]}`, `POST /v1/sql {"sql": "SELECT * FROM $"}`,
				`POST /v1/tables/calls/splits {"filter": {"op": "=", "column": "note", "values": ["$"]}}`,
			} {
				_, _, err := c.send(strings.ReplaceAll(line, "$", pasted))
				must(t, err)
			}
		}
	}
	for _, token := range tokens {
		if got := log.String(); strings.Contains(got, token) || !strings.Contains(got, "note = '(a token)'") {
			t.Errorf("%s is in\n%s", token, got)
		}
	}
}

// The manual tells how to take an erased subscriber out of a log, by these members.
func TestOnlyFourMembersHoldAValue(t *testing.T) {
	var log lockedLog
	const number = "447700900123"
	c := start(t, newStore(t), Options{AllowQuery: true, Iceberg: true, AccessLog: accesslog.To(&log)})
	for _, line := range []string{
		queryRoute + `{"where": "note = '$'"}`, queryRoute + `{"in": [{"columns": ["note"], "values": ["$"]}], "count": true}`,
		queryRoute + `{"select": ["$"]}`, `POST /v1/sql {"sql": "SELECT '$' AS \"$\" FROM calls WHERE id = $"}`,
		`POST /v1/tables/calls/prune {"where": "id = $"}`, `POST /v1/tables/calls/splits {"filter": {"op": "=", "column": "id", "values": [$]}}`,
		planCalls + `{"filter": {"type": "eq", "term": "id", "value": $}}`,
	} {
		_, _, err := c.send(strings.ReplaceAll(line, "$", number))
		must(t, err)
		e := lastEntry(t, &log)
		whole := string(e.Line())
		e.Condition, e.Filter, e.Lists, e.Error = "", "", nil, ""
		if !strings.Contains(whole, number) || strings.Contains(string(e.Line()), number) {
			t.Errorf("%s was logged as %s", line, whole)
		}
	}
}

type fillingDisk struct {
	lockedLog
	full atomic.Bool
}

func (d *fillingDisk) Write(p []byte) (int, error) {
	if d.full.Load() {
		return 0, errors.New("no space left")
	}
	return d.lockedLog.Write(p)
}

func TestNothingIsAnsweredOffTheRecord(t *testing.T) {
	var disk fillingDisk
	var log lockedLog
	c := start(t, newStore(t), Options{AllowQuery: true, AccessLog: accesslog.To(&disk), Settings: httpd.Settings{Log: slog.New(slog.NewTextHandler(&log, nil))}})
	disk.full.Store(true)
	if _, body, err := c.send(queryRoute + `{"where": "id = 7"}`); err == nil {
		t.Errorf("a request that left no record got the whole of %s", body)
	}
	if got := log.String(); !strings.Contains(got, "no space left") || !strings.Contains(got, `\"condition\":\"id = 7\"`) {
		t.Errorf("the server's own log is\n%s", got)
	}
	c.want(t, queryRoute+"{}", http.StatusServiceUnavailable, "access log")
	c.want(t, "GET /healthz", http.StatusOK, "refusing")
	c.want(t, "GET /metrics", http.StatusOK, "orcsmith_access_log_failing 1")
	disk.full.Store(false)
	c.want(t, queryRoute+"{}", http.StatusServiceUnavailable, "access log")
	c.want(t, queryRoute+`{"where": "id = 7"}`, http.StatusOK, "n49")
}
