package guard

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// Tested returns the names of the columns that the holds depend on. For a derived partition that is its time.
func (h *Holds) Tested(def *layout.Definition) (names []string) {
	for _, hold := range h.holds {
		for _, name := range hold.Columns {
			if at := def.PartitionIndex(name); at >= 0 {
				name = def.Partitions[at].Column
			}
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Among returns, in order, the held rows of a batch that is on its way into a table. It needs only the tested columns.
func (h *Holds) Among(ctx context.Context, table *layout.Definition, b *column.Batch) (rows []int32, kept Kept, _ error) {
	def, columns := layout.Definition{Timezone: table.Timezone}, slices.Clone(b.Columns)
	def.SetSchema(b.Schema)
	for _, p := range table.Partitions {
		at := b.Schema.Index(p.Column)
		if !p.Derived() || at < 0 || !layout.IsTime(b.Columns[at].Type) {
			continue
		}
		derived := column.NewVector(table.PartitionType(p))
		for row := range b.Len {
			if value := p.Value(b.Columns[at], row); value == nil {
				derived.AppendNulls(1)
			} else if err := layout.AppendValue(derived, *value); err != nil {
				return nil, kept, err
			}
		}
		def.Partitions, columns = append(def.Partitions, p), append(columns, derived)
	}
	filters, err := h.Bind(ctx, def.QuerySchema())
	var evaluator filter.Evaluator
	for hold, f := range filters {
		passing := evaluator.Select(f, columns, b.Len)
		kept.Count(hold, int64(len(passing)))
		rows = append(rows, passing...)
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)
	kept.Rows = int64(len(rows))
	return rows, kept, err
}
