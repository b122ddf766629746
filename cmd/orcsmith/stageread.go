package main

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

// readRequest is a request of the Spark data source.
type readRequest struct {
	Table   string
	AsOf    string `json:"as_of"`
	Where   string
	Columns []string
	Splits  []stripecache.Split
}

func (a *app) openRequested(ctx context.Context, request *readRequest) (storage.Store, *table.Table, error) {
	options := table.Options{CacheDir: a.cacheDir(), Warn: a.warn}
	if err := parseAsOf(request.AsOf, &options); err != nil {
		return nil, nil, err
	}
	store, err := a.openStore(ctx, request.Table)
	if err != nil {
		return nil, nil, err
	}
	t, err := table.Open(ctx, store, options)
	return store, t, err
}

// typeTree spells out a type, so that Python need not parse one.
type typeTree struct {
	Name      string     `json:"name"`
	Kind      string     `json:"kind"`
	Precision int        `json:"precision,omitempty"`
	Scale     int        `json:"scale,omitempty"`
	Fields    []typeTree `json:"fields,omitempty"`
	// Derived marks a partition that is computed from a time.
	Derived bool `json:"derived,omitempty"`
}

func typeTrees(fields []column.Field) []typeTree {
	trees := make([]typeTree, len(fields))
	for i, f := range fields {
		trees[i] = typeTree{Name: f.Name, Kind: f.Type.Kind.String(), Precision: f.Type.Precision, Scale: f.Type.Scale, Fields: typeTrees(f.Type.Fields)}
	}
	return trees
}

func (a *app) describeTable(ctx context.Context, request *readRequest) error {
	store, t, err := a.openRequested(ctx, request)
	if err != nil {
		return err
	}
	defer t.Close()
	s, err := snapshot.Latest(ctx, store)
	if err == nil {
		s, err = snapshot.At(ctx, store, s, t.Snapshot())
	}
	if err != nil {
		return err
	}
	columns := typeTrees(s.Definition.QuerySchema().Fields)
	for i := len(s.Definition.Columns); i < len(columns); i++ {
		columns[i].Derived = true
	}
	return a.sendLine(map[string]any{"table": store.Location(), "snapshot": s.Number, "columns": columns})
}

func (a *app) openFiltered(ctx context.Context, request *readRequest) (t *table.Table, where predicate.Expr, err error) {
	if where, err = predicate.Parse(request.Where); err == nil {
		_, t, err = a.openRequested(ctx, request)
	}
	return t, where, err
}

func (a *app) listSplits(ctx context.Context, request *readRequest) error {
	t, where, err := a.openFiltered(ctx, request)
	if err != nil {
		return err
	}
	defer t.Close()
	pruned, err := t.Prune(ctx, where)
	if err != nil {
		return err
	}
	return a.sendLine(pruned)
}

func (a *app) scanSplits(ctx context.Context, request *readRequest) error {
	t, where, err := a.openFiltered(ctx, request)
	if err != nil {
		return err
	}
	defer t.Close()
	result, err := t.Scan(ctx, table.Query{Where: where, Select: request.Columns, Splits: request.Splits, Resources: table.Resources{Threads: 1}})
	if err != nil {
		return err
	}
	return render.All(a.stdout, result.Schema(), render.Options{Format: render.Arrow, TimeUnit: "us"}, result.Batches())
}
