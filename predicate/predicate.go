// Package predicate describes which rows a query wants, as the text of a SQL
// WHERE clause or with a Go builder, and evaluates that on batches and on bounds.
//
// A condition is made of = != <> < <= > >=, BETWEEN, IN, IS NULL and LIKE,
// joined by AND, OR and NOT, with SQL's three-valued logic: a row matches only
// where the condition is true. Names go bare, in double quotes or in backticks,
// and text in single quotes.
//
// Numbers compare by exact value, even outside the column's range or scale. A
// literal equals the float that prints as it. NaN equals itself and sorts last.
// For = and IN, quotes around a number do not matter. Text is ordered by its
// bytes, so a range test of a text column against a bare number is an error.
package predicate

import "github.com/orcsmith/orcsmith/internal/expr/syntax"

// Expr is a condition on rows. It never changes, so goroutines may share it.
// The zero value matches every row.
type Expr syntax.Expr

// Parse reads the text of a WHERE clause, without the keyword. Blank text
// matches every row. Parentheses and NOT may nest 200 deep.
func Parse(text string) (Expr, error) {
	e, err := syntax.Parse(text)
	return Expr(e), err
}

// String returns the condition as SQL.
func (e Expr) String() string { return syntax.Expr(e).String() }

func (e Expr) root() *syntax.Node { return syntax.Expr(e).Root() }

func of(n *syntax.Node) Expr { return Expr(syntax.Of(n)) }

// And matches the rows that match every condition.
func And(conditions ...Expr) Expr { return combine(syntax.And, conditions) }

// Or matches the rows that match any condition.
func Or(conditions ...Expr) Expr { return combine(syntax.Or, conditions) }

// Not matches the rows for which the condition is false, and so not those for
// which a null leaves it unknown.
func Not(condition Expr) Expr { return of(syntax.Negate(condition.root())) }

func combine(op syntax.Op, conditions []Expr) Expr {
	nodes := make([]*syntax.Node, len(conditions))
	for i, c := range conditions {
		nodes[i] = c.root()
	}
	return of(syntax.Combine(op, nodes...))
}
