package group

import (
	"math"
	"math/bits"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
	"github.com/orcsmith/orcsmith/internal/base/simd"
	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/value/wide"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// exactSum sums or averages whole numbers and decimals.
type exactSum struct {
	Aggregate
	scale  int
	totals []exactTotal
}

type exactTotal struct {
	sum   column.Int128
	count int64
}

func (t *exactTotal) add(n int64) {
	lo, carry := bits.Add64(t.sum.Lo, uint64(n), 0)
	t.sum = column.Int128{Lo: lo, Hi: t.sum.Hi + n>>63 + int64(carry)}
}

func (s *exactSum) grow(groups int) { s.totals = grown(s.totals, groups) }
func (s *exactSum) memory() int64   { return 24 * int64(cap(s.totals)) }

func (s *exactSum) add(groups []int32, v *column.Vector) error {
	totals, isWide := s.totals, v.Type.Layout() == column.LayoutWide
	for i, g := range groups {
		if v.IsNull(i) {
			continue
		}
		t := &totals[g]
		if t.count++; !isWide { // No table has enough rows for such values to reach 38 digits.
			t.add(v.Ints[i])
			continue
		}
		var fits bool
		if t.sum, fits = wide.Add(t.sum, v.Wide[i]); !fits {
			return calc.Overflow(s.Text, &column.Type{Kind: column.Decimal, Precision: column.MaxPrecision, Scale: s.scale})
		}
	}
	return nil
}

// addRuns takes values that are so small that 64 bits hold the sum of all.
func (s *exactSum) addRuns(groups, starts []int32, v *column.Vector) bool {
	if v.Type.Layout() == column.LayoutWide || bitmap.HasNulls(v.Valid, v.Len) {
		return false
	}
	values := v.Ints[:len(groups)]
	if low, high, _ := simd.Bounds(values); high > math.MaxInt64/int64(len(values)) || low < math.MinInt64/int64(len(values)) {
		return false
	}
	for run, start := range starts {
		end, sum := endOf(starts, run, len(values)), int64(0)
		for _, n := range values[start:end] {
			sum += n
		}
		t := &s.totals[groups[start]]
		t.add(sum)
		t.count += int64(end) - int64(start)
	}
	return true
}

func (s *exactSum) results(dst *column.Vector, from, to int) error {
	for _, t := range s.totals[from:to] {
		switch _, narrow := wide.Int64(t.sum); {
		case t.count == 0:
			dst.AppendNulls(1)
		case s.Function == Avg:
			dst.AppendFloat(wide.Float(t.sum) / (float64(t.count) * math.Pow10(s.scale)))
		case s.Type.Kind == column.BigInt && !narrow:
			return calc.Overflow(s.Text, s.Type)
		default:
			dst.AppendUnscaled(t.sum)
		}
	}
	return nil
}

// floatSum also sums what each addition rounds off. The result then hardly ever depends on the
// order of the rows, which a compaction changes.
type floatSum struct {
	Aggregate
	totals []floatTotal
}

type floatTotal struct {
	sum, lost float64
	count     int64
}

func (s *floatSum) grow(groups int) { s.totals = grown(s.totals, groups) }
func (s *floatSum) memory() int64   { return 24 * int64(cap(s.totals)) }

func (s *floatSum) add(groups []int32, v *column.Vector) error {
	for i, g := range groups {
		if v.IsNull(i) {
			continue
		}
		t, f := &s.totals[g], v.Floats[i]
		if v.Type.Kind == column.Float {
			f = widen.Double(f)
		}
		sum := t.sum + f
		if math.IsInf(sum, 0) && !math.IsInf(t.sum, 0) && !math.IsInf(f, 0) {
			return calc.Overflow(s.Text, s.Type)
		}
		part := sum - t.sum
		*t = floatTotal{sum, t.lost + ((t.sum - (sum - part)) + (f - part)), t.count + 1}
	}
	return nil
}

func (s *floatSum) results(dst *column.Vector, from, to int) error {
	for _, t := range s.totals[from:to] {
		if !math.IsInf(t.sum, 0) {
			t.sum += t.lost
		}
		switch {
		case t.count == 0:
			dst.AppendNulls(1)
		case s.Function == Avg:
			dst.AppendFloat(t.sum / float64(t.count))
		default:
			dst.AppendFloat(t.sum)
		}
	}
	return nil
}
