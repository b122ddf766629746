package predicate

import (
	"fmt"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/listed"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// List is a bulk request: values to look for in any of some columns.
type List struct {
	Columns []string
	// Values are read as each column's type. One that is not of that type is
	// no error: it matches nothing in that column.
	Values []string
	// CountryCode, such as 44, makes a value that is a phone number match its other spellings
	// too: +447700900123, 00447700900123, 447700900123, 07700900123 and 7700900123. A spelling
	// that could as well be another subscriber's matches only if it is listed itself.
	CountryCode int
}

// Expr matches the rows in which any of the columns holds any of the values.
func (l List) Expr() Expr { return l.condition(listed.List.In) }

// NotIn matches the rows in which none of the columns holds any of the values, and at least one is
// not null. For one column that is SQL's NOT IN. It also leaves out a row that only may be of a listed phone number.
func (l List) NotIn() Expr { return l.condition(listed.List.NotIn) }

func (l List) condition(of func(listed.List) syntax.Expr) Expr {
	list, err := listed.New(l.Columns, l.Values, l.CountryCode)
	if err != nil {
		// It is reported when the condition is used.
		unknown := syntax.Literal{Kind: syntax.Invalid, Text: fmt.Sprintf("numbers of the unknown country code %d", l.CountryCode)}
		list = listed.List{Columns: l.Columns, Values: []listed.Value{{Spellings: []syntax.Literal{unknown}}}}
	}
	return Expr(of(list))
}

// Spellings returns plain values that, without a country code, match what the list matches in a column of type t.
// For nil it returns all that may be meant in any column, among them those that could be another subscriber's.
func (l List) Spellings(t *column.Type) ([]string, error) {
	list, err := listed.New(l.Columns, l.Values, l.CountryCode)
	if t == nil {
		list = list.Widened()
	}
	var spellings []string
	for _, literal := range list.Literals() {
		if t == nil || literal.Kind == syntax.Listed || t.Layout() == column.LayoutBytes {
			spellings = append(spellings, literal.Text)
		}
	}
	return spellings, err
}
