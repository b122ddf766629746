package calc

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/value/wide"
)

// Arithmetic returns a with one of + - * / % and b. Division gives a double. text names the result in errors.
func Arithmetic(sign string, a, b *Expr, text string) (*Expr, error) {
	e := &Expr{op: sign, Text: text}
	switch x, y := a.Type, b.Type; {
	case x.Kind == column.Date && y.Kind == column.Date && sign == "-":
		e.Type, e.Args = bigintType, []*Expr{a, b}
	case x.Kind == column.Date && isWhole(y) && (sign == "+" || sign == "-"), isWhole(x) && y.Kind == column.Date && sign == "+":
		e.Type, e.Args = &column.Type{Kind: column.Date}, []*Expr{a, b}
	case isTime(x) && isTime(y) && sign == "-":
		return nil, errors.New("only dates can be subtracted: to test a duration, write a > b + INTERVAL 1 HOUR. " + syntax.Beyond)
	case isTime(x) || isTime(y):
		return nil, fmt.Errorf("%s %s %s has no meaning here: move a time with INTERVAL, as in t + INTERVAL 1 DAY", x, sign, y)
	case !IsNumber(x) || !IsNumber(y):
		return nil, fmt.Errorf("%s takes numbers, not %s and %s", sign, x, y)
	case sign == "/" || isFloat(x) || isFloat(y):
		e.Type, e.Args = doubleType, []*Expr{Convert(a, doubleType), Convert(b, doubleType)}
	case isWhole(x) && isWhole(y):
		e.Type, e.Args = bigintType, []*Expr{a, b}
	case sign == "*":
		x, y = asDecimal(narrowest(a)), asDecimal(narrowest(b))
		if x.Scale+y.Scale > column.MaxPrecision {
			return nil, fmt.Errorf("the product would have more than %d digits after the point: multiply a value by 1e0 first, which gives an approximate double", column.MaxPrecision)
		}
		e.Type, e.Args = decimal(x.Precision+y.Precision, x.Scale+y.Scale), []*Expr{Convert(a, x), Convert(b, y)}
	default:
		x, y = asDecimal(narrowest(a)), asDecimal(narrowest(b))
		scale := max(x.Scale, y.Scale)
		e.Type = decimal(max(x.Precision-x.Scale, y.Precision-y.Scale)+scale+1, scale)
		e.Args = []*Expr{Convert(a, e.Type), Convert(b, e.Type)}
	}
	switch e.Type.Layout() {
	case column.LayoutFloat:
		e.kernel = floatArithmetic
	case column.LayoutWide:
		e.kernel = wideArithmetic
	default:
		e.kernel = intArithmetic
	}
	return folded(e), nil
}

func intArithmetic(s *step) error {
	out := s.out.Ints
	a, b := s.args[0].Ints[:len(out)], s.args[1].Ints[:len(out)]
	switch s.expr.op {
	case "+":
		for i := range out {
			if out[i] = a[i] + b[i]; (a[i]^out[i])&(b[i]^out[i]) < 0 && s.counts(i) {
				return s.overflow()
			}
		}
	case "-":
		for i := range out {
			if out[i] = a[i] - b[i]; (a[i]^b[i])&(a[i]^out[i]) < 0 && s.counts(i) {
				return s.overflow()
			}
		}
	case "*":
		for i := range out {
			hi, lo := bits.Mul64(uint64(a[i]), uint64(b[i]))
			if out[i] = int64(lo); int64(hi)-(a[i]>>63&b[i])-(b[i]>>63&a[i]) != out[i]>>63 && s.counts(i) {
				return s.overflow()
			}
		}
	default:
		for i := range out {
			if b[i] == 0 {
				s.out.SetNull(i)
			} else {
				out[i] = a[i] % b[i]
			}
		}
	}
	if s.out.Type.Kind == column.Date {
		return s.checkYears(1)
	}
	return nil
}

func wideArithmetic(s *step) error {
	a, b, sign := s.args[0], s.args[1], s.expr.op[0]
	for i := range s.out.Wide {
		x, y, fits := a.Unscaled(i), b.Unscaled(i), true
		switch {
		case sign == '+':
			x, fits = wide.Add(x, y)
		case sign == '-':
			x, fits = wide.Add(x, wide.Negate(y))
		case sign == '*':
			x, fits = wide.Mul(x, y)
		case y == column.Int128{}:
			s.out.SetNull(i)
		default:
			x = wide.Rem(x, y)
		}
		if s.out.Wide[i] = x; !fits && s.counts(i) {
			return s.overflow()
		}
	}
	return nil
}

func floatArithmetic(s *step) error {
	out, sign := s.out.Floats, s.expr.op[0]
	a, b := s.args[0].Floats[:len(out)], s.args[1].Floats[:len(out)]
	for i := range out {
		switch sign {
		case '+':
			out[i] = a[i] + b[i]
		case '-':
			out[i] = a[i] - b[i]
		case '*':
			out[i] = a[i] * b[i]
		case '/':
			out[i] = a[i] / b[i]
		default:
			out[i] = math.Mod(a[i], b[i])
		}
		if math.IsInf(out[i], 0) && !math.IsInf(a[i], 0) && !math.IsInf(b[i], 0) && b[i] != 0 && s.counts(i) {
			return s.overflow()
		}
	}
	return nil
}
