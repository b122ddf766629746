package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// maxTermSize bounds the work of binding. BETWEEN uses its subject twice, so nesting could double that at each level.
const maxTermSize = 20_000

// finish completes a term that began at an offset, and ends with the last token.
func (p *selectParser) finish(t *Term, start int) *Term {
	t.At, t.Text, t.size = start, p.src[start:max(start, p.end)], 1
	for _, arg := range t.Args {
		if t.Op != In || arg.Kind != LiteralTerm {
			t.size += arg.size
		}
	}
	if t.size > maxTermSize {
		p.fail(fmt.Sprintf("the expression has more than %d parts: write many values as one IN", maxTermSize))
	}
	return t
}

func (p *selectParser) testOf(start int, op Op, args ...*Term) *Term {
	return p.finish(&Term{Kind: TestTerm, Op: op, Args: args}, start)
}

func (p *selectParser) notIf(negate bool, t *Term) *Term {
	if negate {
		return p.testOf(t.At, Not, t)
	}
	return t
}

func (p *selectParser) nested(parse func() *Term) *Term {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > MaxDepth {
		p.fail(fmt.Sprintf("the expression nests more than %d deep", MaxDepth))
		return new(Term)
	}
	return parse()
}

func (p *selectParser) term() *Term {
	return p.nested(func() *Term {
		return p.chain(Or, "OR", func() *Term { return p.chain(And, "AND", p.negation) })
	})
}

func (p *selectParser) chain(op Op, keyword string, operand func() *Term) *Term {
	start := p.next.start
	terms := []*Term{operand()}
	for p.accept(keyword) {
		terms = append(terms, operand())
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return p.testOf(start, op, terms...)
}

func (p *selectParser) negation() *Term {
	start := p.next.start
	if p.accept("NOT") {
		return p.testOf(start, Not, p.nested(p.negation))
	}
	t := p.comparison()
	for p.accept("IS") {
		negate := p.accept("NOT")
		if p.next.is("TRUE") || p.next.is("FALSE") {
			t = p.testOf(start, And, p.testOf(start, Equal, t, p.primary()), p.notIf(true, p.testOf(start, IsNull, t)))
		} else {
			p.expect("NULL")
			t = p.testOf(start, IsNull, t)
		}
		t = p.notIf(negate, t)
	}
	return t
}

func (p *selectParser) comparison() *Term {
	start := p.next.start
	subject := p.sum()
	if op, ok := comparisons[p.next.Text]; ok && p.next.Kind == SymbolToken {
		symbol := p.take()
		return p.notIf(symbol.is("!=") || symbol.is("<>"), p.testOf(start, op, subject, p.sum()))
	}
	negate := p.accept("NOT")
	switch {
	case p.accept("BETWEEN"):
		low := p.testOf(start, GreaterOrEqual, subject, p.sum())
		p.expect("AND")
		return p.notIf(negate, p.testOf(start, And, low, p.testOf(start, LessOrEqual, subject, p.sum())))
	case p.accept("LIKE"):
		args := []*Term{subject, p.sum()}
		if p.accept("ESCAPE") {
			args = append(args, p.primary())
		}
		return p.notIf(negate, p.testOf(start, Like, args...))
	case p.accept("IN"):
		p.expect("(")
		values := commaList(p, p.term)
		p.expect(")")
		return p.notIf(negate, p.testOf(start, In, slices.Insert(values, 0, subject)...))
	case negate:
		p.expected("BETWEEN, IN or LIKE")
	}
	return subject
}

func (p *selectParser) sum() *Term {
	return p.arithmetic("+-", func() *Term { return p.arithmetic("*/%", p.signed) })
}

func (p *selectParser) arithmetic(signs string, operand func() *Term) *Term {
	start := p.next.start
	t := operand()
	for p.next.Kind == SymbolToken && strings.Contains(signs, p.next.Text) {
		sign := p.take().Text
		t = p.finish(&Term{Kind: ArithmeticTerm, Name: sign, Args: []*Term{t, operand()}}, start)
	}
	return t
}

func (p *selectParser) signed() *Term {
	if !p.next.is("-") && !p.next.is("+") {
		return p.primary()
	}
	sign := p.take()
	if p.next.Kind == numberToken {
		return p.literal(sign.start, Number, sign.Text+p.take().Text)
	}
	zero := p.literal(sign.start, Number, "0")
	return p.finish(&Term{Kind: ArithmeticTerm, Name: sign.Text, Args: []*Term{zero, p.nested(p.signed)}}, sign.start)
}

func (p *selectParser) literal(start int, kind Kind, text string) *Term {
	return p.finish(&Term{Kind: LiteralTerm, Literal: Literal{kind, text}}, start)
}

func (p *selectParser) primary() *Term {
	t := p.next
	switch after := p.peek(); {
	case t.Kind == numberToken, t.Kind == textToken, t.is("TRUE"), t.is("FALSE"), t.is("NULL"):
		p.end = t.end
		value := p.operand("a value")
		return p.literal(t.start, value.Kind, value.Text)
	case after.Kind == textToken && (t.is("DATE") || t.is("TIMESTAMP") || t.is("X")):
		p.end = after.end
		return p.finish(&Term{Kind: LiteralTerm, Name: strings.ToLower(t.Text), Literal: p.nameOrTypedValue()}, t.start)
	case t.is("INTERVAL") && (after.Kind == textToken || after.Kind == numberToken):
		return p.interval()
	case t.in(clockWords):
		p.fail(t.Text + " is not supported: write the time itself, as in DATE '2026-03-02'")
	case t.is("CASE"):
		return p.choice()
	case p.accept("("):
		inner := *p.term()
		p.expect(")")
		inner.At, inner.Text = t.start, p.src[t.start:max(t.start, p.end)]
		return &inner
	case t.Kind == WordToken && after.is("(") && (t.isName() || t.is("LEFT")):
		return p.call()
	}
	column := &Term{Name: p.name("a column or a value")}
	if p.accept(".") {
		if column.Table = column.Name; p.accept("*") {
			column.Kind, column.Name = StarTerm, ""
		} else if p.next.Kind == WordToken {
			column.Name = p.take().Text
		} else {
			column.Name = p.name("a column's name")
		}
	}
	if p.next.is(".") {
		p.refuse("a member of a nested column")
	}
	return p.finish(column, t.start)
}

// interval reads INTERVAL 3 DAY, INTERVAL '3' DAY or INTERVAL '3 days'.
func (p *selectParser) interval() *Term {
	start := p.take().start
	count, unit, hasUnit := strings.Cut(strings.TrimSpace(p.take().Text), " ")
	if !hasUnit {
		unit = p.name("a unit, such as DAY")
	}
	unit = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s")
	return p.finish(&Term{Kind: IntervalTerm, Name: unit, Literal: Literal{Number, count}}, start)
}

func (p *selectParser) choice() *Term {
	start := p.take().start
	var subject *Term
	if !p.next.is("WHEN") {
		subject = p.term()
	}
	t := &Term{Kind: CaseTerm}
	for p.expect("WHEN"); ; p.take() {
		when := p.term()
		if subject != nil {
			when = p.testOf(when.At, Equal, subject, when)
		}
		p.expect("THEN")
		if t.Args = append(t.Args, when, p.term()); !p.next.is("WHEN") {
			break
		}
	}
	otherwise := p.literal(start, Null, "")
	if p.accept("ELSE") {
		otherwise = p.term()
	}
	p.expect("END")
	t.Args = append(t.Args, otherwise)
	return p.finish(t, start)
}

var (
	functions  = wordSet("COUNT SUM MIN MAX AVG COALESCE DATE_TRUNC")
	clockWords = wordSet("CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP")
)

func (p *selectParser) call() *Term {
	if !p.next.in(functions) {
		p.fail(fmt.Sprintf("%.40s() is not supported: the functions are count, sum, min, max, avg, coalesce and date_trunc. %s", p.next.Text, Beyond))
	}
	name := p.take()
	t := &Term{Kind: CallTerm, Name: strings.ToLower(name.Text)}
	p.expect("(")
	if t.Name != "count" || !p.accept("*") {
		t.Distinct = p.accept("DISTINCT")
		t.Args = commaList(p, p.term)
	}
	p.expect(")")
	return p.finish(t, name.start)
}
