package splits

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// Tree is a condition as an engine sends it. docs/splits.md lists the nodes.
type Tree struct {
	Op     string `json:"op"`
	Args   []Tree `json:"args"`
	Column string `json:"column"`
	// Values are nil, bool, string, json.Number, []byte, or a map with the member base64.
	Values []any `json:"values"`
}

var (
	joiners = map[string]syntax.Op{"and": syntax.And, "or": syntax.Or}
	tests   = map[string]syntax.Op{
		"=": syntax.Equal, "<": syntax.Less, "<=": syntax.LessOrEqual, ">": syntax.Greater, ">=": syntax.GreaterOrEqual,
		"in": syntax.In, "is_null": syntax.IsNull, "starts_with": syntax.Like, "ends_with": syntax.Like, "contains": syntax.Like,
	}
	likePatterns = map[string]string{"starts_with": "%s%%", "ends_with": "%%%s", "contains": "%%%s%%"}
	likeEscaper  = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)
)

// Expr returns the tree as a condition on a schema. timeUnit is s, ms or us if the engine cuts
// times to that unit before it tests them, and otherwise ns or empty.
func (t *Tree) Expr(schema *column.Schema, timeUnit string) (syntax.Expr, error) {
	digits, known := map[string]int{"s": 0, "ms": 3, "us": 6, "ns": nanoDigits}[cmp.Or(timeUnit, "ns")]
	if !known {
		return syntax.Expr{}, fault.Usage("unknown time_unit %.20q: use s, ms, us or ns", timeUnit)
	}
	if t == nil {
		return syntax.Expr{}, nil
	}
	n, err := t.node(schema, digits)
	return syntax.Of(n), err
}

func (t *Tree) node(schema *column.Schema, timeDigits int) (*syntax.Node, error) {
	if op, ok := tests[t.Op]; ok && len(t.Args) == 0 {
		return t.test(op, schema, timeDigits)
	}
	joiner, joins := joiners[t.Op]
	if !joins && (t.Op != "not" || len(t.Args) != 1) || t.Column != "" || len(t.Values) > 0 {
		return nil, fault.Usage("filter: a node with op %.20q is not valid: and and or take args, not takes one, "+
			"and =, <, <=, >, >=, in, is_null, starts_with, ends_with and contains take a column and values", t.Op)
	}
	args := make([]*syntax.Node, len(t.Args))
	for i := range t.Args {
		var err error
		if args[i], err = t.Args[i].node(schema, timeDigits); err != nil {
			return nil, err
		}
	}
	if joins {
		return syntax.Combine(joiner, args...), nil
	}
	return syntax.Negate(args[0]), nil
}

func (t *Tree) test(op syntax.Op, schema *column.Schema, timeDigits int) (*syntax.Node, error) {
	col, err := fault.Column(schema, t.Column)
	if err != nil {
		return nil, err
	}
	switch count := len(t.Values); {
	case op == syntax.IsNull && count > 0:
		return nil, fault.Usage("filter: is_null takes no values")
	case op != syntax.IsNull && op != syntax.In && count != 1:
		return nil, fault.Usage("filter: %s takes one value, and has %d for column %q", t.Op, count, t.Column)
	}
	field := schema.Fields[col]
	n := &syntax.Node{Op: op, Column: field.Name, Values: make([]syntax.Literal, len(t.Values))}
	for i, value := range t.Values {
		if n.Values[i], err = literal(value, field.Type); err != nil {
			return nil, fault.Usage("filter: column %q is %s: %w", field.Name, field.Type, err)
		}
	}
	switch {
	case op == syntax.Like && field.Type.Layout() != column.LayoutBytes:
		return nil, fault.Usage("filter: %s needs text, and column %q is %s", t.Op, field.Name, field.Type)
	case op == syntax.Like:
		n.Values[0].Text = fmt.Sprintf(likePatterns[t.Op], likeEscaper.Replace(n.Values[0].Text))
		n.Values = append(n.Values, syntax.Literal{Kind: syntax.Text, Text: `\`})
	case len(n.Values) > 0 && timeDigits < nanoDigits && (field.Type.Kind == column.Timestamp || field.Type.Kind == column.Instant):
		return testCutTimes(n, timeDigits)
	}
	return n, nil
}

func literal(value any, t *column.Type) (syntax.Literal, error) {
	var text string
	switch v := value.(type) {
	case nil:
		return syntax.Literal{Kind: syntax.Null}, nil
	case bool:
		return syntax.Literal{Kind: syntax.Boolean, Text: strconv.FormatBool(v)}, nil
	case []byte:
		return syntax.Literal{Kind: syntax.Bytes, Text: string(v)}, nil
	case map[string]any:
		encoded, ok := v["base64"].(string)
		data, err := base64.StdEncoding.DecodeString(encoded)
		if !ok || err != nil {
			return syntax.Literal{}, errors.New(`bytes must be given as {"base64": "..."}`)
		}
		return literal(data, t)
	case json.Number:
		text = v.String()
	case string:
		text = v
	default:
		return syntax.Literal{}, errors.New("a value must be a string, a number, true, false or null")
	}
	if t.Layout() == column.LayoutFloat {
		// Languages print one float in different ways, and a condition finds it only by Go's.
		bits := 64
		if t.Kind == column.Float {
			bits = 32
		}
		if f, err := strconv.ParseFloat(text, bits); err == nil {
			text = strconv.FormatFloat(f, 'g', -1, bits)
		}
	}
	return syntax.Literal{Kind: syntax.Text, Text: text}, nil
}
