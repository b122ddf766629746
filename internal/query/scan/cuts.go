package scan

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
)

// Cuts returns ascending values of the key that divide the rows which may pass a filter into ranges of about so many.
func (t *Table) Cuts(ctx context.Context, f *filter.Node, col int, rows int64) ([]filter.Value, error) {
	spans, err := t.Spans(ctx, f, col)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(spans, func(a, b Span) int { return a.Min.Compare(b.Min) })
	var cuts []filter.Value
	var gathered int64
	for i, span := range spans {
		if i > 0 && gathered+span.Rows > rows && span.Min.Compare(spans[i-1].Min) > 0 {
			cuts, gathered = append(cuts, span.Min), 0
		}
		gathered += span.Rows
	}
	return cuts, nil
}

// KeyRange returns range i between cuts of one type, for keys of another.
func KeyRange(cuts []filter.Value, i int, from, to *column.Type) filter.Range {
	r := filter.Everything()
	if i > 0 {
		r.Lo = filter.Convert(cuts[i-1], from, to).Lo
	}
	if i < len(cuts) {
		r.Hi = filter.Convert(cuts[i], from, to).Lo
	}
	return r
}
