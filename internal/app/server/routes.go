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
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// queueTime is how long a request waits for its turn before it is refused.
const queueTime = 2 * time.Second

// refusal is an error with its own HTTP status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch {
	case errors.Is(err, fault.ErrUsage):
		return http.StatusBadRequest
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	default:
		return http.StatusInternalServerError
	}
}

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
	e.Header().Set("Content-Type", "application/json")
	e.WriteHeader(status)
	encoder := json.NewEncoder(e)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

type route struct {
	name, method, path string
	answer             func(context.Context, *exchange) error
}

const healthPath = "/healthz"

func (s *Server) routeTable() []route {
	return append([]route{
		{"health", http.MethodGet, healthPath, s.health},
		{"metrics", http.MethodGet, "/metrics", s.metrics.answer},
		{"tables", http.MethodGet, "/v1/tables", s.listTables},
		{"table", http.MethodGet, "/v1/tables/{table}", describeTable},
		{"splits", http.MethodPost, "/v1/tables/{table}/splits", s.limited(listSplits)},
		{"prune", http.MethodPost, "/v1/tables/{table}/prune", s.limited(pruneTable)},
		{"query", http.MethodPost, "/v1/tables/{table}/query", s.limited(s.query)},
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
	return refuse(http.StatusNotFound, "no such route: use /v1/tables, /v1/tables/NAME, /v1/tables/NAME/splits, /v1/tables/NAME/prune, /v1/tables/NAME/query, /healthz or /metrics; an Iceberg catalog's URI ends in /iceberg")
}

func (s *Server) handle(r route, e *exchange) {
	start := time.Now()
	ctx, cancel := context.WithTimeout(e.request.Context(), s.options.Timeout)
	defer cancel()
	e.request.Body = http.MaxBytesReader(e.ResponseWriter, e.request.Body, s.options.MaxBody)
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
	const clientLeft = 499 // as nginx counts it
	status := statusOf(err)
	switch {
	case status == http.StatusGatewayTimeout:
		err = fmt.Errorf("the request took over %v (--timeout): %w", s.options.Timeout, err)
	case status == http.StatusInternalServerError && e.request.Context().Err() != nil:
		return clientLeft
	case status == http.StatusInternalServerError:
		s.options.Log.Error("request failed", "route", r.name, "table", e.request.PathValue("table"), "error", err)
	}
	if e.sent == 0 {
		_ = e.reply(status, e.failure(status, err))
	}
	return status
}

func (s *Server) admit(ctx context.Context, r route, e *exchange) error {
	if r.path != healthPath {
		if err := s.authorize(e); err != nil {
			return err
		}
	}
	method := strings.Replace(e.request.Method, http.MethodHead, http.MethodGet, 1)
	if r.method != "" && method != r.method {
		e.Header().Set("Allow", r.method)
		return refuse(http.StatusMethodNotAllowed, "use %s for this route", r.method)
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
		// A web page can point its own name at loopback, and so read it through a browser.
		if host := (&url.URL{Host: e.request.Host}).Hostname(); !isLoopback(host) {
			return refuse(http.StatusForbidden, "without a token this server answers only to localhost or a loopback address, not %q", host)
		}
		return nil
	}
	scheme, token, _ := strings.Cut(e.request.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.options.Token))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		e.Header().Set("WWW-Authenticate", "Bearer")
		return refuse(http.StatusUnauthorized, "send the server's token in the header Authorization: Bearer TOKEN")
	}
	return nil
}

// limited makes a route share the limit on concurrent work.
func (s *Server) limited(answer func(context.Context, *exchange) error) func(context.Context, *exchange) error {
	return func(ctx context.Context, e *exchange) error {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
			return answer(ctx, e)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(queueTime):
			e.Header().Set("Retry-After", "1")
			return refuse(http.StatusTooManyRequests, "the server is at its limit of %d requests at once (--max-concurrent): try again", cap(s.slots))
		}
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
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes (--max-body)", limit.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return refuse(http.StatusRequestTimeout, "the body did not arrive in time")
	}
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(misfit.Field, "the body"), misfit.Value)
	} else if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return fault.Usage(`the body must be a JSON object such as {"where": "id = 7"}: %s`, strings.TrimPrefix(err.Error(), "json: "))
}
