package sparkrpc

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/predicate"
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
	// KnowsDeleted is set by a package that gives Spark's own reader no file with deleted rows.
	KnowsDeleted bool `json:"knows_deleted"`

	condition predicate.Expr
}

// answer reads a request, and calls reply with it and its open table.
func (s Session) answer(ctx context.Context, reply func(*readRequest, *locate.Table) error) (err error) {
	var request readRequest
	if err := s.receive(ctx, &request); err != nil {
		return err
	}
	if request.condition, err = predicate.Parse(request.Where); err != nil {
		return err
	}
	t, err := s.opener.Table(ctx, request.Table, request.AsOf)
	if err != nil {
		return err
	}
	defer t.Close()
	return reply(&request, t)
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

// Describe sends a table's snapshot and columns.
func (s Session) Describe(ctx context.Context) error {
	return s.answer(ctx, func(_ *readRequest, t *locate.Table) error {
		opened, err := snapshot.Latest(ctx, t.Counter)
		if err == nil {
			opened, err = snapshot.At(ctx, t.Counter, opened, t.Snapshot())
		}
		if err != nil {
			return err
		}
		columns := typeTrees(opened.Definition.QuerySchema().Fields)
		for i := len(opened.Definition.Columns); i < len(columns); i++ {
			columns[i].Derived = true
		}
		return s.send(map[string]any{"table": t.Counter.Location(), "snapshot": opened.Number, "columns": columns})
	})
}

// ListSplits sends the stripes that may match a condition, and the paths of the files that have deleted rows.
func (s Session) ListSplits(ctx context.Context) error {
	return s.answer(ctx, func(request *readRequest, t *locate.Table) error {
		pruned, err := t.Cache().PruneWithDeleted(ctx, request.condition)
		if err != nil {
			return err
		}
		for i := range pruned.Splits {
			pruned.Splits[i].DeletedRows = nil // Scan leaves them out
		}
		reply := struct {
			*stripecache.Result
			WithDeleted []string `json:"with_deleted,omitempty"`
		}{Result: pruned}
		for _, file := range (*prune.Handle)(t.Cache()).View().Files() {
			if file.Deleted.Rows > 0 {
				reply.WithDeleted = append(reply.WithDeleted, file.Path)
			}
		}
		if reply.WithDeleted != nil && !request.KnowsDeleted {
			return fault.Usage("%s has deleted rows, which this orcsmith_spark package would show: install the one from the binary's release", pruned.Table)
		}
		return s.send(reply)
	})
}

// Scan writes the matching rows of some stripes as an Arrow stream.
func (s Session) Scan(ctx context.Context) error {
	return s.answer(ctx, func(request *readRequest, t *locate.Table) error {
		query := table.Query{Where: request.condition, Select: request.Columns, Splits: request.Splits, Resources: table.Resources{Threads: 1}}
		result, err := t.Scan(ctx, query)
		if err != nil {
			return err
		}
		return render.All(s.out, result.Schema(), render.Options{Format: render.Arrow, TimeUnit: "us"}, result.Batches())
	})
}
