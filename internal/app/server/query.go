package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const (
	// queryMemory and queryThreads keep one query from starving the others.
	queryMemory, queryThreads = 64 << 20, 2
	snapshotHeader            = "Orcsmith-Snapshot"
)

// word is a member that may be text or a bare number, whose digits it keeps.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || '0' <= data[0] && data[0] <= '9' {
		*w = word(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(w))
}

type queryRequest struct {
	Where    string        `json:"where"`
	Select   []string      `json:"select"`
	OrderBy  []string      `json:"order_by"`
	AsOf     word          `json:"as_of"`
	Limit    *int64        `json:"limit"`
	Count    bool          `json:"count"`
	Format   render.Format `json:"format"`
	TimeUnit string        `json:"time_unit"`
	listsRequest
}

type countReply struct {
	Count    int64       `json:"count"`
	Snapshot int64       `json:"snapshot"`
	Lists    []listReply `json:"lists,omitempty"`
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
	e.entry.Condition = request.Where
	stats, err := request.run(ctx, e)
	s.logQuery("query", e, stats, start, err, "table", e.table.name, "client", e.request.RemoteAddr, "where", s.hide(e, request.Where), "select", s.hide(e, fmt.Sprint(request.Select)))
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
	record = append(record, "user", e.entry.User, "rows", stats.Rows, "bytes", e.sent, "took", time.Since(start).Round(time.Microsecond))
	if err != nil {
		record = append(record, "error", s.hide(e, err.Error()))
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

func (r *queryRequest) run(ctx context.Context, e *exchange) (table.Stats, error) {
	q := table.Query{Select: r.Select, FindMissing: r.Count, Resources: table.Resources{Memory: queryMemory, Threads: queryThreads}}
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
	if err := r.addTo(&q); err != nil {
		return table.Stats{}, err
	}
	e.entry.AddLists(q)
	for _, level := range r.OrderBy {
		q.OrderBy = append(q.OrderBy, locate.ParseOrder(level))
	}
	return e.onLiveSnapshot(r.AsOf, func(asOf string) (table.Stats, error) { return r.scan(ctx, e, asOf, q, output) })
}

// onLiveSnapshot reads again from the newest snapshot, if the client chose none and the server's has lost its
// files. An erasure or a vacuum may delete them before the server has seen their commit.
func (e *exchange) onLiveSnapshot(asOf word, read func(asOf string) (table.Stats, error)) (table.Stats, error) {
	stats, err := read(string(asOf))
	if asOf == "" && e.sent == 0 && errors.Is(err, storage.ErrNotFound) {
		return read(asOfLatest)
	}
	return stats, err
}

func (r *queryRequest) scan(ctx context.Context, e *exchange, asOf string, q table.Query, output render.Options) (table.Stats, error) {
	t, err := e.table.at(ctx, asOf)
	if err != nil {
		return table.Stats{}, err
	}
	result, err := t.Scan(ctx, q)
	if err != nil {
		return table.Stats{}, err
	}
	defer e.entry.Read(result)
	snapshot := result.Stats().Tables[0].Snapshot
	e.Header().Set(snapshotHeader, strconv.FormatInt(snapshot, 10))
	if r.Count {
		err = e.sendCount(result, snapshot)
	} else if _, err = e.tellUnmatched(result); err == nil {
		err = e.sendRows(result, output)
	}
	return result.Stats(), err
}

func (e *exchange) sendCount(result *table.Result, snapshot int64) error {
	count, err := result.Count()
	if err != nil {
		return err
	}
	lists, err := e.tellUnmatched(result)
	if err != nil {
		return err
	}
	return e.reply(http.StatusOK, countReply{count, snapshot, lists})
}
