package syntax

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Parse reads a condition. Blank text is true for every row. An error is of
// class fault.ErrUsage and gives the position.
func Parse(src string) (Expr, error) {
	p := &parser{src: src, next: lex(src, 0, strict)}
	if p.next.Kind == endToken {
		return Expr{}, nil
	}
	root := p.or()
	if p.next.Kind != endToken {
		p.expected("AND, OR or the end")
	}
	if p.err != nil {
		return Expr{}, p.err
	}
	return Expr{root}, nil
}

// parser keeps its first error, and from then on sees only the end of the text.
type parser struct {
	src   string
	mode  mode
	next  Token
	depth int
	err   error
}

func (p *parser) fail(problem string) {
	if p.err == nil && p.mode == statement {
		p.err = ErrorAt(p.src, p.next.start, problem)
	} else if p.err == nil {
		at := utf8.RuneCountInString(p.src[:p.next.start]) + 1
		p.err = fault.Usage("condition, at character %d: %s", at, problem)
	}
	p.next = Token{start: len(p.src), end: len(p.src)}
}

func (p *parser) expected(what string) {
	switch p.next.Kind {
	case endToken:
		p.fail("expected " + what + ", found the end")
	case unclosedToken:
		opener := "the quote "
		if p.next.Text == "/*" {
			opener = "the comment "
		}
		p.fail(opener + p.next.Text + " is never closed")
	default:
		p.fail(fmt.Sprintf("expected %s, found %.40q", what, p.src[p.next.start:p.next.end]))
	}
}

func (p *parser) take() Token {
	t := p.next
	p.next = lex(p.src, t.end, p.mode)
	return t
}

func (p *parser) accept(text string) bool {
	if !p.next.is(text) {
		return false
	}
	p.take()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

func (p *parser) or() *Node  { return p.list(Or, "OR", p.and) }
func (p *parser) and() *Node { return p.list(And, "AND", p.unary) }

func (p *parser) list(op Op, keyword string, operand func() *Node) *Node {
	nodes := []*Node{operand()}
	for p.accept(keyword) {
		nodes = append(nodes, operand())
	}
	return Combine(op, nodes...)
}

func (p *parser) unary() *Node {
	if !p.next.is("NOT") && !p.next.is("(") {
		return p.test()
	}
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > MaxDepth {
		p.fail(fmt.Sprintf("parentheses and NOT nest more than %d deep", MaxDepth))
	}
	if p.take().is("NOT") {
		return Negate(p.unary())
	}
	inner := p.or()
	p.expect(")")
	return inner
}

var comparisons = map[string]Op{
	"=": Equal, "==": Equal, "!=": Equal, "<>": Equal,
	"<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual,
}

func (p *parser) test() *Node {
	left := p.operand("a column name")
	if op, ok := comparisons[p.next.Text]; ok && p.next.Kind == SymbolToken {
		symbol := p.take()
		return negateIf(symbol.is("!=") || symbol.is("<>"), p.compare(op, left))
	}
	if left.Kind != Name {
		return p.constant(left)
	}
	switch {
	case p.accept("IS"):
		return negateIf(p.accept("NOT"), p.is(left.Text))
	case p.next.Kind == endToken || p.next.is("AND") || p.next.is("OR") || p.next.is(")"):
		return &Node{Op: Equal, Column: left.Text, Values: []Literal{{Boolean, "true"}}}
	case p.next.is("("):
		p.fail(fmt.Sprintf("functions such as %s() are not supported; compare a column with a value", left.Text))
	}
	return negateIf(p.accept("NOT"), p.keywordTest(left))
}

func negateIf(negate bool, n *Node) *Node {
	if negate {
		return Negate(n)
	}
	return n
}

func (p *parser) constant(value Literal) *Node {
	switch {
	case value.Kind == Null:
		return &Node{Op: Unknown}
	case value.Kind != Boolean:
		p.expected("a comparison with a column")
	}
	return truth(value.Text == "true")
}

func truth(holds bool) *Node {
	if holds {
		return &Node{Op: And}
	}
	return &Node{Op: Or}
}

func (p *parser) compare(op Op, left Literal) *Node {
	right := p.operand("a value")
	switch {
	case left.Kind == Name:
		return &Node{Op: op, Column: left.Text, Values: []Literal{right}}
	case right.Kind == Name:
		return &Node{Op: op.Mirror(), Column: right.Text, Values: []Literal{left}}
	case op == Equal && isSingleDigit(left) && isSingleDigit(right):
		return truth(left == right) // the 1 = 1 with which generated SQL starts
	}
	p.fail(fmt.Sprintf("%.40s and %.40s are both values; write a column's name bare or in double quotes", left, right))
	return truth(false)
}

func isSingleDigit(l Literal) bool { return l.Kind == Number && len(l.Text) == 1 }

func (p *parser) is(column string) *Node {
	isNull := &Node{Op: IsNull, Column: column}
	if p.next.is("TRUE") || p.next.is("FALSE") {
		return Combine(And, Negate(isNull), &Node{Op: Equal, Column: column, Values: []Literal{p.value()}})
	}
	p.expect("NULL")
	return isNull
}

func (p *parser) keywordTest(left Literal) *Node {
	n := &Node{Op: In, Column: left.Text}
	switch {
	case p.accept("BETWEEN"):
		low := p.compare(GreaterOrEqual, left)
		p.expect("AND")
		return Combine(And, low, p.compare(LessOrEqual, left))
	case p.accept("LIKE"):
		n.Op, n.Values = Like, []Literal{p.value()}
		if p.accept("ESCAPE") {
			n.Values = append(n.Values, p.value())
		}
	case p.accept("IN"):
		p.expect("(")
		for more := !p.next.is(")"); more; more = p.accept(",") {
			n.Values = append(n.Values, p.value())
		}
		p.expect(")")
	default:
		p.expected("a comparison, BETWEEN, IN, IS or LIKE")
	}
	return n
}

func (p *parser) value() Literal {
	first := p.next
	value := p.operand("a value")
	if value.Kind == Name && p.err == nil {
		p.next = first
		p.expected("a value (text goes in single quotes)")
	}
	return value
}

func (p *parser) operand(what string) Literal {
	switch t := p.next; {
	case t.Kind == numberToken:
		return Literal{Number, p.take().Text}
	case t.Kind == textToken:
		return Literal{Text, p.take().Text}
	case t.is("TRUE") || t.is("FALSE"):
		return Literal{Boolean, strings.ToLower(p.take().Text)}
	case p.accept("NULL"):
		return Literal{}
	case t.Kind == NameToken || t.Kind == WordToken && !reserved[strings.ToUpper(t.Text)]:
		return p.nameOrTypedValue()
	}
	p.expected(what)
	return Literal{}
}

func (p *parser) nameOrTypedValue() Literal {
	first := p.take()
	if p.next.Kind == textToken && (first.is("DATE") || first.is("TIMESTAMP")) {
		return Literal{Time, p.take().Text}
	}
	if p.next.Kind == textToken && first.is("X") {
		decoded, err := hex.DecodeString(p.next.Text)
		if err != nil {
			p.expected("pairs of hexadecimal digits")
		}
		p.take()
		return Literal{Bytes, string(decoded)}
	}
	parts := []string{first.Text}
	for p.accept(".") {
		if p.next.Kind != WordToken && p.next.Kind != NameToken {
			p.expected("the rest of a column name")
		}
		parts = append(parts, p.take().Text)
	}
	return Literal{Name, strings.Join(parts, ".")}
}
