package predicate

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// Column names a column, and builds tests of it.
//
// A value may be nil, a boolean, an integer, a float, a string, a []byte, a
// [time.Time] or another Column. Give a decimal as a string. A time.Time is
// converted to the table's zone. A value that does not suit the column is
// reported when the condition is used.
type Column string

// Eq tests for c = value.
func (c Column) Eq(value any) Expr { return c.test(syntax.Equal, value) }

// Ne tests for c != value.
func (c Column) Ne(value any) Expr { return Not(c.Eq(value)) }

// Lt tests for c < value.
func (c Column) Lt(value any) Expr { return c.test(syntax.Less, value) }

// Le tests for c <= value.
func (c Column) Le(value any) Expr { return c.test(syntax.LessOrEqual, value) }

// Gt tests for c > value.
func (c Column) Gt(value any) Expr { return c.test(syntax.Greater, value) }

// Ge tests for c >= value.
func (c Column) Ge(value any) Expr { return c.test(syntax.GreaterOrEqual, value) }

// Between tests for low <= c <= high.
func (c Column) Between(low, high any) Expr { return And(c.Ge(low), c.Le(high)) }

// In tests for c being one of the values, none of which may be a Column.
func (c Column) In(values ...any) Expr { return c.test(syntax.In, values...) }

// IsNull tests for c being null.
func (c Column) IsNull() Expr { return c.test(syntax.IsNull) }

// Like tests c against a pattern, in which % stands for any text and _ for
// one character.
func (c Column) Like(pattern string) Expr { return c.test(syntax.Like, pattern) }

func (c Column) test(op syntax.Op, values ...any) Expr {
	n := &syntax.Node{Op: op, Column: string(c), Values: make([]syntax.Literal, len(values))}
	for i, v := range values {
		if n.Values[i] = literal(v); op == syntax.In && n.Values[i].Kind == syntax.Name {
			n.Values[i] = syntax.Literal{Kind: syntax.Invalid, Text: "a column inside IN"}
		}
	}
	return of(n)
}

func literal(value any) syntax.Literal {
	switch v := value.(type) {
	case nil:
		return syntax.Literal{Kind: syntax.Null}
	case Column:
		return syntax.Literal{Kind: syntax.Name, Text: string(v)}
	case []byte:
		return syntax.Literal{Kind: syntax.Bytes, Text: string(v)}
	case time.Time:
		return syntax.Literal{Kind: syntax.Time, Text: v.Format(time.RFC3339Nano)}
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return syntax.Literal{Kind: syntax.Text, Text: v.String()}
	case v.Kind() == reflect.Bool:
		return syntax.Literal{Kind: syntax.Boolean, Text: strconv.FormatBool(v.Bool())}
	case v.CanInt():
		return syntax.Literal{Kind: syntax.Number, Text: strconv.FormatInt(v.Int(), 10)}
	case v.CanUint():
		return syntax.Literal{Kind: syntax.Number, Text: strconv.FormatUint(v.Uint(), 10)}
	case v.CanFloat():
		text := strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return syntax.Literal{Kind: syntax.Text, Text: text}
		}
		return syntax.Literal{Kind: syntax.Number, Text: text}
	}
	return syntax.Literal{Kind: syntax.Invalid, Text: fmt.Sprintf("a Go %T", value)}
}
