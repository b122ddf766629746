// Package listed turns a list of values into conditions, with each phone number in all its spellings.
package listed

import (
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/phone"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// List is some distinct values, to look for in any of some columns.
type List struct {
	Columns []string
	Values  []Value
}

// Value is one value of a list, however often and in whichever spellings it was listed.
type Value struct {
	// Text is how it was first written.
	Text      string
	Spellings []syntax.Literal
	// Shared are spellings that another subscriber's number has too, at least in a column of numbers.
	Shared []string
}

// New returns the list of some values. With a country code, it reads them as phone numbers where it can.
func New(columns, values []string, countryCode int) (List, error) {
	var plan *phone.Plan
	if countryCode != 0 {
		var err error
		if plan, err = phone.PlanOf(countryCode); err != nil {
			return List{}, err
		}
	}
	l := List{Columns: columns, Values: make([]Value, 0, len(values))}
	seen, places := make(map[string]bool, len(values)), map[phone.Number]int{}
	plain := make([]syntax.Literal, len(values))
	for i, text := range values {
		if seen[text] {
			continue
		}
		seen[text] = true
		number, isNumber := phone.Number{}, false
		if plan != nil {
			number, isNumber = plan.Parse(text)
		}
		if !isNumber {
			plain[i] = syntax.Literal{Kind: syntax.Listed, Text: text}
			l.Values = append(l.Values, Value{Text: text, Spellings: plain[i : i+1 : i+1]})
			continue
		}
		at, known := places[number]
		if !known {
			at, places[number] = len(l.Values), len(l.Values)
			l.Values = append(l.Values, numberValue(plan, number, text))
		}
		l.Values[at].addTyped(text)
	}
	return l, nil
}

func numberValue(plan *phone.Plan, number phone.Number, text string) Value {
	own, shared := plan.Spellings(number)
	v := Value{Text: text, Spellings: make([]syntax.Literal, 0, len(own)+1), Shared: shared}
	for _, spelling := range own {
		v.add(spelling, !slices.Contains(shared, spelling))
	}
	return v
}

// addTyped adds a number as it was listed. Whoever lists shared digits means them.
func (v *Value) addTyped(text string) {
	digits, _ := phone.Strip(text)
	if at := slices.Index(v.Shared, digits); at >= 0 {
		v.Shared = slices.Delete(v.Shared, at, at+1)
		v.add(digits, true)
	}
	v.add(text, true)
}

// add keeps a spelling from numeric columns unless it is plain digits. They would drop its
// plus or zeros, and what is left may be shared.
func (v *Value) add(spelling string, inNumbers bool) {
	at := slices.IndexFunc(v.Spellings, func(l syntax.Literal) bool { return l.Text == spelling })
	if at < 0 {
		at, v.Spellings = len(v.Spellings), append(v.Spellings, syntax.Literal{Kind: syntax.ListedText, Text: spelling})
	}
	if inNumbers && spelling[0] != '0' && strings.Trim(spelling, "0123456789") == "" {
		v.Spellings[at].Kind = syntax.Listed
	}
}

// Skipped returns a shared spelling that is not looked for in a column of text, or else of numbers. It is empty if there is none.
func (v *Value) Skipped(inText bool) string {
	for _, spelling := range v.Shared {
		if !inText || !slices.Contains(v.Spellings, syntax.Literal{Kind: syntax.ListedText, Text: spelling}) {
			return spelling
		}
	}
	return ""
}

// Widened returns the list in which shared spellings match too. It is for lists of what to spare.
func (l List) Widened() List {
	l.Values = slices.Clone(l.Values)
	for i := range l.Values {
		v := &l.Values[i]
		if len(v.Shared) > 0 {
			v.Spellings = slices.Clone(v.Spellings)
		}
		for _, spelling := range v.Shared {
			v.add(spelling, true)
		}
		v.Shared = nil
	}
	return l
}

// Literals returns every spelling of every value.
func (l List) Literals() []syntax.Literal {
	count := 0
	for _, v := range l.Values {
		count += len(v.Spellings)
	}
	literals := make([]syntax.Literal, 0, count)
	for _, v := range l.Values {
		literals = append(literals, v.Spellings...)
	}
	return literals
}

// In is true where any of the columns holds a value.
func (l List) In() syntax.Expr {
	literals, tests := l.Literals(), make([]*syntax.Node, len(l.Columns))
	for i, name := range l.Columns {
		tests[i] = &syntax.Node{Op: syntax.In, Column: name, Values: literals}
	}
	return syntax.Of(syntax.Combine(syntax.Or, tests...))
}

// NotIn is true where no column holds a value, even in a shared spelling, and not all are null.
func (l List) NotIn() syntax.Expr {
	literals := l.Widened().Literals()
	var unlisted, present []*syntax.Node
	for _, name := range l.Columns {
		null := &syntax.Node{Op: syntax.IsNull, Column: name}
		in := &syntax.Node{Op: syntax.In, Column: name, Values: literals}
		unlisted, present = append(unlisted, syntax.Combine(syntax.Or, null, syntax.Negate(in))), append(present, syntax.Negate(null))
	}
	return syntax.Of(syntax.Combine(syntax.And, append(unlisted, syntax.Combine(syntax.Or, present...))...))
}
