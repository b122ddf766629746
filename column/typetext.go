package column

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxTypeDepth = 100

var kindNames = [...]string{
	Boolean: "boolean", TinyInt: "tinyint", SmallInt: "smallint", Int: "int", BigInt: "bigint",
	Float: "float", Double: "double", Decimal: "decimal", String: "string", Char: "char",
	Varchar: "varchar", Binary: "binary", Date: "date", Timestamp: "timestamp",
	Instant: "timestamp with local time zone", Struct: "struct", List: "array", Map: "map", Union: "uniontype",
}

// String returns the kind's name as ORC spells it.
func (k Kind) String() string {
	if k == 0 || int(k) >= len(kindNames) {
		return "kind(" + strconv.Itoa(int(k)) + ")"
	}
	return kindNames[k]
}

// String returns the type as ORC spells it, such as decimal(12,4).
func (t *Type) String() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Char || t.Kind == Varchar:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Length)
	case !t.Nested():
		return t.Kind.String()
	}
	members := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		members[i] = f.Type.String()
		if t.Kind == Struct {
			members[i] = quoteName(f.Name) + ":" + members[i]
		}
	}
	return t.Kind.String() + "<" + strings.Join(members, ",") + ">"
}

func quoteName(name string) string {
	if name != "" && strings.IndexFunc(name, func(r rune) bool { return !isWordRune(r) }) < 0 {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func isWordRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// ParseType reads a type as ORC spells it. A member's name goes in backquotes
// if it has spaces or punctuation. A bare decimal is decimal(38,10).
func ParseType(text string) (*Type, error) {
	p := typeParser{text: text}
	t := p.parseType(0)
	if p.skipSpaces(); p.pos < len(text) {
		p.fail("the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	return t, nil
}

// ParseSchema reads a schema such as struct<id:bigint,name:string>.
func ParseSchema(text string) (*Schema, error) {
	t, err := ParseType(text)
	if err != nil {
		return nil, err
	}
	if t.Kind != Struct {
		return nil, fmt.Errorf("schema %q: want struct<name:type,...>", text)
	}
	return &Schema{Fields: t.Fields}, nil
}

// typeParser remembers its first error, so callers check once.
type typeParser struct {
	text string
	pos  int
	err  error
}

func (p *typeParser) fail(want string) {
	if p.err == nil {
		p.err = fmt.Errorf("type %q, character %d: want %s", p.text, p.pos+1, want)
	}
}

func (p *typeParser) skipSpaces() {
	p.pos = len(p.text) - len(strings.TrimLeft(p.text[p.pos:], " \t\r\n"))
}

func (p *typeParser) accept(token string) bool {
	p.skipSpaces()
	end := p.pos + len(token)
	if p.err != nil || end > len(p.text) || !strings.EqualFold(p.text[p.pos:end], token) {
		return false
	}
	p.pos = end
	return true
}

func (p *typeParser) expect(token string) {
	if !p.accept(token) {
		p.fail(strconv.Quote(token))
	}
}

func (p *typeParser) word() string {
	p.skipSpaces()
	start := p.pos
	p.pos = len(p.text) - len(strings.TrimLeftFunc(p.text[start:], isWordRune))
	return p.text[start:p.pos]
}

func (p *typeParser) number(low, high int) int {
	start := p.pos
	n, err := strconv.Atoi(p.word())
	if err != nil || n < low || n > high {
		p.pos = start
		p.fail(fmt.Sprintf("a number from %d to %d", low, high))
	}
	return n
}

func (p *typeParser) name() string {
	if !p.accept("`") {
		length := strings.IndexAny(p.text[p.pos:], ":,<>")
		if length <= 0 {
			p.fail("name:type")
			return ""
		}
		p.pos += length
		return strings.TrimSpace(p.text[p.pos-length : p.pos])
	}
	var name strings.Builder
	for {
		part, rest, closed := strings.Cut(p.text[p.pos:], "`")
		if !closed {
			p.fail("a closing backquote")
			return ""
		}
		name.WriteString(part)
		p.pos += len(part) + 1
		if !strings.HasPrefix(rest, "`") {
			return name.String()
		}
		name.WriteByte('`')
		p.pos++
	}
}

func (p *typeParser) parseType(depth int) *Type {
	start := p.pos
	t := &Type{Kind: Kind(max(0, slices.Index(kindNames[:], strings.ToLower(p.word()))))}
	switch {
	case t.Kind == 0:
		p.pos = start
		p.fail("a type: " + strings.Join(kindNames[1:], ", "))
	case depth > maxTypeDepth:
		p.fail(fmt.Sprintf("at most %d levels of nesting", maxTypeDepth))
	case t.Kind == Timestamp && p.accept("with local time zone"):
		t.Kind = Instant
	case t.Kind == Decimal:
		p.parseDigits(t)
	case t.Kind == Char || t.Kind == Varchar:
		p.expect("(")
		t.Length = p.number(1, 1<<31-1)
		p.expect(")")
	case t.Nested():
		p.parseMembers(t, depth)
	}
	return t
}

func (p *typeParser) parseDigits(t *Type) {
	t.Precision, t.Scale = MaxPrecision, 10
	if !p.accept("(") {
		return
	}
	t.Precision, t.Scale = p.number(1, MaxPrecision), 0
	if p.accept(",") {
		t.Scale = p.number(0, t.Precision)
	}
	p.expect(")")
}

func (p *typeParser) parseMembers(t *Type, depth int) {
	p.expect("<")
	if t.Kind == Struct && p.accept(">") {
		return
	}
	for more := true; more; more = p.accept(",") {
		var f Field
		if t.Kind == Struct {
			f.Name = p.name()
			p.expect(":")
		}
		f.Type = p.parseType(depth + 1)
		t.Fields = append(t.Fields, f)
	}
	if t.Kind == List && len(t.Fields) != 1 || t.Kind == Map && len(t.Fields) != 2 {
		p.fail("array<type> or map<type,type>")
	}
	p.expect(">")
}

// annotatedType is the JSON form of a type with attributes, which are keyed by
// the pre-order position of the type that carries them.
type annotatedType struct {
	Type       string                    `json:"type"`
	Attributes map[int]map[string]string `json:"attributes"`
}

func (t *Type) preorder(list []*Type) []*Type {
	list = append(list, t)
	for _, f := range t.Fields {
		list = f.Type.preorder(list)
	}
	return list
}

// MarshalJSON writes the type's spelling, within an object if it has attributes.
func (t *Type) MarshalJSON() ([]byte, error) {
	a := annotatedType{Type: t.String(), Attributes: map[int]map[string]string{}}
	for i, node := range t.preorder(nil) {
		if len(node.Attributes) > 0 {
			a.Attributes[i] = node.Attributes
		}
	}
	if len(a.Attributes) == 0 {
		return json.Marshal(a.Type)
	}
	return json.Marshal(a)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Type) UnmarshalJSON(data []byte) error {
	var a annotatedType
	if json.Unmarshal(data, &a.Type) != nil {
		if err := json.Unmarshal(data, &a); err != nil {
			return err
		}
	}
	parsed, err := ParseType(a.Type)
	if err != nil {
		return err
	}
	for i, node := range parsed.preorder(nil) {
		node.Attributes = a.Attributes[i]
	}
	*t = *parsed
	return nil
}
