package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// exchange is one request and its reply.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	// user is nil until the request has shown its token.
	user *users.User
	// table is that of the path, if it is one of the user's.
	table *served
	sent  int64
	// status is that of the reply, once it has been set.
	status int

	entry accesslog.Entry
	meter accesslog.Meter
}

func (e *exchange) WriteHeader(status int) {
	e.status = status
	e.ResponseWriter.WriteHeader(status)
}

func (e *exchange) Write(p []byte) (int, error) {
	e.sent += int64(len(p))
	return e.ResponseWriter.Write(p)
}

func (e *exchange) reply(status int, value any) error {
	return httpd.Reply(e, status, value)
}

type route struct {
	name, method, path string
	// grant is what a user needs. A route without one tells nothing, and any token will do.
	grant  string
	answer func(context.Context, *exchange) error
}

func (s *Server) routeTable() []route {
	return append([]route{
		{"health", http.MethodGet, httpd.HealthPath, "", s.health},
		{"metrics", http.MethodGet, metricsPath, users.Metrics, s.metrics.answer},
		{"tables", http.MethodGet, "/v1/tables", users.Tables, s.listTables},
		{"table", http.MethodGet, "/v1/tables/{table}", users.Tables, describeTable},
		{"splits", http.MethodPost, "/v1/tables/{table}/splits", users.Splits, s.limited(listSplits)},
		{"prune", http.MethodPost, "/v1/tables/{table}/prune", users.Prune, s.limited(pruneTable)},
		{"query", http.MethodPost, "/v1/tables/{table}/query", users.Query, s.limited(s.query)},
		{"sql", http.MethodPost, "/v1/sql", users.SQL, s.limited(s.sql)},
		{"unknown", "", "/", "", unknownRoute},
	}, s.icebergRoutes()...)
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, r := range s.routeTable() {
		mux.HandleFunc(r.path, func(w http.ResponseWriter, _ *http.Request) { s.handle(r, w.(*exchange)) })
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		e := &exchange{ResponseWriter: w, request: request}
		e.entry = accesslog.Entry{Time: time.Now(), User: accesslog.Anonymous, Client: request.RemoteAddr}
		if mux.ServeHTTP(e, request); e.entry.Route == "" { // The mux has redirected an untidy path.
			e.entry.Route = "unknown"
			s.logRequest(e, e.status, nil)
		}
	})
}

func unknownRoute(context.Context, *exchange) error {
	return httpd.Refuse(http.StatusNotFound, "no such route: use /v1/tables, /v1/tables/NAME, /v1/tables/NAME/splits, /v1/tables/NAME/prune, /v1/tables/NAME/query, /v1/sql, /healthz or /metrics; an Iceberg catalog's URI ends in /iceberg")
}

func (s *Server) handle(r route, e *exchange) {
	e.entry.Route = r.name
	ctx := e.meter.Attach(e.request.Context())
	err := s.admit(ctx, r, e)
	if err == nil {
		err = r.answer(ctx, e)
	}
	status, cut := cmp.Or(e.status, http.StatusOK), err != nil && e.sent > 0
	if err != nil {
		status = s.fail(r, e, err)
	}
	s.metrics.observe(r.name, e, strconv.Itoa(status), time.Since(e.entry.Time))
	// The end of a reply goes out only when we return, so none is whole before its line is written.
	if logged := s.logRequest(e, status, err); cut || !logged && err == nil && needsLog(r) {
		// The status has gone. Only a broken connection shows that the rest is missing.
		panic(http.ErrAbortHandler)
	}
}

// fail reports an error to the client, if nothing has been sent yet, and returns its status.
func (s *Server) fail(r route, e *exchange, err error) int {
	status, err := s.options.Explain(e.request, err)
	if status == http.StatusInternalServerError {
		s.options.Log.Error("request failed", "route", r.name, "table", e.request.PathValue("table"), "error", err)
	}
	if e.sent == 0 && status != httpd.StatusClientLeft {
		_ = e.reply(status, e.failure(status, err))
	}
	return status
}

func (s *Server) admit(ctx context.Context, r route, e *exchange) (err error) {
	name := e.request.PathValue("table")
	if r.path != httpd.HealthPath {
		err = s.authorize(r, e)
	}
	if err == nil {
		err = httpd.CheckMethod(e, e.request, r.method)
	}
	if err == nil && needsLog(r) {
		err = s.checkLog()
	}
	switch {
	case name == "":
	case err == nil:
		e.table, err = s.find(ctx, e, name)
	default:
		e.entry.Tables = []*accesslog.Table{{Name: name}}
		// Among users, a count by table would let one tell from the metrics which names are real.
		if s.options.Users == nil {
			e.table = s.table(name)
		}
	}
	return err
}

// limited makes a route share the limit on concurrent work.
func (s *Server) limited(answer func(context.Context, *exchange) error) func(context.Context, *exchange) error {
	return func(ctx context.Context, e *exchange) error {
		return s.slots.Run(ctx, func() error { return answer(ctx, e) })
	}
}

// decode reads the body, which must be one JSON object with only known members. A
// misspelt "where" would otherwise match every row.
func (e *exchange) decode(into any) error {
	decoder := json.NewDecoder(e.request.Body)
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, errors.New("more follows the object"))
	}
	if refusal := httpd.BodyLimit(err); refusal != nil {
		return refusal
	}
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.TrimPrefix(misfit.Field, "listsRequest."), "the body"), misfit.Value)
	} else if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	example := `{"where": "id = 7"}`
	if _, isSQL := into.(*sqlRequest); isSQL {
		example = `{"sql": "SELECT count(*) FROM calls"}`
	}
	return fault.Usage("the body must be a JSON object such as %s: %s", example, strings.TrimPrefix(err.Error(), "json: "))
}
