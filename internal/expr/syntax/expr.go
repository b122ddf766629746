// Package syntax parses SELECT statements, and parses and prints the conditions of a WHERE
// clause. It knows nothing of schemas: packages filter and sql give the text its meaning.
// Its lexer also serves query logs, through [LooseTokens].
package syntax

import (
	"encoding/hex"
	"strings"
)

// MaxDepth is how deeply parentheses and NOT may nest.
const MaxDepth = 200

// Expr is a whole condition. The zero value is true for every row.
type Expr struct{ root *Node }

// Of returns the condition whose root is n.
func Of(n *Node) Expr { return Expr{n} }

// Root returns the condition's top node.
func (e Expr) Root() *Node {
	if e.root == nil {
		return &Node{Op: And}
	}
	return e.root
}

// Op is the operator of a node.
type Op uint8

// The operators. And without operands is true, and Or without operands false.
const (
	And Op = iota
	Or
	Not
	Unknown // a bare NULL
	Equal
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	In
	IsNull
	Like
)

var comparisonText = map[Op]string{Equal: "=", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">="}

// Mirror returns the comparison that holds when its sides are swapped.
func (op Op) Mirror() Op {
	switch op {
	case Less:
		return Greater
	case LessOrEqual:
		return GreaterOrEqual
	case Greater:
		return Less
	case GreaterOrEqual:
		return LessOrEqual
	default:
		return op
	}
}

// Node is one operator with its operands. It never changes once built.
type Node struct {
	Op       Op
	Children []*Node // of And, Or and Not
	Column   string
	// Values has one entry for a comparison, any number for In, and for Like
	// the pattern and then any escape character.
	Values []Literal
}

// Negate returns NOT n.
func Negate(n *Node) *Node {
	if n.Op == Not {
		return n.Children[0]
	}
	return &Node{Op: Not, Children: []*Node{n}}
}

// Combine joins nodes with And or Or, and flattens those that have the same operator.
func Combine(op Op, nodes ...*Node) *Node {
	var children []*Node
	for _, n := range nodes {
		if n.Op == op {
			children = append(children, n.Children...)
		} else {
			children = append(children, n)
		}
	}
	if len(children) == 1 {
		return children[0]
	}
	return &Node{Op: op, Children: children}
}

// Kind says how a literal was written.
type Kind uint8

// The kinds of literal.
const (
	Null       Kind = iota
	Number          // unquoted, spelled as it came
	Text            // quoted
	Boolean         // "true" or "false"
	Bytes           // X'..', decoded
	Time            // after DATE or TIMESTAMP
	Name            // another column, on the right of a comparison
	Listed          // from a list of values: it matches nothing where its type is wrong
	ListedText      // the same, but it matches only in a column of text
	Invalid         // a Go value of no SQL type; the text describes it
)

// Literal is a constant, not yet given a type.
type Literal struct {
	Kind Kind
	Text string
}

// String returns the literal as SQL.
func (l Literal) String() string {
	switch l.Kind {
	case Null:
		return "NULL"
	case Boolean:
		return strings.ToUpper(l.Text)
	case Text, Listed, ListedText:
		return quote(l.Text, "'")
	case Bytes:
		return "X'" + hex.EncodeToString([]byte(l.Text)) + "'"
	case Time:
		return "TIMESTAMP " + quote(l.Text, "'")
	case Name:
		return quoteName(l.Text)
	default:
		return l.Text
	}
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

func quoteName(name string) string {
	if name != "" && wordLength(name, strict) == len(name) && !isDigit(name[0]) && !reserved[strings.ToUpper(name)] {
		return name
	}
	return quote(name, `"`)
}

// String returns the condition as SQL.
func (e Expr) String() string {
	var b strings.Builder
	e.Root().print(&b)
	return b.String()
}

func (n *Node) print(b *strings.Builder) {
	switch n.Op {
	case And:
		n.printList(b, " AND ", "TRUE")
	case Or:
		n.printList(b, " OR ", "FALSE")
	case Not:
		b.WriteString("NOT ")
		n.Children[0].printUnder(b, Not)
	case Unknown:
		b.WriteString("NULL")
	default:
		b.WriteString(quoteName(n.Column))
		n.printTest(b)
	}
}

func (n *Node) printList(b *strings.Builder, separator, empty string) {
	if len(n.Children) == 0 {
		b.WriteString(empty)
	}
	for i, child := range n.Children {
		if i > 0 {
			b.WriteString(separator)
		}
		child.printUnder(b, n.Op)
	}
}

// printUnder adds parentheses if n binds less tightly than its parent.
func (n *Node) printUnder(b *strings.Builder, parent Op) {
	if len(n.Children) > 1 && (n.Op == Or || parent == Not) {
		b.WriteByte('(')
		defer b.WriteByte(')')
	}
	n.print(b)
}

func (n *Node) printTest(b *strings.Builder) {
	switch n.Op {
	case IsNull:
		b.WriteString(" IS NULL")
	case In:
		b.WriteString(" IN (")
		for i, v := range n.Values {
			if i > 0 {
				b.WriteString(", ")
			}
			b.WriteString(v.String())
		}
		b.WriteByte(')')
	case Like:
		b.WriteString(" LIKE " + n.Values[0].String())
		if len(n.Values) > 1 {
			b.WriteString(" ESCAPE " + n.Values[1].String())
		}
	default:
		b.WriteString(" " + comparisonText[n.Op] + " " + n.Values[0].String())
	}
}
