package filter

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// number is an exact decimal: 0.digits times ten to the power of point. The
// digits neither start nor end with a zero, so zero has none.
type number struct {
	negative bool
	digits   string
	point    int
}

// parseNumber reads text that satisfies [syntax.IsNumber].
func parseNumber(text string) number {
	n := number{negative: text[0] == '-'}
	mantissa := strings.TrimLeft(text, "+-")
	if e := strings.IndexAny(mantissa, "eE"); e >= 0 {
		exponent, _ := strconv.ParseInt(mantissa[e+1:], 10, 31) // saturates, far beyond any type
		mantissa, n.point = mantissa[:e], int(exponent)
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return number{}
	}
	n.point += len(digits) - len(fraction)
	n.digits = strings.TrimRight(digits, "0")
	return n
}

func (n number) sign() int {
	if n.negative {
		return -1
	}
	return min(len(n.digits), 1)
}

func (n number) compare(m number) int {
	if n.sign() != m.sign() {
		return cmp.Compare(n.sign(), m.sign())
	}
	return n.sign() * cmp.Or(cmp.Compare(n.point, m.point), strings.Compare(n.digits, m.digits))
}

func equalNumber(t *column.Type, text string) (Range, bool) {
	isFloat := t.Layout() == column.LayoutFloat
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && !isFloat && t.Scale == 0 {
		return Point(t, Int(n)), true
	}
	switch {
	case !syntax.IsNumber(text):
		return equalNonFinite(t, text)
	case isFloat:
		return equalFloat(t, text), true
	}
	return equalFixed(t, parseNumber(text)), true
}

func equalNonFinite(t *column.Type, text string) (Range, bool) {
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !math.IsNaN(f) && !math.IsInf(f, 0):
		return Range{}, false
	case t.Layout() == column.LayoutFloat:
		return Point(t, Float(f)), true
	}
	return beyond(f < 0), true
}

func beyond(negative bool) Range {
	if negative {
		return Range{bottom, bottom}
	}
	return Range{top, top}
}

func equalFixed(t *column.Type, n number) Range {
	if n.digits == "" {
		return Point(t, Int(0))
	}
	whole := max(0, n.point+t.Scale)
	if whole > column.MaxPrecision {
		return beyond(n.negative)
	}
	between := whole < len(n.digits)
	digits := n.digits[:min(whole, len(n.digits))] + strings.Repeat("0", max(0, whole-len(n.digits)))
	floor, _ := new(big.Int).SetString("0"+digits, 10)
	if n.negative && between {
		floor.Not(floor) // -floor - 1
	} else if n.negative {
		floor.Neg(floor)
	}
	low := new(big.Int).And(floor, new(big.Int).SetUint64(math.MaxUint64))
	return around(t, Wide(column.Int128{Lo: low.Uint64(), Hi: floor.Rsh(floor, 64).Int64()}), between)
}

// exactFloatDigits is enough to print any float64 without rounding.
const exactFloatDigits = 767

// equalFloat takes a literal for the nearest float only if that float prints
// as the literal. So 0.1 finds the float shown as 0.1, but 9007199254740993
// does not find 9007199254740992.
func equalFloat(t *column.Type, text string) Range {
	bits := 64
	if t.Kind == column.Float {
		bits = 32
	}
	n := parseNumber(text)
	nearest, _ := strconv.ParseFloat(text, bits) // infinite if out of range
	printed := func(decimals int) number { return parseNumber(strconv.FormatFloat(nearest, 'e', decimals, bits)) }
	var above bool
	switch {
	case math.IsInf(nearest, 0):
		above = nearest < 0
	case n == printed(-1) || n == printed(min(len(n.digits)-1, exactFloatDigits)):
		return Point(t, Float(nearest))
	default:
		above = n.compare(printed(exactFloatDigits)) > 0
	}
	floor := FloatRank(nearest)
	if !above {
		floor--
	}
	return around(t, Int(floor), true)
}
