package join

import (
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
)

const (
	// From manyKeys on, whole numbers that follow each other in runs of longRun are tested as ranges.
	// Filters and lookups then hardly prune more than bounds do, and cost far more.
	manyKeys, longRun = 4096, 16
	keysAtOnce        = 8192
)

// ErrManyKeys means that a set of keys has passed its limit.
var ErrManyKeys = errors.New("too many keys to carry")

// Keys collects the distinct values of a column, to carry them to a column that it is joined with.
type Keys struct {
	values  *column.Vector
	seen    rowcode.Table
	limit   int
	hasNull bool
}

// NewKeys returns an empty set for up to so many values of a type.
func NewKeys(t *column.Type, limit int) *Keys {
	return &Keys{values: column.NewVector(t), limit: limit}
}

// Add takes the values of a vector. After [ErrManyKeys] the set is of no use.
func (k *Keys) Add(v *column.Vector) error {
	for from := 0; from < v.Len; from += keysAtOnce {
		piece := v.Slice(from, min(from+keysAtOnce, v.Len))
		_, firsts := k.seen.Add([]*column.Vector{piece}, piece.Len)
		values := slices.DeleteFunc(firsts, func(row int32) bool { return piece.IsNull(int(row)) })
		k.hasNull = k.hasNull || len(values) < len(firsts)
		if k.values.Len+len(values) > k.limit {
			return ErrManyKeys
		}
		k.values.AppendRows(piece, values)
		coded.DropDictionary(k.values)
	}
	return nil
}

// Len counts the values, but for null.
func (k *Keys) Len() int { return k.values.Len }

// HasNull reports whether a row was null. No filter of the set passes null.
func (k *Keys) HasNull() bool { return k.hasNull }

// Filter returns a test of a column that passes at least the rows which a join would pair with one of the keys.
func (k *Keys) Filter(col int, to *column.Type) *filter.Node {
	values, as := k.values, to
	// Only digits are joined with a type that is not text.
	switch fromText, toText := values.Type.Layout() == column.LayoutBytes, to.Layout() == column.LayoutBytes; {
	case values.Len > 0 && (values.Type.Kind == column.Char || to.Kind == column.Char):
		return filter.Within(col, to, []filter.Range{filter.Everything()}, false) // Either may be padded.
	case fromText && !toText:
		values = filter.NumbersOf(values)
	case toText && !fromText:
		as = bigint
	}
	ranges := rangesOf(values, as)
	if as != to {
		return filter.WithinDigits(col, to, ranges)
	}
	test := filter.Within(col, to, ranges, false)
	if to.Layout() == column.LayoutTime && values.Type.Layout() == column.LayoutTime {
		return test.Shifted(clock.Of(values.Type), clock.Of(to))
	}
	return test
}

func rangesOf(values *column.Vector, to *column.Type) []filter.Range {
	if from := values.Type; from.Layout() == column.LayoutInt && to.Layout() == column.LayoutInt && from.Scale == to.Scale && !bitmap.HasNulls(values.Valid, values.Len) {
		sorted := slices.Clone(values.Ints)
		slices.Sort(sorted)
		return intRanges(sorted, to)
	}
	ranges := make([]filter.Range, 0, values.Len)
	for i := range values.Len {
		if !values.IsNull(i) {
			ranges = append(ranges, filter.Convert(filter.At(values, i), values.Type, to))
		}
	}
	return ranges
}

// intRanges takes values that are sorted.
func intRanges(values []int64, t *column.Type) []filter.Range {
	ranges := make([]filter.Range, 0, len(values))
	for many := len(values) >= manyKeys; len(values) > 0; {
		run := 1
		for many && run < len(values) && values[run] == values[run-1]+1 {
			run++
		}
		if run >= longRun {
			ranges = append(ranges, filter.Closed(t, filter.Int(values[0]), filter.Int(values[run-1])))
		} else {
			for _, n := range values[:run] {
				ranges = append(ranges, filter.Point(t, filter.Int(n)))
			}
		}
		values = values[run:]
	}
	return ranges
}
