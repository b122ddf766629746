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
	return e.reply(http.StatusOK, reply)
}
