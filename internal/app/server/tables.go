package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

const (
	// queryMemory and queryThreads keep one query from starving the others.
	queryMemory, queryThreads = 64 << 20, 2
	snapshotHeader            = "Orcsmith-Snapshot"
)

func (s *Server) health(_ context.Context, e *exchange) error {
	status := "ok"
	for _, t := range s.all() {
		if t.stale.Load() {
			status = "stale"
		}
	}
	return e.reply(http.StatusOK, map[string]string{"status": status})
}

type description struct {
	Name       string         `json:"name"`
	Location   string         `json:"location"`
	Snapshot   int64          `json:"snapshot"`
	SnapshotID string         `json:"snapshot_id"`
	Stale      bool           `json:"stale"`
	Columns    []column.Field `json:"columns"`
	Derived    []column.Field `json:"derived"`
	Key        string         `json:"key"`
	Partitions []string       `json:"partitions"`
	Timezone   string         `json:"timezone"`
	Rows       int64          `json:"rows"`
	Bytes      int64          `json:"bytes"`
}

func (t *served) describe(v *prune.View) description {
	definition := v.Snapshot.Definition
	d := description{
		Name: t.name, Location: t.store.Location(), Snapshot: v.Snapshot.Number, SnapshotID: v.Snapshot.ID, Stale: t.stale.Load(),
		Columns:    append([]column.Field{}, definition.Schema().Fields...),
		Derived:    append([]column.Field{}, v.Schema.Fields[len(definition.Columns):]...),
		Partitions: []string{},
		Key:        definition.Key, Timezone: cmp.Or(definition.Timezone, "UTC"), Rows: v.Totals.Rows, Bytes: v.Totals.Bytes,
	}
	for _, p := range definition.Partitions {
		d.Partitions = append(d.Partitions, p.Name)
	}
	return d
}

func (s *Server) listTables(ctx context.Context, e *exchange) error {
	if err := s.discover(ctx); err != nil {
		return err
	}
	tables := []description{}
	for _, t := range s.all() {
		tables = append(tables, t.describe(t.index().View()))
	}
	return e.reply(http.StatusOK, map[string]any{"tables": tables})
}

func describeTable(ctx context.Context, e *exchange) error {
	v, err := e.table.view(ctx, e.request.URL.Query().Get("as_of"))
	if err != nil {
		return err
	}
	return e.reply(http.StatusOK, e.table.describe(v))
}

type pruneRequest struct {
	Where string `json:"where"`
	// WithDeleted promises that the client leaves out each split's deleted rows.
	WithDeleted bool `json:"with_deleted"`
}

func pruneTable(ctx context.Context, e *exchange) error {
	var request pruneRequest
	if err := e.decode(&request); err != nil {
		return err
	}
	where, err := predicate.Parse(request.Where)
	if err != nil {
		return err
	}
	find := e.table.Cache().Prune
	if request.WithDeleted {
		find = e.table.Cache().PruneWithDeleted
	}
	result, err := find(ctx, where)
	if errors.Is(err, stripecache.ErrDeletedRows) {
		return fmt.Errorf(`%w: send "with_deleted": true and leave out each split's deleted_rows, or compact the table`, stripecache.ErrDeletedRows)
	}
	if err != nil {
		return err
	}
	return e.reply(http.StatusOK, result)
}

type queryRequest struct {
	Where    string        `json:"where"`
	Select   []string      `json:"select"`
	Limit    *int64        `json:"limit"`
	Count    bool          `json:"count"`
	Format   render.Format `json:"format"`
	TimeUnit string        `json:"time_unit"`
}

var contentTypes = map[render.Format]string{
	render.JSON: "application/x-ndjson", render.CSV: "text/csv; charset=utf-8", render.Arrow: "application/vnd.apache.arrow.stream",
}

// query logs every request that it can read, whatever comes of it.
func (s *Server) query(ctx context.Context, e *exchange) error {
	var request queryRequest
	if err := s.decodeQuery(e, &request); err != nil {
		return err
	}
	start := time.Now()
	stats, err := request.run(ctx, e)
	s.logQuery("query", e, stats, start, err, "table", e.table.name, "client", e.request.RemoteAddr, "where", request.Where, "select", request.Select)
	return err
}

// decodeQuery is decode for a route that returns rows.
func (s *Server) decodeQuery(e *exchange, into any) error {
	if !s.options.AllowQuery {
		return httpd.Refuse(http.StatusForbidden, "queries are off: start the server with --allow-query")
	}
	return e.decode(into)
}

func (s *Server) logQuery(route string, e *exchange, stats table.Stats, start time.Time, err error, record ...any) {
	record = append(record, "rows", stats.Rows, "bytes", e.sent, "took", time.Since(start).Round(time.Microsecond))
	if err != nil {
		record = append(record, "error", err)
	}
	s.options.Log.Info(route, record...)
}

func outputOf(format render.Format, timeUnit string) (render.Options, error) {
	output := render.Options{Format: cmp.Or(format, render.JSON), TimeUnit: timeUnit}
	if contentTypes[output.Format] == "" {
		return output, fault.Usage("unknown format %q: use json, csv or arrow", format)
	}
	return output, nil
}

func (e *exchange) sendRows(result *table.Result, output render.Options) error {
	e.Header().Set("Content-Type", contentTypes[output.Format])
	return render.All(e, result.Schema(), output, result.Batches())
}

func (r *queryRequest) run(ctx context.Context, e *exchange) (_ table.Stats, err error) {
	q := table.Query{Select: r.Select, Resources: table.Resources{Memory: queryMemory, Threads: queryThreads}}
	if r.Limit != nil {
		if q.Limit = *r.Limit; q.Limit < 1 {
			return table.Stats{}, fault.Usage("limit must be at least 1: leave it out for all rows")
		}
	}
	output, err := outputOf(r.Format, r.TimeUnit)
	if err != nil {
		return table.Stats{}, err
	}
	if q.Where, err = predicate.Parse(r.Where); err != nil {
		return table.Stats{}, err
	}
	result, err := e.table.Scan(ctx, q)
	if err != nil {
		return table.Stats{}, err
	}
	snapshot := result.Stats().Tables[0].Snapshot
	e.Header().Set(snapshotHeader, strconv.FormatInt(snapshot, 10))
	if r.Count {
		var count int64
		if count, err = result.Count(); err == nil {
			err = e.reply(http.StatusOK, map[string]int64{"snapshot": snapshot, "count": count})
		}
	} else {
		err = e.sendRows(result, output)
	}
	return result.Stats(), err
}
