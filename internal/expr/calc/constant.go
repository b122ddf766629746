package calc

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

var (
	booleanType = &column.Type{Kind: column.Boolean}
	bigintType  = &column.Type{Kind: column.BigInt}
	doubleType  = &column.Type{Kind: column.Double}
	stringType  = &column.Type{Kind: column.String}
	// nullType is that of a bare NULL, which takes the type of whatever it meets.
	nullType = &column.Type{Kind: column.Int}
)

func constant(v *column.Vector) *Expr {
	e := &Expr{Type: v.Type, op: "NULL", value: column.NewVector(v.Type)}
	if e.value.AppendRange(v, 0, 1); v.IsNull(0) {
		return e
	}
	e.op = "=" + string(clock.Of(v.Type).Format(nil, v, 0))
	if v := e.value; v.Type.Layout() == column.LayoutBytes && v.Dict == nil {
		v.Dict, v.Codes, v.Strings = new(v.Strings), []int32{0}, column.Strings{}
	}
	return e
}

// Null returns the null of a type.
func Null(t *column.Type) *Expr {
	v := column.NewVector(t)
	v.AppendNulls(1)
	return constant(v)
}

// IsBareNull reports whether e is a NULL that has no type yet.
func (e *Expr) IsBareNull() bool { return e.value != nil && e.Type == nullType }

func (e *Expr) isTextConstant() bool {
	return e.value != nil && e.Type.Kind == column.String && !e.value.IsNull(0)
}

// Constant returns a literal's value. A time is a date if isDate is set, an instant if it has an offset, and else on the zone's clocks.
func Constant(l syntax.Literal, isDate bool, zone string) (*Expr, error) {
	v := column.NewVector(stringType)
	switch l.Kind {
	case syntax.Null:
		return Null(nullType), nil
	case syntax.Number:
		return number(l.Text)
	case syntax.Time:
		t := &column.Type{Kind: column.Timestamp}
		if isDate {
			t.Kind = column.Date
		} else if filter.HasOffset(l.Text) {
			t.Kind = column.Instant
		}
		return parsed(l.Text, clock.Zoned(t, zone))
	case syntax.Boolean:
		return parsed(l.Text, booleanType)
	case syntax.Bytes:
		v.Type = &column.Type{Kind: column.Binary}
	}
	v.AppendBytes([]byte(l.Text))
	return constant(v), nil
}

// parsed reads text as a condition would, if that compared it with a column of the type.
func parsed(text string, t *column.Type) (*Expr, error) {
	equal := filter.Binder{}.Listed(t, text)
	if len(equal) == 0 {
		return nil, fmt.Errorf("%.60q is no %s", text, t)
	}
	v := column.NewVector(t)
	equal[0].Lo.AppendTo(v)
	return constant(v), nil
}

func number(text string) (*Expr, error) {
	whole, fraction, hasPoint := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	digits := len(strings.TrimLeft(whole, "0")) + len(fraction)
	t := &column.Type{Kind: column.Decimal, Precision: max(digits, 1), Scale: len(fraction)}
	if _, err := strconv.ParseInt(text, 10, 64); err == nil && !hasPoint {
		t = bigintType
	} else if strings.ContainsAny(text, "eE") {
		t = doubleType
	} else if digits > column.MaxPrecision {
		return nil, fmt.Errorf("%.50s has more than %d digits: end it with e0 for an approximate number", text, column.MaxPrecision)
	}
	return parsed(text, t)
}

// Literal returns a constant as a condition spells it.
func (e *Expr) Literal() syntax.Literal {
	v := e.value
	switch {
	case v.IsNull(0):
		return syntax.Literal{}
	case v.Type.Layout() == column.LayoutBytes:
		return syntax.Literal{Kind: syntax.Text, Text: string(v.Bytes(0))}
	}
	l := syntax.Literal{Kind: syntax.Number, Text: string(clock.Of(v.Type).Format(nil, v, 0))}
	if v.Type.Kind == column.Boolean {
		l.Kind = syntax.Boolean
	} else if isTime(v.Type) {
		l.Kind = syntax.Time
	}
	if v.Type.Kind == column.Instant {
		l.Text += "Z"
	}
	return l
}

// narrowest returns the least type for a whole constant, so that arithmetic with it need not be wide.
func narrowest(e *Expr) *column.Type {
	if e.value == nil || !isWhole(e.Type) {
		return e.Type
	}
	t := decimal(len(strings.TrimPrefix(strconv.FormatInt(e.value.Ints[0], 10), "-")), 0)
	if widen.Holds(t, e.Type) {
		return e.Type
	}
	return t
}
