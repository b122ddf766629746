package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/export/icebergrest"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// icebergRoot is the path of the Iceberg REST catalog. docs/iceberg.md describes it.
const icebergRoot = "/iceberg"

func (s *Server) icebergEndpoints() []route {
	const namespace, table = "/v1/namespaces/{namespace}", "/v1/namespaces/{namespace}/tables/{table}"
	return []route{
		{"iceberg_config", http.MethodGet, "/v1/config", users.Iceberg, s.configureIceberg},
		{"iceberg_namespaces", http.MethodGet, "/v1/namespaces", users.Iceberg, listNamespaces},
		{"iceberg_namespace", http.MethodGet, namespace, users.Iceberg, describeNamespace},
		{"iceberg_tables", http.MethodGet, namespace + "/tables", users.Iceberg, s.listIcebergTables},
		{"iceberg_table", http.MethodGet, table, users.Iceberg, s.limited(s.loadIcebergTable)},
		{"iceberg_plan", http.MethodPost, table + "/plan", users.Iceberg, s.limited(s.planIcebergScan)},
	}
}

// icebergRoutes take any method, so that they can say why a write is refused.
func (s *Server) icebergRoutes() (routes []route) {
	unknown := route{"iceberg_unknown", http.MethodGet, "/", users.Iceberg, func(context.Context, *exchange) error {
		return httpd.Refuse(http.StatusNotFound, "the Iceberg catalog has no such route: GET %s/v1/config lists them", icebergRoot)
	}}
	for _, r := range append(s.icebergEndpoints(), unknown) {
		routes = append(routes, route{r.name, "", icebergRoot + r.path, r.grant, func(ctx context.Context, e *exchange) error {
			if err := s.admitToIceberg(r, e); err != nil {
				return err
			}
			return r.answer(ctx, e)
		}})
	}
	return routes
}

func (s *Server) admitToIceberg(r route, e *exchange) error {
	switch method := strings.Replace(e.request.Method, http.MethodHead, http.MethodGet, 1); {
	case !s.options.Iceberg:
		return httpd.Refuse(http.StatusForbidden, "the Iceberg catalog is off: start the server with --iceberg")
	case method == r.method:
		return checkNamespace(e.request.PathValue("namespace"))
	case method == http.MethodGet:
		e.Header().Set("Allow", r.method)
		return httpd.Refuse(http.StatusMethodNotAllowed, "use %s for this route", r.method)
	default:
		return httpd.Refuse(http.StatusForbidden, "this catalog is read-only: change a table with orcsmith's commands, such as ingest, delete and alter")
	}
}

func checkNamespace(name string) error {
	if name == "" || name == icebergrest.Namespace {
		return nil
	}
	return fmt.Errorf("%w: %w", icebergrest.ErrNoNamespace, httpd.Refuse(http.StatusNotFound, "every table is in %q, and none in %.100q", icebergrest.Namespace, name))
}

// failure returns the body of an error, in the shape that the route's clients read.
func (e *exchange) failure(status int, err error) any {
	if strings.HasPrefix(e.request.URL.Path, icebergRoot+"/") {
		return icebergrest.Failure(status, err, e.request.PathValue("table") != "")
	}
	return map[string]string{"error": err.Error()}
}

func (s *Server) configureIceberg(_ context.Context, e *exchange) error {
	var endpoints []string
	for _, r := range s.icebergEndpoints()[1:] {
		path := strings.Replace(r.path, "/v1/", "/v1/{prefix}/", 1)
		if endpoints = append(endpoints, r.method+" "+path); strings.HasSuffix(path, "}") {
			endpoints = append(endpoints, http.MethodHead+" "+path)
		}
	}
	return e.reply(http.StatusOK, icebergrest.Config(endpoints))
}

func listNamespaces(_ context.Context, e *exchange) error {
	parent := e.request.URL.Query().Get("parent")
	if err := checkNamespace(parent); err != nil {
		return err
	}
	return e.reply(http.StatusOK, icebergrest.Namespaces(parent))
}

// answerExists answers a HEAD request, which asks only whether something is there.
func (e *exchange) answerExists() bool {
	if e.request.Method == http.MethodHead {
		e.WriteHeader(http.StatusNoContent)
	}
	return e.status != 0
}

func describeNamespace(_ context.Context, e *exchange) error {
	if e.answerExists() {
		return nil
	}
	return e.reply(http.StatusOK, icebergrest.NamespaceProperties())
}

func (s *Server) listIcebergTables(ctx context.Context, e *exchange) error {
	if err := s.discover(ctx); err != nil {
		return err
	}
	var names []string
	for _, t := range s.granted(e.user) {
		names = append(names, t.name)
	}
	return e.reply(http.StatusOK, icebergrest.Tables(names))
}

func (s *Server) loadIcebergTable(ctx context.Context, e *exchange) error {
	if e.answerExists() {
		return nil
	}
	t := e.table
	v, export, err := s.exported(ctx, t)
	if err != nil {
		return err
	}
	// With the manifests, a client can read any column and tell us nothing.
	use := e.use(t)
	use.Snapshot, use.ColumnsUnknown = v.Snapshot.Number, true
	reply, err := icebergrest.Load(ctx, t.store, export)
	if errors.Is(err, icebergrest.ErrLost) {
		if _, export, err = s.publish(ctx, t, v); err == nil {
			reply, err = icebergrest.Load(ctx, t.store, export)
		}
	}
	if err != nil {
		return err
	}
	return e.reply(http.StatusOK, reply)
}

func (s *Server) planIcebergScan(ctx context.Context, e *exchange) error {
	var body json.RawMessage
	if err := e.decode(&body); err != nil {
		return err
	}
	scan, err := icebergrest.ParseScan(body, e.request.UserAgent())
	if err != nil {
		return err
	}
	e.noteFilter(scan.Filter)
	var v *prune.View
	if scan.SnapshotID == nil {
		v, _, err = s.exported(ctx, e.table)
	} else {
		v, err = e.table.exportedAs(ctx, *scan.SnapshotID)
	}
	if err != nil {
		return err
	}
	plan, err := scan.Plan(ctx, e.table.store, v)
	if err != nil {
		return err
	}
	use := e.use(e.table)
	use.Snapshot = v.Snapshot.Number
	use.AddColumns(plan.Columns...)
	use.EngineRequests, use.EngineBytes = plan.Files()
	e.Header().Set("Content-Type", "application/json")
	return plan.Write(e)
}

// exported returns the table's newest snapshot and its export, which it makes if there is none.
func (s *Server) exported(ctx context.Context, t *served) (*prune.View, snapshot.Pin, error) {
	v, err := t.view(ctx, asOfLatest)
	if err != nil {
		return nil, snapshot.Pin{}, err
	}
	if export, ok := iceberg.Served(t.store, v.Snapshot); ok {
		return v, export, nil
	}
	return s.publish(ctx, t, v)
}

// publish exports a snapshot that is no older than the one seen.
func (s *Server) publish(ctx context.Context, t *served, seen *prune.View) (*prune.View, snapshot.Pin, error) {
	published, err := s.awaitExport(ctx, t)
	if err == nil && published.Number < seen.Snapshot.Number { // It was under way already.
		published, err = s.awaitExport(ctx, t)
	}
	if err != nil {
		return nil, snapshot.Pin{}, err
	}
	export, _ := iceberg.Served(t.store, published)
	v, err := t.view(ctx, strconv.FormatInt(published.Number, 10))
	return v, export, err
}

// awaitExport shares one export among requests. That outlasts them, or a table whose
// first export takes longer than the timeout would never have one.
func (s *Server) awaitExport(ctx context.Context, t *served) (*snapshot.Snapshot, error) {
	done := t.exports.DoChan("", func() (any, error) {
		return iceberg.Publish(s.life, t.store, func(message string) { t.log.Warn(message) })
	})
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("the table's Iceberg metadata is still being written, so try again: %w", ctx.Err())
	case result := <-done:
		switch {
		case errors.Is(result.Err, fault.ErrUsage): // Trino does not show its user the reason.
			t.log.Warn("cannot give the table to Iceberg clients", "error", result.Err)
			return nil, result.Err
		case result.Err != nil:
			return nil, fmt.Errorf("cannot write the Iceberg metadata of %s (--iceberg needs write access to the table's %s folder): %w", t.name, snapshot.Root, result.Err)
		}
		return result.Val.(*snapshot.Snapshot), nil
	}
}

// exportedAs returns a view with the files of the Iceberg snapshot that has an id.
func (t *served) exportedAs(ctx context.Context, id int64) (*prune.View, error) {
	// The export's own commit may have expired while the table stayed the same.
	for _, asOf := range []string{"", asOfLatest, strconv.FormatInt(id+1, 10)} {
		v, err := t.view(ctx, asOf)
		if errors.Is(err, fault.ErrUsage) || errors.Is(err, fault.ErrConflict) {
			break
		}
		if err != nil {
			return nil, err
		}
		if export, ok := iceberg.Served(t.store, v.Snapshot); ok && export.Snapshot == id && t.keepsInPlace(v, export) {
			return v, nil
		}
	}
	return nil, fault.Usage("table %s has no Iceberg snapshot %d, or it has expired: load the table again", t.name, id)
}

// keepsInPlace reports whether an export's files are still where it says. Only optimize, in an
// adopted table, moves the files of an export whose snapshot is kept.
func (t *served) keepsInPlace(v *prune.View, export snapshot.Pin) bool {
	later := t.index().View().Snapshot
	pinned := slices.ContainsFunc(later.Exports, func(pin snapshot.Pin) bool { return pin.Metadata == export.Metadata })
	return pinned || !v.Snapshot.Definition.Adopted || !slices.Contains(later.Features, snapshot.FeatureSwaps)
}
