package calc

import (
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/reuse"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// Condition returns the truth of a condition, whose names of columns are positions among the operands.
// It is null where SQL says unknown.
func Condition(n *syntax.Node, operands []*Expr) (*Expr, error) {
	binder := filter.Binder{Schema: new(column.Schema), Resolve: strconv.Atoi}
	for _, operand := range operands {
		binder.Schema.Fields = append(binder.Schema.Fields, column.Field{Type: operand.Type})
	}
	passes, err := binder.Bind(syntax.Of(n))
	if err != nil {
		return nil, err
	}
	fails, err := binder.Bind(syntax.Of(syntax.Negate(n)))
	e := &Expr{Type: booleanType, Args: operands, op: syntax.Of(n).String(), passes: passes}
	e.evaluate = func(ev *Evaluator, e *Expr, out *column.Vector) (*column.Vector, error) {
		args, err := ev.argumentsOf(e)
		if err != nil {
			return nil, err
		}
		out.Len, out.Ints, out.Valid = ev.rows, reuse.Sized(out.Ints, ev.rows), reuse.Sized(out.Valid, (ev.rows+7)/8)
		clear(out.Ints)
		clear(out.Valid)
		for truth, test := range []*filter.Node{fails, passes} {
			for _, row := range ev.tests.Select(test, args, ev.rows) {
				out.Ints[row] = int64(truth)
				out.Valid[row>>3] |= 1 << (row & 7)
			}
		}
		return out, nil
	}
	return e, err
}

// Passes returns the filter of a [Condition]. Its columns are positions in Args.
func (e *Expr) Passes() *filter.Node { return e.passes }
