package fact

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
)

// maxCounted bounds the keys whose rows are counted. One that has very many comes early.
const maxCounted = 1 << 16

// isVeryMany reports whether so many of a table's rows are too many for one changed row of another.
func isVeryMany(rows, all int64) bool { return rows >= 100_000 || rows >= 1000 && rows >= all/100 }

// fanOut counts the driver's rows that the changes of one table reach.
type fanOut struct {
	*table
	// test passes those rows.
	test        *filter.Node
	changedKeys int

	rows      int64
	keys      rowcode.Table
	byKey     []int64
	evaluator filter.Evaluator
}

// count takes some of the driver's rows.
func (f *fanOut) count(columns []*column.Vector, rows int) {
	reached := f.evaluator.Select(f.test, columns, rows)
	if f.rows += int64(len(reached)); f.test == filter.None {
		return
	}
	var keys []*column.Vector
	for _, col := range f.test.Columns() {
		keys = append(keys, column.NewVector(columns[col].Type))
		keys[len(keys)-1].AppendRows(columns[col], reached)
	}
	var codes []int32
	if f.keys.Len() < maxCounted {
		codes, _ = f.keys.Add(keys, len(reached))
	} else {
		codes = f.keys.Find(keys, len(reached))
	}
	f.byKey = append(f.byKey, make([]int64, f.keys.Len()-len(f.byKey))...)
	for _, code := range codes {
		if code != rowcode.Absent {
			f.byKey[code]++
		}
	}
}

// most returns how many rows some changed row reaches at least: as many as share one key, and no fewer than the average.
func (f *fanOut) most() int64 {
	if f.rows == 0 {
		return 0
	}
	return max(slices.Max(f.byKey), f.rows/int64(max(f.changedKeys, 1)))
}
