package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// exchange is one request and its reply.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	// table is that of the path, if it is one of the server's.
	table *served
	sent  int64
	// success is the status of a reply that is no error, if that is not 200.
	success int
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
	answer             func(context.Context, *exchange) error
}

func (s *Server) routeTable() []route {
	return append([]route{
		{"health", http.MethodGet, httpd.HealthPath, s.health},
		{"metrics", http.MethodGet, "/metrics", s.metrics.answer},
		{"tables", http.MethodGet, "/v1/tables", s.listTables},
		{"table", http.MethodGet, "/v1/tables/{table}", describeTable},
		{"splits", http.MethodPost, "/v1/tables/{table}/splits", s.limited(listSplits)},
		{"prune", http.MethodPost, "/v1/tables/{table}/prune", s.limited(pruneTable)},
		{"query", http.MethodPost, "/v1/tables/{table}/query", s.limited(s.query)},
		{"sql", http.MethodPost, "/v1/sql", s.limited(s.sql)},
		{"unknown", "", "/", unknownRoute},
	}, s.icebergRoutes()...)
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for _, r := range s.routeTable() {
		mux.HandleFunc(r.path, func(w http.ResponseWriter, request *http.Request) {
			s.handle(r, &exchange{ResponseWriter: w, request: request, table: s.table(request.PathValue("table"))})
		})
	}
	return mux
}

func unknownRoute(context.Context, *exchange) error {
	return httpd.Refuse(http.StatusNotFound, "no such route: use /v1/tables, /v1/tables/NAME, /v1/tables/NAME/splits, /v1/tables/NAME/prune, /v1/tables/NAME/query, /v1/sql, /healthz or /metrics; an Iceberg catalog's URI ends in /iceberg")
}

func (s *Server) handle(r route, e *exchange) {
	start, ctx := time.Now(), e.request.Context()
	err := s.admit(ctx, r, e)
	if err == nil {
		err = r.answer(ctx, e)
	}
	status, cut := cmp.Or(e.success, http.StatusOK), err != nil && e.sent > 0
	if err != nil {
		status = s.fail(r, e, err)
	}
	s.metrics.observe(r.name, e, strconv.Itoa(status), time.Since(start))
	if cut {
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

func (s *Server) admit(ctx context.Context, r route, e *exchange) error {
	if r.path != httpd.HealthPath {
		if err := s.authorize(e); err != nil {
			return err
		}
	}
	if err := httpd.CheckMethod(e, e.request, r.method); err != nil {
		return err
	}
	if name := e.request.PathValue("table"); name != "" && e.table == nil {
		var err error
		e.table, err = s.search(ctx, name)
		return err
	}
	return nil
}

func (s *Server) authorize(e *exchange) error {
	if s.options.Token == "" {
		return httpd.CheckHost(e.request)
	}
	given, wanted := sha256.Sum256([]byte(httpd.Bearer(e.request))), sha256.Sum256([]byte(s.options.Token))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		return httpd.Refuse(http.StatusUnauthorized, "send the server's token in the header Authorization: Bearer TOKEN")
	}
	return nil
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
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(misfit.Field, "the body"), misfit.Value)
	} else if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	example := `{"where": "id = 7"}`
	if _, isSQL := into.(*sqlRequest); isSQL {
		example = `{"sql": "SELECT count(*) FROM calls"}`
	}
	return fault.Usage("the body must be a JSON object such as %s: %s", example, strings.TrimPrefix(err.Error(), "json: "))
}
