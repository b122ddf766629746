package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/stripecache"
)

func (s *Server) health(_ context.Context, e *exchange) error {
	status := "ok"
	for _, t := range s.all() {
		if t.stale.Load() {
			status = "stale"
		}
	}
	if _, err := s.userList(); err != nil || s.checkLog() != nil {
		status = "refusing"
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
	for _, t := range s.granted(e.user) {
		tables = append(tables, t.describe(t.index().View()))
	}
	return e.reply(http.StatusOK, map[string]any{"tables": tables})
}

func describeTable(ctx context.Context, e *exchange) error {
	v, err := e.table.view(ctx, e.request.URL.Query().Get("as_of"))
	if err != nil {
		return err
	}
	e.use(e.table).Snapshot = v.Snapshot.Number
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
	e.entry.Condition = request.Where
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
	use := e.use(e.table)
	use.Snapshot, use.ColumnsUnknown, use.EngineRequests = result.Snapshot, true, int64(len(result.Splits))
	for _, split := range result.Splits {
		use.EngineBytes += split.Length
	}
	return e.reply(http.StatusOK, result)
}
