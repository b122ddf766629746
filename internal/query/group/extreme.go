package group

import (
	"bytes"
	"cmp"
	"unsafe"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// extreme keeps each group's least or greatest value.
type extreme[T any] struct {
	// at returns a row's value, which put appends to a vector. keep, if set, copies one that shares the row's memory.
	at      func(v *column.Vector, row int) T
	put     func(v *column.Vector, value T)
	keep    func(old, value T) T
	compare func(a, b T) int
	// better is the sign of compare for a value that replaces another.
	better int
	best   []T
	seen   []bool
	kept   *int64
}

func newExtreme(t *column.Type, greatest bool) state {
	better, kept := -1, new(int64)
	if greatest {
		better = 1
	}
	switch t.Layout() {
	case column.LayoutInt:
		return &extreme[int64]{
			at: func(v *column.Vector, row int) int64 { return v.Ints[row] }, put: (*column.Vector).AppendInt, compare: cmp.Compare[int64], better: better, kept: kept,
		}
	case column.LayoutFloat:
		return &extreme[int64]{
			at:  func(v *column.Vector, row int) int64 { return filter.FloatRank(v.Floats[row]) },
			put: func(v *column.Vector, rank int64) { filter.Int(rank).AppendTo(v) }, compare: cmp.Compare[int64], better: better, kept: kept,
		}
	case column.LayoutWide:
		return &extreme[column.Int128]{at: (*column.Vector).Unscaled, put: (*column.Vector).AppendUnscaled, compare: column.Int128.Compare, better: better, kept: kept}
	case column.LayoutTime:
		return &extreme[moment]{
			at:  func(v *column.Vector, row int) moment { return moment{v.Ints[row], v.Nanos[row]} },
			put: func(v *column.Vector, m moment) { v.AppendTime(m.wall, m.nanos) }, compare: orderIn(clock.Of(t)), better: better, kept: kept,
		}
	}
	keep := func(old, text []byte) []byte {
		text = append(old[:0], text...)
		*kept += int64(cap(text) - cap(old))
		return text
	}
	return &extreme[[]byte]{at: (*column.Vector).Bytes, put: (*column.Vector).AppendBytes, keep: keep, compare: bytes.Compare, better: better, kept: kept}
}

type moment struct {
	wall  int64
	nanos int32
}

// orderIn orders a zone's times as their instants are.
func orderIn(zone *clock.Zone) func(a, b moment) int {
	return func(a, b moment) int {
		if (a.nanos^b.nanos)&clock.SecondPass != 0 {
			return cmp.Compare(zone.Instant(a.wall, a.nanos), zone.Instant(b.wall, b.nanos))
		}
		return cmp.Or(cmp.Compare(a.wall, b.wall), cmp.Compare(a.nanos, b.nanos))
	}
}

func (e *extreme[T]) grow(groups int) { e.best, e.seen = grown(e.best, groups), grown(e.seen, groups) }

func (e *extreme[T]) memory() int64 {
	var one T
	return int64(cap(e.best))*int64(unsafe.Sizeof(one)+1) + *e.kept
}

func (e *extreme[T]) add(groups []int32, v *column.Vector) error {
	for i, g := range groups {
		if v.IsNull(i) {
			continue
		}
		value := e.at(v, i)
		if e.seen[g] && e.compare(value, e.best[g]) != e.better {
			continue
		}
		if e.keep != nil {
			value = e.keep(e.best[g], value)
		}
		e.best[g], e.seen[g] = value, true
	}
	return nil
}

func (e *extreme[T]) results(dst *column.Vector, from, to int) error {
	for g := from; g < to; g++ {
		if e.seen[g] {
			e.put(dst, e.best[g])
		} else {
			dst.AppendNulls(1)
		}
	}
	return nil
}
