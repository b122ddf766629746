package predicate

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/internal/sqlexpr"
)

// Column names a column, and builds tests of it.
//
// A value may be nil, a boolean, an integer, a float, a string, a []byte, a
// [time.Time] or another Column. Give a decimal as a string. A time.Time is
// converted to the table's zone. A value that does not suit the column is
// reported when the condition is used.
type Column string

// Eq tests for c = value.
func (c Column) Eq(value any) Expr { return c.test(sqlexpr.Equal, value) }

// Ne tests for c != value.
func (c Column) Ne(value any) Expr { return Not(c.Eq(value)) }

// Lt tests for c < value.
func (c Column) Lt(value any) Expr { return c.test(sqlexpr.Less, value) }

// Le tests for c <= value.
func (c Column) Le(value any) Expr { return c.test(sqlexpr.LessOrEqual, value) }

// Gt tests for c > value.
func (c Column) Gt(value any) Expr { return c.test(sqlexpr.Greater, value) }

// Ge tests for c >= value.
func (c Column) Ge(value any) Expr { return c.test(sqlexpr.GreaterOrEqual, value) }

// Between tests for low <= c <= high.
func (c Column) Between(low, high any) Expr { return And(c.Ge(low), c.Le(high)) }

// In tests for c being one of the values, none of which may be a Column.
func (c Column) In(values ...any) Expr { return c.test(sqlexpr.In, values...) }

// IsNull tests for c being null.
func (c Column) IsNull() Expr { return c.test(sqlexpr.IsNull) }

// Like tests c against a pattern, in which % stands for any text and _ for
// one character.
func (c Column) Like(pattern string) Expr { return c.test(sqlexpr.Like, pattern) }

func (c Column) test(op sqlexpr.Op, values ...any) Expr {
	n := &sqlexpr.Node{Op: op, Column: string(c), Values: make([]sqlexpr.Literal, len(values))}
	for i, v := range values {
		if n.Values[i] = literal(v); op == sqlexpr.In && n.Values[i].Kind == sqlexpr.Name {
			n.Values[i] = sqlexpr.Literal{Kind: sqlexpr.Invalid, Text: "a column inside IN"}
		}
	}
	return of(n)
}

// List is a bulk request: values to look for in any of some columns.
type List struct {
	Columns []string
	// Values are read as each column's type. One that is not of that type is
	// no error: it matches nothing in that column.
	Values []string
}

// Expr matches the rows in which any of the columns holds any of the values.
func (l List) Expr() Expr {
	values := make([]sqlexpr.Literal, len(l.Values))
	for i, v := range l.Values {
		values[i] = sqlexpr.Literal{Kind: sqlexpr.Listed, Text: v}
	}
	tests := make([]Expr, len(l.Columns))
	for i, name := range l.Columns {
		tests[i] = of(&sqlexpr.Node{Op: sqlexpr.In, Column: name, Values: values})
	}
	return Or(tests...)
}

func literal(value any) sqlexpr.Literal {
	switch v := value.(type) {
	case nil:
		return sqlexpr.Literal{Kind: sqlexpr.Null}
	case Column:
		return sqlexpr.Literal{Kind: sqlexpr.Name, Text: string(v)}
	case []byte:
		return sqlexpr.Literal{Kind: sqlexpr.Bytes, Text: string(v)}
	case time.Time:
		return sqlexpr.Literal{Kind: sqlexpr.Time, Text: v.Format(time.RFC3339Nano)}
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.String:
		return sqlexpr.Literal{Kind: sqlexpr.Text, Text: v.String()}
	case v.Kind() == reflect.Bool:
		return sqlexpr.Literal{Kind: sqlexpr.Boolean, Text: strconv.FormatBool(v.Bool())}
	case v.CanInt():
		return sqlexpr.Literal{Kind: sqlexpr.Number, Text: strconv.FormatInt(v.Int(), 10)}
	case v.CanUint():
		return sqlexpr.Literal{Kind: sqlexpr.Number, Text: strconv.FormatUint(v.Uint(), 10)}
	case v.CanFloat():
		text := strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return sqlexpr.Literal{Kind: sqlexpr.Text, Text: text}
		}
		return sqlexpr.Literal{Kind: sqlexpr.Number, Text: text}
	}
	return sqlexpr.Literal{Kind: sqlexpr.Invalid, Text: fmt.Sprintf("a Go %T", value)}
}
