package filter

import (
	"math"

	"github.com/orcsmith/orcsmith/column"
)

// Convert returns the values of type to that equal v, a value of type from. If
// there are none, the range is empty and lies where v would. The two types must
// widen to one.
func Convert(v Value, from, to *column.Type) Range {
	fromFloat, toFloat := from.Layout() == column.LayoutFloat, to.Layout() == column.LayoutFloat
	switch {
	case from.Kind == column.Date && to.Kind != column.Date:
		const limit = math.MaxInt64/secondsPerDay - 1
		return Point(to, Time(min(max(int64(v.Num.Lo), -limit), limit)*secondsPerDay, 0))
	case from.Kind != column.Date && to.Kind == column.Date:
		days, rest := splitDays(v.Num.Hi)
		return around(to, Int(days), rest != 0 || v.Num.Lo != 0)
	case from.Scale == to.Scale && fromFloat == toFloat:
		return Point(to, v)
	}
	number := column.NewVector(&column.Type{Kind: column.Decimal, Precision: column.MaxPrecision, Scale: from.Scale})
	if fromFloat {
		number.Type = &column.Type{Kind: column.Double}
	}
	v.AppendTo(number)
	equal, _ := equalNumber(to, string(number.Format(nil, 0)))
	return equal
}

// Carry returns a test of another column that passes every value equal to one
// that passes l. It passes no null. The two types must widen to one.
func (l *Leaf) Carry(col int, to *column.Type) *Node {
	all, ranges := domain(l.Type), make([]Range, len(l.Ranges))
	for i, r := range l.Ranges {
		ranges[i] = Range{bottom, top}
		if r.isPoint(l.Type.Layout()) {
			ranges[i] = Convert(r.Lo, l.Type, to)
			continue
		}
		if r.Lo.Compare(all.Lo) > 0 {
			ranges[i].Lo = Convert(r.Lo, l.Type, to).Lo
		}
		if r.Hi.Compare(all.Hi) < 0 {
			ranges[i].Hi = Convert(r.Hi, l.Type, to).Lo
		}
	}
	return Within(col, to, ranges, false)
}

// Everything returns the range of all values of any type.
func Everything() Range { return Range{bottom, top} }
