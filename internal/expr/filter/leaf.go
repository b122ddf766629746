package filter

import (
	"sort"
	"sync"

	"github.com/orcsmith/orcsmith/column"
)

// Leaf is a test of one column. No row outside Ranges passes, and if the leaf
// is [Leaf.Exact] every row inside does. It never changes once built.
type Leaf struct {
	// Column is a position in the schema that the filter was bound to.
	Column int
	Type   *column.Type
	// Null says whether null rows pass.
	Null bool
	// Ranges are sorted and disjoint. They are empty if only nulls pass.
	Ranges []Range
	// Ints repeats Ranges for [column.LayoutInt], and for floats by [FloatRank].
	Ints []IntRange
	// Points is set if every range is one value: row i is the value of
	// Ranges[i]. A float zero stands for both zeros, and NaN for every NaN.
	Points *column.Vector

	text  textTest
	other *comparison
	pass  pass

	hashOnce sync.Once
	intSet   *intSet
	bytesSet map[string]struct{}
}

// textTest is a test of a value as it prints, which ranges cannot express.
type textTest interface{ passes(text []byte) bool }

// Within returns the filter that passes the values in ranges, which may be in
// any order, and nulls if null is set. It takes over the slice.
func Within(col int, t *column.Type, ranges []Range, null bool) *Node {
	return (&Leaf{Column: col, Type: t, Null: null, Ranges: normalize(t, ranges)}).node()
}

// node completes a leaf whose ranges are normalized.
func (l *Leaf) node() *Node {
	switch {
	case len(l.Ranges) == 0 && !l.Null:
		return None
	case l.Null && l.Exact() && l.passesEveryValue():
		return All
	}
	layout := l.Type.Layout()
	if layout == column.LayoutInt || layout == column.LayoutFloat {
		l.Ints = make([]IntRange, len(l.Ranges))
		for i, r := range l.Ranges {
			l.Ints[i] = IntRange{int64(r.Lo.Num.Lo), int64(r.Hi.Num.Lo - 1)}
		}
	}
	if layout == column.LayoutInt {
		l.Points = intPoints(l.Type, l.Ints)
	} else {
		l.Points = points(l.Type, l.Ranges)
	}
	return &Node{Op: Test, Leaf: l}
}

func intPoints(t *column.Type, ranges []IntRange) *column.Vector {
	v := &column.Vector{Type: t, Len: len(ranges), Ints: make([]int64, len(ranges))}
	for i, r := range ranges {
		if v.Ints[i] = r.Min; r.Min != r.Max {
			return nil
		}
	}
	return v
}

func points(t *column.Type, ranges []Range) *column.Vector {
	v, layout := column.NewVector(t), t.Layout()
	for _, r := range ranges {
		if !r.isPoint(layout) {
			return nil
		}
		r.Lo.AppendTo(v)
	}
	return v
}

func (l *Leaf) passesEveryValue() bool {
	all := domain(l.Type)
	return len(l.Ranges) == 1 && l.Ranges[0].Lo.Compare(all.Lo) == 0 && l.Ranges[0].Hi.Compare(all.Hi) == 0
}

// Exact reports whether Null and Ranges are the whole test. They are not for
// most LIKE patterns, digits read as a number, a comparison with another column, or one pass through a repeated hour.
func (l *Leaf) Exact() bool { return l.text == nil && l.other == nil && l.pass == eitherPass }

// Contains reports whether v lies in one of the ranges.
func (l *Leaf) Contains(v Value) bool {
	i := search(l.Ranges, v)
	return i < len(l.Ranges) && l.Ranges[i].Lo.Compare(v) <= 0
}

// Bounds is what metadata proves about a column in some rows. The zero value
// proves nothing. Min and Max need not occur in the rows. NaN sorts last, so
// floats that may include it have no Max.
type Bounds struct {
	Min, Max       Value
	HasMin, HasMax bool
	// NoNulls means that no row is null, and NoValues that every row is.
	NoNulls, NoValues bool
}

// Exactly returns the bounds of rows that all equal row i of v.
func Exactly(v *column.Vector, i int) Bounds {
	switch {
	case v.IsNull(i):
		return Bounds{NoValues: true}
	case v.Type.Nested():
		return Bounds{NoNulls: true}
	}
	value := At(v, i)
	return Bounds{Min: value, Max: value, HasMin: true, HasMax: true, NoNulls: true}
}

// Span returns the ranges, and so the points, that lie within the bounds:
// Ranges[from:to].
func (l *Leaf) Span(b Bounds) (from, to int) {
	if b.NoValues {
		return 0, 0
	}
	if b.HasMin {
		from = search(l.Ranges, b.Min)
	}
	rest := l.Ranges[from:]
	if !b.HasMax {
		return from, len(l.Ranges)
	}
	return from, from + sort.Search(len(rest), func(i int) bool { return rest[i].Lo.Compare(b.Max) > 0 })
}

// Predict says which of the rows with the given bounds pass.
func (l *Leaf) Predict(b Bounds) Verdict {
	if b.NoNulls && b.NoValues || b.HasMin && b.HasMax && b.Min.Compare(b.Max) > 0 {
		return Maybe // bounds that contradict themselves prove nothing
	}
	from, to := l.Span(b)
	switch {
	case from == to && (b.NoNulls || !l.Null):
		return Never
	case (b.NoNulls || l.Null) && (b.NoValues || to-from == 1 && l.Exact() && l.covers(l.Ranges[from], b)):
		return Always
	case l.text != nil && l.Type.Kind == column.String && b.NoNulls && b.HasMin && b.HasMax && b.Min.Compare(b.Max) == 0:
		// All rows have this one value, as those of a partition do.
		if l.text.passes(b.Min.Bytes) {
			return Always
		}
		return Never
	}
	return Maybe
}

func (l *Leaf) covers(r Range, b Bounds) bool {
	all := domain(l.Type)
	return (r.Lo.Compare(all.Lo) == 0 || b.HasMin && r.Lo.Compare(b.Min) <= 0) &&
		(r.Hi.Compare(all.Hi) == 0 || b.HasMax && b.Max.Compare(r.Hi) < 0)
}
