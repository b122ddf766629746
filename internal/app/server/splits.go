package server

import (
	"context"
	"net/http"
	"strconv"

	"github.com/orcsmith/orcsmith/internal/query/splits"
)

func listSplits(ctx context.Context, e *exchange) error {
	var request splits.Request
	if err := e.decode(&request); err != nil {
		return err
	}
	if e.entry.Condition = request.Where; request.Filter != nil {
		e.noteFilter(request.Filter)
	}
	asOf := ""
	if request.Snapshot != 0 {
		asOf = strconv.FormatInt(request.Snapshot, 10)
	}
	v, err := e.table.view(ctx, asOf)
	if err != nil {
		return err
	}
	reply, err := splits.Plan(ctx, e.table.store, v, request)
	if err != nil {
		return err
	}
	use := e.use(e.table)
	use.Snapshot = reply.Snapshot
	use.AddColumns(reply.Columns...)
	for _, split := range reply.Splits {
		if split.Excerpt != nil || !request.Excerpts { // Otherwise it has only constants.
			ranges, bytes := split.Ranges()
			use.EngineRequests, use.EngineBytes = use.EngineRequests+ranges, use.EngineBytes+bytes
		}
	}
	return e.reply(http.StatusOK, reply)
}
