package sql

import (
	"errors"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/group"
)

func isAggregate(t *syntax.Term) bool {
	return t.Kind == syntax.CallTerm && slices.Contains([]string{group.Count, group.Sum, group.Min, group.Max, group.Avg}, t.Name)
}

func hasAggregate(t *syntax.Term) bool {
	return isAggregate(t) || slices.ContainsFunc(t.Args, hasAggregate)
}

// maxBound limits the work and the memory that one statement can ask for. Aliases and groups bind a term more than once.
const maxBound = 100_000

// value binds a term.
func (s scope) value(t *syntax.Term) (*calc.Expr, error) {
	if *s.bound++; *s.bound > maxBound {
		return nil, s.errorAt(t.At, "the statement is too large: it has too many expressions, with each alias counted wherever it is used")
	}
	if key := s.asKey(t); key != nil {
		return key, nil
	}
	switch {
	case t.Kind == syntax.ColumnTerm:
		return s.name(t)
	case t.Kind == syntax.TestTerm:
		return s.condition(t)
	case isAggregate(t):
		return s.aggregate(t)
	case t.Kind == syntax.ArithmeticTerm && slices.ContainsFunc(t.Args, isInterval):
		return s.shift(t)
	}
	args := make([]*calc.Expr, len(t.Args))
	for i, arg := range t.Args {
		bind := s.value
		if t.Kind == syntax.CaseTerm && i%2 == 0 && i < len(args)-1 {
			bind = s.condition
		}
		var err error
		if args[i], err = bind(arg); err != nil {
			return nil, err
		}
	}
	value, err := s.apply(t, args)
	return value, s.within(t, err)
}

// within says where an error lies.
func (s scope) within(t *syntax.Term, err error) error {
	if err == nil {
		return nil
	}
	return s.errorAt(t.At, "%.60s: %v", t.Text, err)
}

// zone is that of a time which has none of its own.
func (s scope) zone() string { return s.uses[0].Scan.Definition().Timezone }

func (s scope) apply(t *syntax.Term, args []*calc.Expr) (*calc.Expr, error) {
	switch {
	case t.Kind == syntax.LiteralTerm:
		return calc.Constant(t.Literal, t.Name == "date", s.zone())
	case t.Kind == syntax.ArithmeticTerm:
		return calc.Arithmetic(t.Name, args[0], args[1], t.Text)
	case t.Kind == syntax.CaseTerm:
		return calc.Case(args)
	case t.Kind == syntax.StarTerm:
		return nil, errors.New("it can only stand alone after SELECT")
	case t.Kind == syntax.IntervalTerm:
		return nil, errLoneInterval
	case t.Distinct:
		return nil, errors.New("only an aggregate takes DISTINCT")
	case t.Name == "coalesce":
		return calc.Coalesce(args)
	case len(args) != 2 || t.Args[0].Literal.Kind != syntax.Text:
		return nil, errors.New("write a unit and a time, as in date_trunc('day', event_time)")
	}
	return calc.Truncate(t.Args[0].Literal.Text, args[1])
}

var errLoneInterval = errors.New("an INTERVAL can only be added to a time, or taken from one")

func isInterval(t *syntax.Term) bool { return t.Kind == syntax.IntervalTerm }

func (s scope) shift(t *syntax.Term) (*calc.Expr, error) {
	moved, interval := t.Args[0], t.Args[1]
	if t.Name == "+" && isInterval(moved) {
		moved, interval = interval, moved
	}
	count, err := strconv.ParseInt(interval.Literal.Text, 10, 64)
	switch {
	case t.Name != "+" && t.Name != "-", !isInterval(interval):
		return nil, s.within(t, errLoneInterval)
	case err != nil:
		return nil, s.within(interval, errors.New("write a whole number and one unit, as in INTERVAL 90 MINUTE"))
	case t.Name == "-":
		count = -count
	}
	value, err := s.value(moved)
	if err != nil {
		return nil, err
	}
	value, err = calc.Shift(value, count, interval.Name, s.zone(), t.Text)
	return value, s.within(t, err)
}

// aggregate returns the column of the groups that has an aggregate, which it adds if need be.
func (s scope) aggregate(t *syntax.Term) (*calc.Expr, error) {
	g := s.groups
	switch {
	case g == nil:
		return nil, s.errorAt(t.At, "%.60s cannot stand here: an aggregate goes in SELECT, HAVING or ORDER BY, and not inside another", t.Text)
	case len(t.Args) > 1:
		return nil, s.within(t, errors.New("it takes one value"))
	}
	a := group.Aggregate{Function: t.Name, Column: -1, Distinct: t.Distinct && t.Name != group.Min && t.Name != group.Max, Text: t.Text}
	a.Type, _ = group.ResultType(group.Count, nil)
	if len(t.Args) == 1 {
		value, err := s.ofRows().value(t.Args[0])
		if err != nil {
			return nil, err
		}
		value = calc.Unpadded(value)
		if a.Type, err = group.ResultType(t.Name, value.Type); err != nil {
			return nil, s.within(t, err)
		}
		a.Column = calc.Include(&g.values, value)
	}
	at := slices.IndexFunc(g.aggregates, func(o group.Aggregate) bool {
		return o.Function == a.Function && o.Column == a.Column && o.Distinct == a.Distinct
	})
	if at < 0 {
		at, g.aggregates = len(g.aggregates), append(g.aggregates, a)
	}
	return calc.Column(len(g.keys)+at, a.Type), nil
}
