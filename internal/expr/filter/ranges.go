package filter

import (
	"bytes"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
)

// Range holds the values from Lo up to, but not including, Hi. Lo is always a
// value that the type's vectors can hold. Hi may lie beyond them all, so only
// compare with it.
type Range struct{ Lo, Hi Value }

// IntRange holds the integers from Min to Max, both included.
type IntRange struct{ Min, Max int64 }

// Point returns the range that holds only v, a value of type t. It copies v's bytes.
func Point(t *column.Type, v Value) Range {
	r := Range{v, v.after(t.Layout())}
	r.Lo.Bytes = r.Hi.Bytes[:len(v.Bytes)]
	return r
}

// Closed returns the range from lo to hi, both included, for values of type t.
func Closed(t *column.Type, lo, hi Value) Range { return Range{Point(t, lo).Lo, Point(t, hi).Hi} }

func (r Range) isPoint(layout column.Layout) bool {
	if layout != column.LayoutBytes {
		return r.Lo.after(layout).Num == r.Hi.Num
	}
	n := len(r.Lo.Bytes)
	return len(r.Hi.Bytes) == n+1 && r.Hi.Bytes[n] == 0 && bytes.HasPrefix(r.Hi.Bytes, r.Lo.Bytes)
}

// domain returns the range of all values that a type's vectors can hold.
func domain(t *column.Type) Range {
	switch layout := t.Layout(); {
	case t.Kind == column.Boolean:
		return Range{Int(0), Int(2)}
	case layout == column.LayoutInt:
		return Range{Int(math.MinInt64), Int(math.MaxInt64).after(layout)}
	case layout == column.LayoutFloat:
		return Range{Int(-infinityRank), Int(nanRank + 1)}
	case layout == column.LayoutBytes:
		return Range{Value{}, top}
	}
	return Range{bottom, top}
}

// normalize clips ranges to a type, sorts them and merges those that overlap.
// Ranges that only touch stay apart, so that points remain points.
func normalize(t *column.Type, ranges []Range) []Range {
	if !ascend(ranges) {
		slices.SortFunc(ranges, func(a, b Range) int { return a.Lo.Compare(b.Lo) })
	}
	all, kept := domain(t), ranges[:0]
	for i := range ranges {
		r := &ranges[i]
		if r.Lo.before(&all.Lo) {
			r.Lo = all.Lo
		}
		if all.Hi.before(&r.Hi) {
			r.Hi = all.Hi
		}
		switch last := len(kept) - 1; {
		case !r.Lo.before(&r.Hi):
		case last >= 0 && r.Lo.before(&kept[last].Hi):
			kept[last].Hi = greater(kept[last].Hi, r.Hi)
		default:
			kept = append(kept, *r)
		}
	}
	return kept
}

// before copies neither value, as a list of keys may have millions.
func (v *Value) before(w *Value) bool {
	if v.Num != w.Num {
		return less(v.Num, w.Num)
	}
	return string(v.Bytes) < string(w.Bytes)
}

func ascend(ranges []Range) bool {
	for i := 1; i < len(ranges); i++ {
		if ranges[i].Lo.before(&ranges[i-1].Lo) {
			return false
		}
	}
	return true
}

// complement returns the values that normalized ranges leave out.
func complement(t *column.Type, ranges []Range) []Range {
	gaps, from := make([]Range, 0, len(ranges)+1), bottom
	for _, r := range ranges {
		gaps, from = append(gaps, Range{from, r.Lo}), r.Hi
	}
	return normalize(t, append(gaps, Range{from, top}))
}

func intersect(a, b []Range) []Range {
	var both []Range
	for len(a) > 0 && len(b) > 0 {
		if r := (Range{greater(a[0].Lo, b[0].Lo), lesser(a[0].Hi, b[0].Hi)}); r.Lo.Compare(r.Hi) < 0 {
			both = append(both, r)
		}
		if a[0].Hi.Compare(b[0].Hi) < 0 {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// search returns the position of the first range that ends above v.
func search(ranges []Range, v Value) int {
	lo, hi := 0, len(ranges)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); ranges[mid].Hi.Compare(v) <= 0 {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

func lesser(a, b Value) Value {
	if a.Compare(b) <= 0 {
		return a
	}
	return b
}

func greater(a, b Value) Value {
	if a.Compare(b) >= 0 {
		return a
	}
	return b
}
