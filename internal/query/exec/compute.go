package exec

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

// Expressions are evaluated for up to computeRows at once, and for fewer if those would take more than computeBytes.
const computeRows, computeBytes = 8192, 8 << 20

// Compute gives a column for each of some expressions.
type Compute struct {
	input  Operator
	values []*calc.Expr
	schema *column.Schema
}

// NewCompute returns the values, which are bound to the input's schema. names may be shorter than they are.
func NewCompute(input Operator, values []*calc.Expr, names []string) Compute {
	schema := &column.Schema{Fields: make([]column.Field, len(values))}
	for i, value := range values {
		schema.Fields[i].Type = value.Type
	}
	for i, name := range names {
		schema.Fields[i].Name = name
	}
	return Compute{input, values, schema}
}

// Conform returns an operator's rows under a later schema of its table. Columns go by name, and new ones are null.
// Those that both schemas have must widen to the later type.
func Conform(op Operator, later *column.Schema) Operator {
	earlier := op.Schema()
	if earlier.Equal(later) {
		return op
	}
	values := make([]*calc.Expr, len(later.Fields))
	for i, f := range later.Fields {
		if at := earlier.Index(f.Name); at >= 0 {
			values[i] = calc.Convert(calc.Column(at, earlier.Fields[at].Type), f.Type)
		} else {
			values[i] = calc.Null(f.Type)
		}
	}
	return NewCompute(op, values, later.Names())
}

// Where keeps the rows for which a [calc.Condition] is true.
func Where(input Operator, condition *calc.Expr) Operator {
	schema := input.Schema()
	values := calc.Columns(schema)
	test := condition.Passes().Renumber(func(operand int) int { return calc.Include(&values, condition.Args[operand]) })
	if len(values) == len(schema.Fields) {
		return Filter{input, test}
	}
	return NewProject(Filter{NewCompute(input, values, schema.Names()), test}, FirstPositions(len(schema.Fields)), nil)
}

// Schema implements [Operator].
func (c Compute) Schema() *column.Schema { return c.schema }

// divide returns what a filter means for the input, and what is then left to test.
func divide(f *filter.Node, values []*calc.Expr) (below, after *filter.Node) {
	var pushed, kept []*filter.Node
	isComputed := func(col int) bool {
		if col >= len(values) {
			return true
		}
		_, isColumn := values[col].AsColumn()
		return !isColumn
	}
	for _, test := range f.Conjuncts() {
		if slices.ContainsFunc(test.Columns(), isComputed) {
			kept = append(kept, test)
		}
		pushed = append(pushed, test.Rewrite(func(leaf *filter.Node) *filter.Node {
			switch columns := leaf.Columns(); {
			case !slices.ContainsFunc(columns, isComputed):
				return leaf.Renumber(func(col int) int { at, _ := values[col].AsColumn(); return at })
			case len(columns) == 1 && columns[0] < len(values):
				return values[columns[0]].Implied(leaf.Leaf)
			}
			return filter.All
		}))
	}
	return filter.AllOf(pushed...), filter.AllOf(kept...)
}

// Estimate implements [Operator].
func (c Compute) Estimate(ctx context.Context, f *filter.Node) (int64, error) {
	below, _ := divide(f, c.values)
	return c.input.Estimate(ctx, below)
}

// Run implements [Operator].
func (c Compute) Run(ctx context.Context, r Request, emit Emit) error {
	below := r
	if below.Filter, r.Filter = divide(r.Filter, c.values); r.Filter == filter.All {
		return c.compute(ctx, below, emit)
	}
	return filterAfter(c, r, emit, func(columns []int, emit Emit) error {
		below.Columns, below.Limit = columns, 0
		return c.compute(ctx, below, emit)
	})
}

// compute takes a request whose columns are its own, and whose filter is the input's.
func (c Compute) compute(ctx context.Context, r Request, emit Emit) error {
	wanted := r.Columns
	if r.Columns = nil; len(wanted) == 0 {
		return c.input.Run(ctx, r, emit)
	}
	rowBytes, computes := 0, false
	for _, col := range wanted {
		value := c.values[col]
		value.EachColumn(func(at int) { scan.Include(&r.Columns, at) })
		_, isColumn := value.AsColumn()
		rowBytes, computes = rowBytes+value.RowBytes(), computes || !isColumn
	}
	step := min(max(computeBytes/rowBytes, 1), computeRows)
	var evaluator calc.Evaluator
	inputs := make([]*column.Vector, len(c.input.Schema().Fields))
	out := &column.Batch{Schema: scan.Project(c.schema, wanted), Columns: make([]*column.Vector, len(wanted))}
	evaluate := func(b *column.Batch) (err error) {
		for i, at := range r.Columns {
			inputs[at] = b.Columns[i]
		}
		for i := 0; i < len(wanted) && err == nil; i++ {
			out.Columns[i], err = evaluator.Evaluate(c.values[wanted[i]], inputs, b.Len)
		}
		if out.Len = b.Len; err != nil {
			return err
		}
		return emit(out)
	}
	return c.input.Run(ctx, r, func(b *column.Batch) (err error) {
		// A batch without columns may stand for a whole table.
		for from := 0; from < b.Len && err == nil; from += step {
			piece := b
			if b.Len > step {
				piece = b.Slice(from, min(from+step, b.Len))
			}
			if err = ctx.Err(); err == nil && computes {
				err = coded.InPieces(piece, evaluate)
			} else if err == nil {
				err = evaluate(piece)
			}
		}
		return err
	})
}
