// Package sql gives a SELECT statement its meaning, and runs it on the operators of package exec.
package sql

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/exec"
)

// Query is a statement that has been checked against its tables.
type Query struct {
	// Branches are the SELECTs that UNION ALL joins.
	Branches []*Branch
	// Names head the result's columns.
	Names []string
	// Limit is negative if there is none.
	Limit int64

	statement *syntax.Statement
	order     []level
}

// level is one of ORDER BY. column is a position among a branch's outputs.
type level struct {
	column                 int
	descending, nullsFirst bool
}

// Opener returns a new scan of a table that a statement names.
type Opener func(table string) (*exec.Scan, error)

// Compile checks a statement. It reads no row.
func Compile(s *syntax.Statement, open Opener, spillDir string) (*Query, error) {
	q := &Query{statement: s, Limit: s.Limit}
	bound := 0
	for _, parsed := range s.Selects {
		b := &Branch{text: s.Text, parsed: parsed, spillDir: spillDir, bound: &bound}
		var order []syntax.Ordering
		if len(s.Selects) == 1 {
			order = s.OrderBy
		}
		if err := b.bind(open, order); err != nil {
			return nil, err
		}
		q.Branches = append(q.Branches, b)
	}
	q.Names = q.Branches[0].names
	if err := q.unify(); err != nil {
		return nil, err
	}
	for i, o := range s.OrderBy {
		col, err := q.sortColumn(i, o.Term)
		if err != nil {
			return nil, err
		}
		if t := q.Branches[0].outputs[col].Type; t.Nested() {
			return nil, q.Branches[0].errorAt(o.At, "%s is %s, which has no order", o.Text, t)
		}
		q.order = append(q.order, level{col, o.Descending, o.NullsFirst})
	}
	return q, nil
}

// unify gives each column one type in all branches.
func (q *Query) unify() error {
	for _, b := range q.Branches {
		if len(b.names) != len(q.Names) {
			return b.errorAt(b.parsed.At, "this SELECT has %d columns and the first has %d: give each the same number, with NULL where a table lacks one", len(b.names), len(q.Names))
		}
	}
	for col := 0; col < len(q.Names) && len(q.Branches) > 1; col++ {
		var values []*calc.Expr
		for _, b := range q.Branches {
			values = append(values, b.outputs[col])
		}
		values, err := calc.Unify(values)
		if err != nil {
			return q.Branches[1].errorAt(q.Branches[1].parsed.At, "column %d of the UNION ALL, %s: %v; give each type a column of its own, with NULL in the other SELECTs", col+1, q.Names[col], err)
		}
		for i, b := range q.Branches {
			b.outputs[col] = values[i]
		}
	}
	return nil
}

func (q *Query) sortColumn(level int, t *syntax.Term) (int, error) {
	first := q.Branches[0]
	if len(q.Branches) == 1 {
		return first.sortColumns[level], nil
	}
	col, err := first.resultColumn(t)
	if err == nil && col < 0 {
		err = first.errorAt(t.At, "after UNION ALL, ORDER BY takes the names or the numbers of the first SELECT's columns")
	}
	return col, err
}

// resultColumn returns the column that a term names by its heading or its number, or -1.
func (b *Branch) resultColumn(t *syntax.Term) (int, error) {
	if number, isNumber := ordinal(t); isNumber {
		if number < 1 || number > len(b.names) {
			return 0, b.errorAt(t.At, "there is no column %s: the result has %d", t.Text, len(b.names))
		}
		return number - 1, nil
	}
	if t.Kind != syntax.ColumnTerm || t.Table != "" {
		return -1, nil
	}
	headings := &column.Schema{Fields: make([]column.Field, len(b.names))}
	for i, name := range b.names {
		headings.Fields[i].Name = name
	}
	return headings.Index(t.Name), nil
}

func ordinal(t *syntax.Term) (number int, ok bool) {
	number, err := strconv.Atoi(t.Literal.Text)
	return number, err == nil && t.Kind == syntax.LiteralTerm && t.Literal.Kind == syntax.Number
}

func (b *Branch) errorAt(offset int, format string, args ...any) error {
	return syntax.ErrorAt(b.text, offset, fmt.Sprintf(format, args...))
}

// Unordered drops an ORDER BY that chooses no rows. With a LIMIT it orders by the other columns too,
// so that ties fall the same way each time.
func (q *Query) Unordered() {
	if q.Limit < 0 {
		q.order = nil
		return
	}
	for col, value := range q.Branches[0].outputs[:len(q.Names)] {
		if !value.Type.Nested() && !slices.ContainsFunc(q.order, func(l level) bool { return l.column == col }) {
			q.order = append(q.order, level{column: col})
		}
	}
}

// Scans returns the scan of each table, in the order in which the statement names them.
func (q *Query) Scans() (scans []*exec.Scan) {
	for _, b := range q.Branches {
		for _, use := range b.Uses {
			scans = append(scans, use.Scan)
		}
	}
	return scans
}

// Operator returns the whole result.
func (q *Query) Operator() (exec.Operator, error) {
	var branches exec.Union
	for _, b := range q.Branches {
		op, err := b.Result(b.Inputs(), nil)
		if err != nil {
			return nil, err
		}
		branches = append(branches, op)
	}
	op := branches[0]
	if len(branches) > 1 {
		op = branches
	}
	op, err := q.sorted(op)
	switch {
	case err != nil:
		return nil, err
	case q.Limit == 0:
		op = exec.Unindexed{Columns: op.Schema(), Read: func(context.Context, exec.Emit) error { return nil }}
	case q.Limit > 0:
		op = exec.Limit{Operator: op, Rows: q.Limit}
	}
	return exec.NewCompute(op, calc.Columns(op.Schema())[:len(q.Names)], q.Names), nil
}

// sorted adds a level before any whose nulls are not where a sort puts them, which is with the least values.
func (q *Query) sorted(op exec.Operator) (exec.Operator, error) {
	if len(q.order) == 0 {
		return op, nil
	}
	values := calc.Columns(op.Schema())
	var by []exec.Order
	for _, l := range q.order {
		if l.nullsFirst == l.descending {
			isNull, err := calc.Condition(&syntax.Node{Op: syntax.IsNull, Column: "0"}, []*calc.Expr{values[l.column]})
			if err != nil {
				return nil, err
			}
			by = append(by, exec.Order{Column: calc.Include(&values, isNull), Descending: l.descending})
		}
		by = append(by, exec.Order{Column: l.column, Descending: l.descending})
	}
	return exec.Sort{Operator: exec.NewCompute(op, values, nil), By: by, SpillDir: q.Branches[0].spillDir}, nil
}
