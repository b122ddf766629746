package syntax

import (
	"strconv"
	"strings"
)

// keywords end a term, so only in quotes are they names.
var keywords = wordSet("SELECT FROM WHERE GROUP HAVING ORDER LIMIT UNION JOIN INNER LEFT ON USING AS CASE WHEN THEN ELSE DISTINCT ALL ASC DESC")

// unsupported are the words that start SQL which we do not run. They may name a column, but are no alias without AS.
var unsupported = wordSet("WITH RIGHT FULL OUTER CROSS NATURAL LATERAL ASOF SEMI ANTI POSITIONAL EXCEPT INTERSECT OFFSET FETCH OVER FILTER WITHIN WINDOW QUALIFY " +
	"ILIKE SIMILAR COLLATE AT EXCLUDE PIVOT UNPIVOT TABLESAMPLE VALUES INTO FOR INSERT UPDATE DELETE MERGE CREATE DROP ALTER COPY SHOW DESCRIBE SET")

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func (t Token) in(words map[string]bool) bool {
	return t.Kind == WordToken && words[strings.ToUpper(t.Text)]
}

func (t Token) isName() bool {
	return t.Kind == NameToken || t.Kind == WordToken && !t.in(reserved) && !t.in(keywords)
}

// ParseSelect reads one statement. An error is of class fault.ErrUsage and gives the position.
func ParseSelect(src string) (*Statement, error) {
	p := &selectParser{parser: parser{src: src, mode: statement, next: lex(src, 0, statement)}}
	s := &Statement{Text: src, Limit: -1, Selects: []*Select{p.selectClause()}}
	for p.accept("UNION") {
		if !p.accept("ALL") {
			p.refuse("UNION without ALL")
		}
		s.Selects = append(s.Selects, p.selectClause())
	}
	if p.accept("ORDER") {
		p.expect("BY")
		s.OrderBy = commaList(p, p.ordering)
	}
	if p.accept("LIMIT") {
		s.Limit = p.count()
	}
	if p.accept(";") && p.next.Kind != endToken {
		p.refuse("a second statement")
	}
	if p.next.Kind != endToken {
		p.expected("the end of the statement")
	}
	if p.err != nil {
		return nil, p.err
	}
	return s, nil
}

// selectParser reads statements. It also knows where the last token ended.
type selectParser struct {
	parser
	end    int
	tables int
}

// maxTables keeps the depth of a plan, and the work of making it, in bounds.
const maxTables = 1000

func (p *selectParser) take() Token {
	p.end = p.next.end
	return p.parser.take()
}

func (p *selectParser) accept(text string) bool {
	if !p.next.is(text) {
		return false
	}
	p.take()
	return true
}

func (p *selectParser) expect(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

func (p *selectParser) peek() Token { return lex(p.src, p.next.end, p.mode) }

func (p *selectParser) refuse(what string) { p.fail(what + " is not supported. " + Beyond) }

// expected tells SQL that we do not run from a slip.
func (p *selectParser) expected(what string) {
	switch t := p.next; {
	case t.in(unsupported), t.is("ALL"), t.is("DISTINCT"), t.is("ON") && p.peek().is("("):
		p.refuse(strings.ToUpper(t.Text) + " here")
	case t.is("SELECT"), t.is("(") && p.peek().is("SELECT"):
		p.refuse("a subquery")
	case t.Kind == SymbolToken && strings.Contains("|:[{&^~?", t.Text):
		p.refuse("the sign " + t.Text)
	default:
		p.parser.expected(what)
	}
}

func commaList[T any](p *selectParser, one func() T) []T {
	list := []T{one()}
	for p.next.is(",") {
		if after := p.peek(); after.is("FROM") && !lex(p.src, after.end, p.mode).is(",") && !lex(p.src, after.end, p.mode).is("FROM") {
			p.fail("nothing follows this comma: take it out")
		}
		p.take()
		list = append(list, one())
	}
	return list
}

func (p *selectParser) selectClause() *Select {
	s := &Select{At: p.next.start}
	p.expect("SELECT")
	if s.Distinct = p.accept("DISTINCT"); !s.Distinct {
		p.accept("ALL")
	}
	if p.next.is("TOP") && p.peek().Kind == numberToken {
		p.fail("TOP is not supported: end the statement with LIMIT " + p.peek().Text)
	}
	s.Items = commaList(p, p.item)
	p.expect("FROM")
	s.From = []Source{p.source()}
	for p.next.is("JOIN") || p.next.is("INNER") || p.next.is("LEFT") {
		s.From = append(s.From, p.join())
	}
	if p.next.is(",") {
		p.fail("a list of tables is not supported: write JOIN ... ON. " + Beyond)
	}
	if p.accept("WHERE") {
		s.Where = p.term()
	}
	if p.accept("GROUP") {
		p.expect("BY")
		s.GroupBy = commaList(p, p.term)
	}
	if p.accept("HAVING") {
		s.Having = p.term()
	}
	return s
}

func (p *selectParser) item() Item {
	if start := p.next.start; p.accept("*") {
		return Item{Term: p.finish(&Term{Kind: StarTerm}, start)}
	}
	item := Item{Term: p.term()}
	if item.Kind != StarTerm {
		item.Alias = p.alias()
	}
	return item
}

func (p *selectParser) alias() string {
	if p.accept("AS") || p.next.isName() && !p.next.in(unsupported) {
		return p.name("a name")
	}
	return ""
}

func (p *selectParser) name(what string) string {
	if !p.next.isName() || p.next.Text == "" {
		if p.next.in(keywords) || p.next.in(reserved) {
			what += ", in double quotes if it is a word of SQL"
		}
		p.expected(what)
	}
	return p.take().Text
}

func (p *selectParser) source() Source {
	s := Source{At: p.next.start}
	if p.tables++; p.tables > maxTables {
		p.fail("a statement may name " + strconv.Itoa(maxTables) + " tables at most")
	}
	if p.next.Kind == textToken && p.next.Text != "" {
		s.Table = p.take().Text
	} else if s.Table = p.name("a table, such as 'lake/cdr'"); p.next.is("(") {
		p.refuse("a function as a table")
	} else if p.next.Kind == SymbolToken && strings.Contains("/.:-", p.next.Text) {
		p.fail("write the table in single quotes")
	}
	s.Alias = p.alias()
	return s
}

func (p *selectParser) join() Source {
	left := p.accept("LEFT")
	if left {
		p.accept("OUTER")
	} else {
		p.accept("INNER")
	}
	p.expect("JOIN")
	s := p.source()
	if s.Left = left; p.accept("USING") {
		p.expect("(")
		s.Using = commaList(p, func() string { return p.name("a column's name") })
		p.expect(")")
		return s
	}
	p.expect("ON")
	s.On = p.term()
	return s
}

func (p *selectParser) ordering() Ordering {
	o := Ordering{Term: p.term()}
	if o.Descending = p.accept("DESC"); !o.Descending {
		p.accept("ASC")
	}
	if p.accept("NULLS") {
		if o.NullsFirst = p.accept("FIRST"); !o.NullsFirst {
			p.expect("LAST")
		}
	}
	return o
}

func (p *selectParser) count() int64 {
	n, err := strconv.ParseInt(p.next.Text, 10, 64)
	if err != nil || p.next.Kind != numberToken {
		p.expected("a whole number")
	}
	p.take()
	return n
}
