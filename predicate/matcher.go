package predicate

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// Matcher evaluates a condition on the rows of one schema. It is not safe for
// concurrent use.
type Matcher struct {
	filter    *filter.Node
	evaluator filter.Evaluator
}

// Bind checks the condition's names and values against a schema. Timestamp
// columns are taken to be in UTC.
func (e Expr) Bind(schema *column.Schema) (*Matcher, error) {
	bound, err := filter.Binder{Schema: schema}.Bind(syntax.Expr(e))
	if err != nil {
		return nil, err
	}
	return &Matcher{filter: bound}, nil
}

// Select returns the numbers of the rows that match, in order. The result is
// valid until the next call.
func (m *Matcher) Select(batch *column.Batch) []int32 {
	return m.evaluator.Select(m.filter, batch.Columns, batch.Len)
}

// MayMatch reports whether any row within some bounds can match. Row 0 of
// bounds holds each column's minimum and row 1 its maximum; a null stands for
// a bound that is not known. Any column is taken to hold nulls too.
func (m *Matcher) MayMatch(bounds *column.Batch) bool {
	return m.filter.Predict(func(l *filter.Leaf) filter.Verdict {
		v := bounds.Columns[l.Column]
		if v.Len != 2 {
			return filter.Maybe
		}
		low, high := filter.Exactly(v, 0), filter.Exactly(v, 1)
		return l.Predict(filter.Bounds{Min: low.Min, HasMin: low.HasMin, Max: high.Max, HasMax: high.HasMax})
	}) != filter.Never
}
