package exec

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/listed"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// Relation is an operator, with the way in which a query names its columns.
type Relation struct {
	Operator
	// Defaults are the columns that "*" stands for.
	Defaults []int
	// Resolve finds a column, and gives its heading in a result.
	Resolve func(name string) (col int, heading string, err error)
}

// Named returns the relation whose columns go by their names in op's schema. The
// first so many are its default columns.
func Named(op Operator, defaults int) Relation {
	schema := op.Schema()
	return Relation{op, FirstPositions(defaults), func(name string) (int, string, error) {
		col, err := fault.Column(schema, name)
		if err != nil {
			return 0, "", err
		}
		return col, schema.Fields[col].Name, nil
	}}
}

// Query is a query whose columns are still names. table.Query documents the fields.
type Query struct {
	Where       syntax.Expr
	In, NotIn   []listed.List
	FindMissing bool
	Select      []string
	OrderBy     []NamedOrder
	Limit       int64
	UTC         bool
	Budget      budget.Budget
	// BatchRows is passed on in the [Request].
	BatchRows int
}

// NamedOrder is an [Order] whose column is still a name.
type NamedOrder struct {
	Column     string
	Descending bool
}

// Plan is a checked query, as a tree of operators. It is not safe for concurrent use.
type Plan struct {
	root      Operator
	output    output
	budget    budget.Budget
	batchRows int

	binder filter.Binder
	// passing are the rows that pass Where, candidates those that also pass In, and matching those that pass NotIn too.
	passing, candidates, matching Operator
	finder                        missingFinder
	notIn                         []listed.List
}

// NewPlan checks a query against a relation.
func NewPlan(from Relation, q Query) (*Plan, error) {
	if q.Limit < 0 || q.Budget.Memory < 0 || q.Budget.Threads < 0 {
		return nil, fault.Usage("a query's limit, memory and threads cannot be negative")
	}
	p := &Plan{budget: q.Budget, batchRows: q.BatchRows}
	if err := p.addFilter(from, q); err != nil {
		return nil, err
	}
	columns, headings, err := from.selected(q.Select)
	if err != nil {
		return nil, err
	}
	order, err := from.order(q.OrderBy)
	if err != nil {
		return nil, err
	}
	if len(order) > 0 {
		p.root = Sort{p.root, order, q.Budget.SpillDir}
	}
	if q.Limit > 0 {
		p.root = Limit{p.root, q.Limit}
	}
	p.root = NewProject(p.root, columns, headings)
	p.output = newOutput(p.root.Schema(), q.UTC)
	return p, nil
}

func (p *Plan) addFilter(from Relation, q Query) error {
	p.notIn, p.binder = q.NotIn, filter.Binder{Schema: from.Schema(), Resolve: func(name string) (int, error) {
		col, _, err := from.Resolve(name)
		return col, err
	}}
	test, err := p.binder.Bind(q.Where)
	if err != nil {
		return err
	}
	p.passing = Filter{from.Operator, test}
	for _, list := range q.In {
		bound, err := newChecklist(p.binder, list)
		if err != nil {
			return err
		}
		test, p.finder.lists = filter.AllOf(test, bound.test), append(p.finder.lists, bound)
	}
	p.candidates = Filter{from.Operator, test}
	for _, list := range q.NotIn {
		unlisted, err := p.binder.Bind(list.NotIn())
		if err != nil {
			return err
		}
		test = filter.AllOf(test, unlisted)
	}
	p.matching = Filter{from.Operator, test}
	if p.root = p.matching; q.FindMissing && len(q.In) > 0 {
		p.finder.Operator, p.root = p.root, &p.finder
	}
	return nil
}

func (r Relation) selected(names []string) (columns []int, headings []string, err error) {
	if len(names) == 0 {
		names = []string{"*"}
	}
	schema := r.Schema()
	for _, name := range names {
		if name == "*" {
			for _, col := range r.Defaults {
				columns, headings = append(columns, col), append(headings, schema.Fields[col].Name)
			}
			continue
		}
		col, heading, err := r.Resolve(name)
		if err != nil {
			return nil, nil, err
		}
		columns, headings = append(columns, col), append(headings, heading)
	}
	return columns, headings, nil
}

func (r Relation) order(levels []NamedOrder) (order []Order, err error) {
	for _, level := range levels {
		col, _, err := r.Resolve(level.Column)
		if err != nil {
			return nil, err
		}
		if t := r.Schema().Fields[col].Type; t.Nested() {
			return nil, fault.Usage("cannot order by column %q, which is %s", level.Column, t)
		}
		order = append(order, Order{col, level.Descending})
	}
	return order, nil
}

// Schema returns the result's columns.
func (p *Plan) Schema() *column.Schema { return p.output.schema }

// Run emits the result.
func (p *Plan) Run(ctx context.Context, emit Emit) error {
	return p.run(ctx, FirstPositions(len(p.Schema().Fields)), p.output.showing(emit))
}

// Count emits batches that have only a Len. It reads no column that it need not test.
func (p *Plan) Count(ctx context.Context, emit Emit) error { return p.run(ctx, nil, emit) }

func (p *Plan) run(ctx context.Context, columns []int, emit Emit) error {
	return p.root.Run(ctx, p.request(columns), emit)
}

func (p *Plan) request(columns []int) Request {
	b := p.budget.WithDefaults()
	// Half of the budget is left for garbage between collections.
	return Request{Filter: filter.All, Columns: columns, Memory: max(1, b.Memory/2), Threads: b.Threads, BatchRows: p.batchRows}
}
