package exec

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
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
	Where syntax.Expr
	// FindMissing are the lists whose absent values [Plan.Missing] reports. They
	// do not restrict the rows.
	FindMissing []List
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
	finder    missingFinder
	budget    budget.Budget
	batchRows int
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
	binder := filter.Binder{Schema: from.Schema(), Resolve: func(name string) (int, error) {
		col, _, err := from.Resolve(name)
		return col, err
	}}
	for _, list := range q.FindMissing {
		bound, err := newChecklist(binder, list)
		if err != nil {
			return err
		}
		p.finder.lists = append(p.finder.lists, bound)
	}
	test, err := binder.Bind(q.Where)
	if p.root = (Filter{from.Operator, test}); len(p.finder.lists) > 0 {
		p.finder.Operator, p.root = p.root, &p.finder
	}
	return err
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
	b := p.budget.WithDefaults()
	// Half of the budget is left for garbage between collections.
	return p.root.Run(ctx, Request{Filter: filter.All, Columns: columns, Memory: max(1, b.Memory/2), Threads: b.Threads, BatchRows: p.batchRows}, emit)
}

// Missing returns the values of [Query.FindMissing] that no matching row has. It is
// nil unless the last run saw every matching row.
func (p *Plan) Missing() []string { return p.finder.missing }
