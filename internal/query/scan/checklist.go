package scan

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/predicate"
)

// Checklist finds out which values of a list occur in some rows.
type Checklist struct {
	binder  filter.Binder
	values  []string
	columns []checkedColumn
}

type checkedColumn struct {
	*filter.Leaf
	position int    // in the batches
	found    []bool // for each of the leaf's ranges
}

// NewChecklist binds a list.
func NewChecklist(binder filter.Binder, list predicate.List) (*Checklist, error) {
	bound, err := binder.Bind(syntax.Expr(list.Expr()))
	if err != nil {
		return nil, err
	}
	c := &Checklist{binder: binder, values: list.Values}
	for _, leaf := range bound.Leaves() {
		c.columns = append(c.columns, checkedColumn{Leaf: leaf})
	}
	return c, nil
}

// Start clears the list, and adds the columns that it needs to those of the batches.
func (c *Checklist) Start(columns *[]int) {
	for i := range c.columns {
		checked := &c.columns[i]
		checked.position, checked.found = Include(columns, checked.Column), make([]bool, len(checked.Ranges))
	}
}

// Tick marks the values that a batch holds.
func (c *Checklist) Tick(b *column.Batch) {
	for _, checked := range c.columns {
		for row := range b.Len {
			if from, to := checked.Span(filter.Exactly(b.Columns[checked.position], row)); from < to {
				checked.found[from] = true
			}
		}
	}
}

// Missing returns the values that were not ticked, each once, in the list's order.
func (c *Checklist) Missing() []string {
	var missing []string
	reported := map[string]bool{}
	for _, value := range c.values {
		if !reported[value] && !slices.ContainsFunc(c.columns, func(checked checkedColumn) bool { return c.found(checked, value) }) {
			missing, reported[value] = append(missing, value), true
		}
	}
	return missing
}

func (c *Checklist) found(checked checkedColumn, value string) bool {
	return slices.ContainsFunc(c.binder.Listed(checked.Type, value), func(r filter.Range) bool {
		from, to := checked.Span(filter.Bounds{Min: r.Lo, Max: r.Lo, HasMin: true, HasMax: true})
		return from < to && checked.found[from]
	})
}
