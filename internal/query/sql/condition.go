package sql

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// condition binds a term that is true or false. It becomes a condition as query takes it, whose
// columns are the term's operands, and so it means the same and prunes as well.
func (s scope) condition(t *syntax.Term) (*calc.Expr, error) {
	c := &tester{scope: s}
	n, err := c.node(t)
	if err != nil {
		return nil, err
	}
	truth, err := calc.Condition(n, c.operands)
	return truth, s.within(t, err)
}

type tester struct {
	scope
	operands []*calc.Expr
}

// operand is a term, and its value.
type operand struct {
	term  *syntax.Term
	value *calc.Expr
}

// literal returns a constant as a condition spells it. No literal stands for infinity or NaN.
func (o operand) literal() (_ syntax.Literal, ok bool) {
	switch v := o.value.Value(); {
	case o.term.Kind == syntax.LiteralTerm:
		return o.term.Literal, true
	case v == nil, len(v.Floats) > 0 && (math.IsInf(v.Floats[0], 0) || math.IsNaN(v.Floats[0])):
		return syntax.Literal{}, false
	}
	return o.value.Literal(), true
}

func (c *tester) nameOf(value *calc.Expr) string {
	return strconv.Itoa(calc.Include(&c.operands, value))
}

func (c *tester) node(t *syntax.Term) (*syntax.Node, error) {
	if t.Kind != syntax.TestTerm || c.asKey(t) != nil {
		return c.truthOf(t)
	}
	if t.Op != syntax.And && t.Op != syntax.Or && t.Op != syntax.Not {
		return c.test(t)
	}
	children := make([]*syntax.Node, len(t.Args))
	for i, arg := range t.Args {
		var err error
		if children[i], err = c.node(arg); err != nil {
			return nil, err
		}
	}
	if t.Op == syntax.Not {
		return syntax.Negate(children[0]), nil
	}
	return syntax.Combine(t.Op, children...), nil
}

func (c *tester) truthOf(t *syntax.Term) (*syntax.Node, error) {
	value, err := c.value(t)
	switch {
	case err != nil:
		return nil, err
	case value.IsBareNull():
		return &syntax.Node{Op: syntax.Unknown}, nil
	case value.Type.Kind != column.Boolean:
		return nil, c.within(t, fmt.Errorf("a condition is needed here, and this is %s: compare it with something", value.Type))
	}
	return &syntax.Node{Op: syntax.Equal, Column: c.nameOf(value), Values: []syntax.Literal{{Kind: syntax.Boolean, Text: "true"}}}, nil
}

func (c *tester) test(t *syntax.Term) (*syntax.Node, error) {
	subject, err := c.value(t.Args[0])
	if err != nil {
		return nil, err
	}
	first := operand{t.Args[0], subject}
	if t.Op != syntax.IsNull && subject.IsBareNull() {
		return &syntax.Node{Op: syntax.Unknown}, nil
	}
	var literals []syntax.Literal
	var comparisons []*syntax.Node
	for _, arg := range t.Args[1:] {
		other := operand{term: arg}
		if arg.Kind == syntax.LiteralTerm && (t.Op == syntax.In || t.Op == syntax.Like) {
			literals = append(literals, arg.Literal)
			continue
		}
		if other.value, err = c.value(arg); err != nil {
			return nil, err
		}
		switch literal, isConstant := other.literal(); {
		case t.Op != syntax.In && t.Op != syntax.Like:
			return c.compare(t.Op, first, other)
		case isConstant:
			literals = append(literals, literal)
		case t.Op == syntax.Like:
			return nil, c.within(arg, errors.New("LIKE takes a pattern in single quotes"))
		default:
			equal, err := c.compare(syntax.Equal, first, other)
			if err != nil {
				return nil, err
			}
			comparisons = append(comparisons, equal)
		}
	}
	if len(comparisons) > 0 && len(literals) == 0 {
		return syntax.Combine(syntax.Or, comparisons...), nil
	}
	listed, err := c.leaf(t.Op, first, literals)
	if err != nil {
		return nil, err
	}
	return syntax.Combine(syntax.Or, append(comparisons, listed)...), nil
}

func (c *tester) compare(op syntax.Op, a, b operand) (*syntax.Node, error) {
	if _, isConstant := a.literal(); isConstant && (b.value.Value() == nil || a.term.Literal.Kind == syntax.Text && !b.value.IsBareNull()) {
		op, a, b = op.Mirror(), b, a
	}
	if literal, isConstant := b.literal(); isConstant {
		return c.leaf(op, a, []syntax.Literal{literal})
	}
	x, y := calc.Comparable(a.value, b.value), calc.Comparable(b.value, a.value)
	n := &syntax.Node{Op: op, Column: c.nameOf(x), Values: []syntax.Literal{{Kind: syntax.Name, Text: c.nameOf(y)}}}
	if _, err := calc.Condition(n, c.operands); err != nil {
		return nil, c.errorAt(a.term.At, "%.60s is %s, and cannot be compared with %.60s, which is %s", a.term.Text, x.Type, b.term.Text, y.Type)
	}
	return n, nil
}

// leaf tries a test under the operand's own name first, for the sake of the error.
func (c *tester) leaf(op syntax.Op, subject operand, values []syntax.Literal) (*syntax.Node, error) {
	n := &syntax.Node{Op: op, Column: subject.term.Text, Values: values}
	trial := filter.Binder{Schema: &column.Schema{Fields: []column.Field{{Name: n.Column, Type: subject.value.Type}}}}
	if _, err := trial.Bind(syntax.Of(n)); err != nil {
		return nil, c.errorAt(subject.term.At, "%v", err)
	}
	n.Column = c.nameOf(subject.value)
	c.noteNumberTest(subject, n)
	return n, nil
}
