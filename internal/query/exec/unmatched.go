package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/listed"
)

// missingFinder is an operator that changes no row. It ticks the listed values
// that are in the rows which pass through it.
type missingFinder struct {
	Operator
	lists []*checklist
	// sawAll is set if the last run saw every row.
	sawAll bool
}

func (m *missingFinder) Run(ctx context.Context, r Request, emit Emit) error {
	emit = trimming(m, r, emit)
	r.Columns = slices.Clone(r.Columns)
	for _, list := range m.lists {
		list.start(&r.Columns)
	}
	var rows int64
	err := m.Operator.Run(ctx, r, func(b *column.Batch) error {
		rows += int64(b.Len)
		for _, list := range m.lists {
			list.tick(b)
		}
		return emit(b)
	})
	m.sawAll = err == nil && (r.Limit == 0 || rows < r.Limit)
	return err
}

// Missing returns the values of [Query.In] that no matching row has. It is nil unless
// [Query.FindMissing] is set and the last run saw every matching row.
func (p *Plan) Missing() []string {
	if !p.finder.sawAll {
		return nil
	}
	missing := []string{}
	for _, list := range p.finder.lists {
		for _, value := range list.unticked().Values {
			missing = append(missing, value.Text)
		}
	}
	return missing
}

// Unmatched returns, for each list of [Query.In], the values that no matching row has, whatever the limit.
// Then come those of each list of [Query.NotIn] that kept no row out. It looks only for what the last run has left open.
func (p *Plan) Unmatched(ctx context.Context) ([]listed.List, error) {
	var unmatched []listed.List
	for _, list := range p.finder.lists {
		rest, err := list.unticked(), error(nil)
		if !p.finder.sawAll {
			if rest, err = p.lookFor(ctx, rest, p.matching); err != nil {
				return nil, err
			}
		}
		unmatched = append(unmatched, rest)
	}
	for _, list := range p.notIn {
		rest, err := p.lookFor(ctx, list.Widened(), p.candidates)
		if err != nil {
			return nil, err
		}
		unmatched = append(unmatched, rest)
	}
	return unmatched, nil
}

// RuledOut is [Plan.Unmatched] by metadata alone, so it lacks the values that only the rows could rule out.
func (p *Plan) RuledOut(ctx context.Context) ([]listed.List, error) {
	var lists []listed.List
	for _, list := range p.finder.lists {
		lists = append(lists, list.List)
	}
	for _, list := range p.notIn {
		lists = append(lists, list.Widened())
	}
	for i, list := range lists {
		lists[i].Values = nil
		for _, value := range list.Values {
			test, err := p.binder.Bind(listed.List{Columns: list.Columns, Values: []listed.Value{value}}.In())
			if err != nil {
				return nil, err
			}
			if rows, err := p.passing.Estimate(ctx, test); err != nil {
				return nil, err
			} else if rows == 0 {
				lists[i].Values = append(lists[i].Values, value)
			}
		}
	}
	return lists, nil
}

var errAllFound = errors.New("every value is found")

// lookFor returns the values that are in none of some rows. It reads only the list's
// columns, only where they may hold a value, and only until it has seen them all.
func (p *Plan) lookFor(ctx context.Context, list listed.List, rows Operator) (listed.List, error) {
	c, err := newChecklist(p.binder, list)
	if err != nil || c.test == filter.None {
		return list, err
	}
	r := p.request(nil)
	r.Filter = c.test
	c.start(&r.Columns)
	err = rows.Run(ctx, r, func(b *column.Batch) error {
		if c.tick(b); c.complete() {
			return errAllFound
		}
		return nil
	})
	if err != nil && !errors.Is(err, errAllFound) {
		return list, err
	}
	return c.unticked(), nil
}
