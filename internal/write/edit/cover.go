package edit

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/storage"
)

// Covered returns, by [layout.Values.Key], the partitions that the indexed rows
// would fall in under another partitioning. They are none if it cannot apply.
func Covered(ctx context.Context, store storage.Store, def *layout.Definition, index segment.State, other []layout.Partition, options Options) (map[string]bool, error) {
	schema, columns := def.Schema(), make([]int, len(other))
	for i, p := range other {
		if columns[i] = schema.Index(p.Column); columns[i] < 0 {
			return nil, nil
		}
		if t := schema.Fields[columns[i]].Type; t.Nested() || p.Derived() && !layout.IsTime(t) {
			return nil, nil
		}
	}
	e, err := newEditor(ctx, store, def, index, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	covered, values := make(map[string]bool), make(layout.Values, len(other))
	err = e.read(ctx, e.view.Files(), columns, func(b *column.Batch, _ int64) error {
		for row := range b.Len {
			changed := false
			for i, p := range other {
				if row == 0 || !samePartition(p, b.Columns[i], row-1, row) {
					values[i], changed = p.Value(b.Columns[i], row), true
				}
			}
			if changed {
				covered[values.Key()] = true
			}
		}
		return nil
	})
	return covered, err
}

func samePartition(p layout.Partition, v *column.Vector, i, j int) bool {
	if p.Derived() && !v.IsNull(i) && !v.IsNull(j) {
		return p.Unit.Start(v, i) == p.Unit.Start(v, j)
	}
	return sortkey.Compare(v, i, v, j) == 0
}
