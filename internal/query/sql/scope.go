package sql

import (
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// scope is what the names in a term may stand for.
type scope struct {
	*Branch
	uses []*Use
	// groups is set where a term has one value for each group.
	groups *grouping
	// aliases may stand in for columns.
	aliases []syntax.Item
}

// named returns the use that a term names, or all if it names none.
func (s scope) named(t *syntax.Term) ([]*Use, error) {
	if t.Table == "" {
		return s.uses, nil
	}
	var known []string
	for _, use := range s.uses {
		if known = append(known, use.Alias); strings.EqualFold(use.Alias, t.Table) {
			return []*Use{use}, nil
		}
	}
	for _, use := range s.uses {
		if col := use.Scan.Schema().Index(t.Table); col >= 0 && use.Scan.Schema().Fields[col].Type.Nested() {
			return nil, s.errorAt(t.At, "a member of a nested column is not supported. %s", syntax.Beyond)
		}
	}
	return nil, s.errorAt(t.At, "no table goes by the name %q here, only %s. A column's name that has a dot goes in double quotes", t.Table, strings.Join(known, ", "))
}

// find returns the position of a column among those of all uses.
func (s scope) find(t *syntax.Term) (int, error) {
	uses, err := s.named(t)
	if err != nil {
		return 0, err
	}
	var own, derived []int
	for _, use := range uses {
		switch col := use.Scan.Schema().Index(t.Name); {
		case col < 0, t.Table == "" && len(uses) > 1 && slices.Contains(use.merged, col):
		case col < len(use.Scan.Definition().Columns):
			own = append(own, use.offset+col)
		default:
			derived = append(derived, use.offset+col)
		}
	}
	if len(own) == 0 {
		own = derived
	}
	switch len(own) {
	case 1:
		return own[0], nil
	case 0:
		return 0, s.unknown(t, uses)
	}
	first, _ := s.locate(own[0])
	second, _ := s.locate(own[1])
	return 0, s.errorAt(t.At, "column %q is in two tables: write %s.%[1]s or %[3]s.%[1]s", t.Name, s.Uses[first].Alias, s.Uses[second].Alias)
}

func (s scope) unknown(t *syntax.Term, uses []*Use) error {
	if t.Table == "" && slices.ContainsFunc(s.parsed.Items, func(item syntax.Item) bool { return strings.EqualFold(item.Alias, t.Name) }) {
		return s.errorAt(t.At, "unknown column %q: only GROUP BY, HAVING and ORDER BY take an alias, so write its value again here", t.Name)
	}
	var known []string
	for _, use := range uses {
		known = append(known, use.Scan.Schema().Names()...)
	}
	if strings.HasPrefix(t.Text, `"`) && t.Table == "" {
		return s.errorAt(t.At, "double quotes name a column, and text goes in single quotes: %v", fault.UnknownColumn(t.Name, known))
	}
	return s.errorAt(t.At, "%v", fault.UnknownColumn(t.Name, known))
}

func (s scope) useOf(position int) *Use {
	use := s.uses[0]
	for _, later := range s.uses {
		if later.offset <= position {
			use = later
		}
	}
	return use
}

// column returns a table's column. derived is set for a partition such as day.
func (s scope) column(t *syntax.Term) (_ *calc.Expr, name string, derived bool, _ error) {
	position, err := s.find(t)
	if err != nil {
		return nil, "", false, err
	}
	use := s.useOf(position)
	col := position - use.offset
	field := use.Scan.Schema().Fields[col]
	return calc.Column(position, field.Type), field.Name, col >= len(use.Scan.Definition().Columns), nil
}

// heading is a column's name as its table spells it, and any other term as it is written.
func (s scope) heading(t *syntax.Term) string {
	if t.Kind != syntax.ColumnTerm {
		return t.Text
	}
	_, name, _, _ := s.column(t)
	return name
}

// name returns what a name stands for. A table's own column goes before an alias, and that before a derived partition.
func (s scope) name(t *syntax.Term) (*calc.Expr, error) {
	value, _, derived, err := s.column(t)
	if err == nil && s.groups != nil {
		if value = s.groups.key(value); value == nil {
			err = s.errorAt(t.At, "%s has no one value in a group: add it to GROUP BY, or write min(%[1]s)", t.Text)
		}
	}
	alias := slices.IndexFunc(s.aliases, func(item syntax.Item) bool { return t.Table == "" && strings.EqualFold(item.Alias, t.Name) })
	if alias < 0 || err == nil && !derived {
		return value, err
	}
	term := s.aliases[alias].Term
	s.aliases = nil
	return s.value(term)
}

func (s scope) ofRows() scope {
	s.groups, s.aliases = nil, nil
	return s
}

// asKey returns the key of the groups that a term repeats, or nil.
func (s scope) asKey(t *syntax.Term) *calc.Expr {
	if s.groups == nil || t.Kind == syntax.ColumnTerm || hasAggregate(t) {
		return nil
	}
	value, err := s.ofRows().value(t)
	if err != nil {
		return nil // It may name an alias.
	}
	return s.groups.key(value)
}
