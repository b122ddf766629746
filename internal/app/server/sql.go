package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/table"
)

type sqlRequest struct {
	SQL      string        `json:"sql"`
	AsOf     word          `json:"as_of"`
	Explain  bool          `json:"explain"`
	Format   render.Format `json:"format"`
	TimeUnit string        `json:"time_unit"`
}

// sql logs every request that it can read, whatever comes of it.
func (s *Server) sql(ctx context.Context, e *exchange) error {
	var request sqlRequest
	if err := s.decodeQuery(e, &request); err != nil {
		return err
	}
	start := time.Now()
	e.entry.Condition = request.SQL
	stats, err := e.onLiveSnapshot(request.AsOf, func(asOf string) (table.Stats, error) { return s.runSQL(ctx, e, &request, asOf) })
	s.logQuery("sql", e, stats, start, err, "client", e.request.RemoteAddr, "sql", s.hide(e, request.SQL))
	return err
}

func (s *Server) runSQL(ctx context.Context, e *exchange, r *sqlRequest, asOf string) (table.Stats, error) {
	output, err := outputOf(r.Format, r.TimeUnit)
	if err != nil {
		return table.Stats{}, err
	}
	// A name is only ever that of a served table, and never a location.
	chosen := map[*served]*table.Table{}
	find := func(ctx context.Context, name string) (*table.Table, error) {
		t, err := s.find(ctx, e, name)
		if err == nil && chosen[t] == nil { // Two spellings of a name are one snapshot.
			chosen[t], err = t.at(ctx, asOf)
		}
		return chosen[t], err
	}
	result, err := table.SQL(ctx, r.SQL, table.SQLOptions{Table: find, Resources: table.Resources{Memory: queryMemory, Threads: queryThreads}})
	if err != nil {
		return table.Stats{}, err
	}
	defer e.entry.Read(result)
	if r.Explain {
		plan, err := result.Explain()
		if err == nil {
			err = e.reply(http.StatusOK, map[string]string{"plan": plan})
		}
		return table.Stats{}, err
	}
	if err = e.sendRows(result, output); errors.Is(err, calc.ErrOverflow) {
		err = httpd.Refuse(http.StatusBadRequest, "%v", err) // The statement is at fault, and not the table.
	}
	return result.Stats(), err
}
