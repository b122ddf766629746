package filter

import (
	"fmt"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// maxTreeDepth allows for the OR, AND and NOT that one pair of parentheses holds.
const maxTreeDepth = 3 * (syntax.MaxDepth + 2)

// Binder gives conditions their meaning over a schema.
type Binder struct {
	Schema *column.Schema
	// Resolve, if set, finds a column in place of the schema's own names.
	Resolve func(name string) (int, error)
}

// Bind returns the filter for a condition; pass a predicate.Expr e as
// syntax.Expr(e). An error is of class fault.ErrUsage.
func (b Binder) Bind(e syntax.Expr) (*Node, error) { return b.bind(e.Root(), false, 0) }

// bind returns the rows for which n is true or, if negated, false.
func (b Binder) bind(n *syntax.Node, negated bool, depth int) (*Node, error) {
	if depth > maxTreeDepth {
		return nil, fault.Usage("the condition nests more than %d deep", syntax.MaxDepth)
	}
	switch n.Op {
	case syntax.Unknown:
		return None, nil
	case syntax.Not:
		return b.bind(n.Children[0], !negated, depth+1)
	case syntax.And, syntax.Or:
		children := make([]*Node, len(n.Children))
		for i, child := range n.Children {
			var err error
			if children[i], err = b.bind(child, negated, depth+1); err != nil {
				return nil, err
			}
		}
		if (n.Op == syntax.And) != negated {
			return AllOf(children...), nil
		}
		return AnyOf(children...), nil
	}
	col, err := b.resolve(n.Column)
	if err != nil {
		return nil, err
	}
	test, err := b.bindTest(n, col, negated)
	if err != nil {
		return nil, fault.Usage("column %q is %s: %w", n.Column, b.Schema.Fields[col].Type, err)
	}
	return test, nil
}

func (b Binder) resolve(name string) (int, error) {
	if b.Resolve != nil {
		return b.Resolve(name)
	}
	return fault.Column(b.Schema, name)
}

func (b Binder) bindTest(n *syntax.Node, col int, negated bool) (*Node, error) {
	t := b.Schema.Fields[col].Type
	switch {
	case n.Op == syntax.IsNull && negated:
		return Within(col, t, []Range{domain(t)}, false), nil
	case n.Op == syntax.IsNull:
		return Within(col, t, nil, true), nil
	case t.Nested():
		return nil, fmt.Errorf("only IS NULL and IS NOT NULL can test it")
	case n.Op == syntax.Like:
		return bindLike(n.Values, col, t, negated)
	case n.Op != syntax.In && n.Values[0].Kind == syntax.Name:
		return b.bindComparison(n, col, negated)
	case testsDigits(n, t):
		return bindDigits(n, col, t, negated)
	}
	first, err := rangesOf(n, t, negated, firstPass)
	if err != nil {
		return nil, err
	}
	if !clock.Of(t).Changes() || len(n.Values) == 0 {
		return Within(col, t, first, negated && len(n.Values) == 0), nil
	}
	second, err := rangesOf(n, t, negated, secondPass)
	return withinPasses(col, t, first, second), err
}

// rangesOf returns the values that pass a test against literals. Times are taken to be in the given pass.
func rangesOf(n *syntax.Node, t *column.Type, negated bool, in pass) ([]Range, error) {
	ranges, unknown := make([]Range, 0, len(n.Values)), false
	for _, literal := range n.Values {
		if literal.Kind == syntax.Null {
			unknown = true
			continue
		}
		if literal.Kind == syntax.ListedText && t.Layout() != column.LayoutBytes {
			continue
		}
		var err error
		if ranges, err = appendRanges(ranges, n.Op, t, literal, in); err != nil && literal.Kind != syntax.Listed {
			return nil, err
		}
	}
	switch {
	case negated && unknown:
		return nil, nil
	case negated:
		return complement(t, normalize(t, ranges)), nil
	}
	return ranges, nil
}

// appendRanges adds the values for which a comparison with a literal holds.
func appendRanges(ranges []Range, op syntax.Op, t *column.Type, literal syntax.Literal, in pass) ([]Range, error) {
	equality := op == syntax.Equal || op == syntax.In
	if !equality && literal.Kind == syntax.Number && t.Layout() == column.LayoutBytes {
		return ranges, fmt.Errorf("text is ordered by its bytes, so '10' comes before '9'; write '%.40s' in quotes if that is meant", literal.Text)
	}
	equal, err := equalTo(t, literal, in)
	if err != nil {
		return ranges, err
	}
	switch op {
	case syntax.Less:
		return append(ranges, Range{bottom, equal.Lo}), nil
	case syntax.LessOrEqual:
		return append(ranges, Range{bottom, equal.Hi}), nil
	case syntax.Greater:
		return append(ranges, Range{equal.Hi, top}), nil
	case syntax.GreaterOrEqual:
		return append(ranges, Range{equal.Lo, top}), nil
	}
	if t.Kind == column.Char {
		// Writers store a char either bare or fully padded.
		padded := equal.Hi.Bytes[:len(equal.Hi.Bytes)-1]
		return append(ranges, Point(t, equal.Lo), Point(t, Bytes(padded))), nil
	}
	return append(ranges, equal), nil
}

// Listed returns the values of type t that an entry in a list of values
// stands for: none if it is not of that type.
func (b Binder) Listed(t *column.Type, text string) []Range {
	ranges, _ := appendRanges(nil, syntax.In, t, syntax.Literal{Kind: syntax.Listed, Text: text}, eitherPass)
	return normalize(t, ranges)
}
