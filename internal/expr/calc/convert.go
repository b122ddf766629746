package calc

import (
	"fmt"
	"math"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/wide"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

func isWhole(t *column.Type) bool { return t.Kind >= column.TinyInt && t.Kind <= column.BigInt }
func isFloat(t *column.Type) bool { return t.Layout() == column.LayoutFloat }
func isTime(t *column.Type) bool  { return t.Kind == column.Date || t.Layout() == column.LayoutTime }

// IsNumber reports whether a type can take part in arithmetic.
func IsNumber(t *column.Type) bool { return t.Kind >= column.TinyInt && t.Kind <= column.Decimal }

func decimal(precision, scale int) *column.Type {
	return &column.Type{Kind: column.Decimal, Precision: min(precision, column.MaxPrecision), Scale: scale}
}

// asDecimal returns the decimal that holds an exact number.
func asDecimal(t *column.Type) *column.Type {
	holder, _ := widen.Join(t, decimal(1, 0))
	if t.Kind == column.Decimal {
		return t
	}
	return holder
}

// Unify converts expressions to one type, as the branches of a choice or of a union need.
// Times take the zone of the first.
func Unify(list []*Expr) ([]*Expr, error) {
	var t *column.Type
	for _, constants := range []bool{false, true} {
		for _, e := range list {
			if e.IsBareNull() || (e.value != nil) != constants {
				continue
			}
			var err error
			if t, err = widened(t, e); err != nil {
				return nil, err
			}
		}
	}
	if t == nil {
		return list, nil
	}
	unified := make([]*Expr, len(list))
	for i, e := range list {
		var err error
		if e.isTextConstant() && isTime(t) || e.value != nil && e.Type.Kind == column.Timestamp && t.Kind == column.Timestamp && !e.value.IsNull(0) {
			// A written time is what the other branches' clocks show.
			if e, err = parsed(e.Literal().Text, t); err != nil {
				return nil, err
			}
		}
		unified[i] = Convert(e, t)
	}
	return unified, nil
}

// widened returns the type for the values of t, which may be nil, and those of e.
func widened(t *column.Type, e *Expr) (*column.Type, error) {
	other := e.Type
	switch {
	case t == nil:
		return other, nil
	case t.Equal(other), isTime(t) && e.isTextConstant():
		return t, nil
	case IsNumber(t) && IsNumber(other) && (isFloat(t) || isFloat(other)):
		return doubleType, nil
	case IsNumber(t) && IsNumber(other) && (t.Kind == column.Decimal || other.Kind == column.Decimal):
		a, b := asDecimal(t), asDecimal(narrowest(e))
		scale := max(a.Scale, b.Scale)
		return decimal(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale), nil
	case t.Layout() == column.LayoutTime && other.Layout() == column.LayoutTime:
		return &column.Type{Kind: column.Instant}, nil
	}
	if joined, ok := widen.Join(t, other); ok {
		return joined, nil
	}
	return nil, fmt.Errorf("%s and %s have no type in common", t, other)
}

// Convert returns e as a value of a type that [Unify] or widening would give it, or as the same instant in another zone.
func Convert(e *Expr, t *column.Type) *Expr {
	from := e.Type
	switch {
	case e.IsBareNull():
		return Null(t)
	case sameType(from, t):
		return e
	}
	c := &Expr{Type: t, Args: []*Expr{e}, Text: e.Text, op: "convert"}
	switch {
	case t.Kind == column.Decimal:
		c.kernel = rescale
	case t.Kind == column.Double && !isFloat(from):
		c.kernel = toDouble
	default:
		c.evaluate = reshape
	}
	if from.Layout() == column.LayoutTime {
		c.implies = func(l *filter.Leaf) *filter.Node {
			return filter.Within(0, from, append([]filter.Range{}, l.Ranges...), l.Null).Shifted(clock.Of(t), clock.Of(from))
		}
	} else if widen.Holds(t, from) && !t.Nested() && from.Kind != column.Char {
		c.implies = func(l *filter.Leaf) *filter.Node {
			return filter.AnyOf(l.Carry(0, from), filter.Within(0, from, nil, l.Null))
		}
	}
	return folded(c)
}

// Unpadded returns a char as a string, so that equal values have the same bytes.
func Unpadded(e *Expr) *Expr {
	if e.Type.Kind == column.Char {
		return Convert(e, stringType)
	}
	return e
}

// Comparable returns e in the type in which it is compared with other. A decimal meets a float as a double.
func Comparable(e, other *Expr) *Expr {
	if e.Type.Kind == column.Decimal && isFloat(other.Type) {
		return Convert(e, doubleType)
	}
	return e
}

// reshape makes the conversions that cannot fail.
func reshape(ev *Evaluator, e *Expr, out *column.Vector) (*column.Vector, error) {
	from := e.Args[0].Type
	v, err := ev.valueOf(e.Args[0])
	switch {
	case err != nil:
		return nil, err
	case from.Layout() == column.LayoutTime:
		return clock.Convert(v, clock.Of(from), e.Type, clock.Of(e.Type)), nil
	case from.Kind != column.Char:
		return out, widen.Append(out, v)
	}
	widen.AppendUnpadded(out, v)
	return out, nil
}

func rescale(s *step) error {
	in, out := s.args[0], s.out
	digits := out.Type.Scale - in.Type.Scale
	if out.Type.Layout() == column.LayoutInt { // The type was chosen to hold every value.
		factor := int64(wide.Pow10(digits).Lo)
		for i := range out.Ints {
			out.Ints[i] = in.Ints[i] * factor
		}
		return nil
	}
	for i := range out.Wide {
		n, fits := in.Unscaled(i), true
		if digits > 0 {
			n, fits = wide.Mul(n, wide.Pow10(digits))
		}
		if out.Wide[i] = n; !fits && s.counts(i) {
			return s.overflow()
		}
	}
	return nil
}

func toDouble(s *step) error {
	in, unit := s.args[0], math.Pow10(s.args[0].Type.Scale)
	for i := range s.out.Floats {
		s.out.Floats[i] = wide.Float(in.Unscaled(i)) / unit
	}
	return nil
}
