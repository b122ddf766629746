package fact

import (
	"context"
	"errors"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/join"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
)

// regroup finds the groups that gain or lose a row, and computes those from the sources as they were and are.
func (d *delta) regroup(ctx context.Context, keys int, into *changes.Balance) error {
	joined, err := d.Rows(d.Inputs())
	if err != nil {
		return err
	}
	touched := d.newGroupSet(joined.Schema().Fields[:keys])
	rows := changes.NewBalance(joined.Schema(), d.memory, d.spillDir)
	defer rows.Close()
	err = d.compare(ctx, func(op exec.Operator) exec.Operator { return op }, rows)
	if err == nil {
		err = rows.Emit(ctx, func(b *column.Batch, _ changes.Sign) error { return touched.add(b) })
	}
	if err == nil {
		onlyKeys := func(op exec.Operator) exec.Operator { return exec.NewProject(op, exec.FirstPositions(keys), nil) }
		err = d.readNow(ctx, d.driver().inserted, onlyKeys, touched.add)
	}
	if err != nil || touched.groups.Len() == 0 {
		return err
	}
	// Each such group is computed twice. HAVING hides how many there are in all.
	if keys == 0 || 2*int64(touched.groups.Len()) > d.txn.Base.Index.Totals().Rows && !d.HasHaving() {
		return needsFull("it is cheaper with over half of the groups changed")
	}
	old := make([]exec.Operator, len(d.tables))
	for i, t := range d.tables {
		old[i] = t.old
	}
	test := touched.filter()
	add := func(inputs []exec.Operator, sign changes.Sign) error {
		result, err := d.Result(inputs, test)
		if err != nil {
			return err
		}
		return d.readAll(ctx, d.query.stored(result), into.Adding(sign))
	}
	if err := add(old, changes.Deleted); err != nil {
		return err
	}
	return add(d.Inputs(), changes.Inserted)
}

// groupSet collects the keys of some groups, column by column.
type groupSet struct {
	fields []column.Field
	values []*join.Keys
	groups rowcode.Table
	limit  int
}

func (d *delta) newGroupSet(fields []column.Field) *groupSet {
	s := &groupSet{fields: fields, limit: d.keyLimit() / max(1, len(fields))}
	for _, f := range fields {
		s.values = append(s.values, join.NewKeys(f.Type, s.limit))
	}
	return s
}

func (s *groupSet) add(b *column.Batch) error {
	keys := b.Columns[:len(s.fields)]
	if len(keys) == 0 {
		b = &column.Batch{Len: 1}
	}
	s.groups.Add(keys, b.Len)
	for i, v := range keys {
		if !v.Type.Nested() && errors.Is(s.values[i].Add(v), join.ErrManyKeys) || s.groups.Len() > s.limit {
			return errManyChanges
		}
	}
	return nil
}

// filter passes the groups, and any other that has one of their values in each column.
func (s *groupSet) filter() *filter.Node {
	var tests []*filter.Node
	for col, f := range s.fields {
		if !f.Type.Nested() {
			tests = append(tests, filter.AnyOf(s.values[col].Filter(col, f.Type), filter.Within(col, f.Type, nil, s.values[col].HasNull())))
		}
	}
	return filter.AllOf(tests...)
}
