package join

import (
	"math"
	"sort"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// denseSlack is how many numbers of their range may go unused for each key of a table without hashes.
const denseSlack = 8

// span is a part of the build side's order.
type span struct{ from, to int32 }

// index finds the build side's rows of some keys.
type index interface {
	// find sets the span of each key. That of a null is empty.
	find(keys *column.Vector, found []span)
}

// newIndex returns the rows in an order that keeps those of a key together, and their index.
// sorted says that keys will be sought in ascending runs.
func newIndex(keys *column.Vector, sorted bool) ([]int32, index) {
	if keys.Type.Layout() == column.LayoutInt {
		if order, t := newDenseTable(keys); t != nil {
			return order, t
		}
	}
	if sorted {
		return newCursor(keys)
	}
	t := new(hashTable)
	codes := make([]int32, 0, keys.Len)
	for from := 0; from < keys.Len; from += keysAtOnce {
		piece := keys.Slice(from, min(from+keysAtOnce, keys.Len))
		some, _ := t.codes.Add([]*column.Vector{piece}, piece.Len)
		codes = append(codes, some...)
	}
	var order []int32
	order, t.starts = byCode(codes, t.codes.Len())
	return order, t
}

// byCode orders the rows so that those of code c are order[starts[c]:starts[c+1]].
func byCode(codes []int32, count int) (order, starts []int32) {
	starts = make([]int32, count+2)
	for _, code := range codes {
		starts[code+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	order = make([]int32, len(codes))
	for row, code := range codes {
		order[starts[code+1]] = int32(row)
		starts[code+1]++
	}
	return order, starts
}

type hashTable struct {
	codes  rowcode.Table
	starts []int32
}

func (t *hashTable) find(keys *column.Vector, found []span) {
	for i, code := range t.codes.Find([]*column.Vector{keys}, len(found)) {
		if found[i] = (span{}); code != rowcode.Absent && !keys.IsNull(i) {
			found[i] = span{t.starts[code], t.starts[code+1]}
		}
	}
}

// denseTable is for numbers that lie close together, as ids do. A key's code is its distance from the least.
type denseTable struct {
	least  int64
	count  uint64
	starts []int32
}

// newDenseTable returns nil if the keys lie too far apart.
func newDenseTable(keys *column.Vector) ([]int32, *denseTable) {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	for i, n := range keys.Ints[:keys.Len] {
		if !keys.IsNull(i) {
			least, greatest = min(least, n), max(greatest, n)
		}
	}
	if least > greatest || uint64(greatest-least) >= uint64(min(denseSlack*keys.Len, math.MaxInt32/2)) {
		return nil, nil
	}
	t, codes := &denseTable{least: least, count: uint64(greatest-least) + 1}, make([]int32, keys.Len)
	for i, n := range keys.Ints[:keys.Len] {
		if codes[i] = int32(n - least); keys.IsNull(i) {
			codes[i] = int32(t.count)
		}
	}
	var order []int32
	order, t.starts = byCode(codes, int(t.count)+1)
	return order, t
}

func (t *denseTable) find(keys *column.Vector, found []span) {
	for i, n := range keys.Ints[:len(found)] {
		if code := uint64(n - t.least); code < t.count && !keys.IsNull(i) {
			found[i] = span{t.starts[code], t.starts[code+1]}
		} else {
			found[i] = span{}
		}
	}
}

// cursor moves through the build side's rows in key order, in step with the other side.
type cursor struct {
	// keys are sorted, and have no null. first is the place in the order of the first of them.
	keys      *column.Vector
	first, at int
}

// newCursor sorts, since the rows of several partitions or appends interleave.
func newCursor(keys *column.Vector) ([]int32, index) {
	order := new(sortkey.Sorter).Sort(nil, keys.Len, []sortkey.Column{{Vector: keys}})
	c := &cursor{keys: column.NewVector(keys.Type), first: sort.Search(len(order), func(i int) bool { return !keys.IsNull(int(order[i])) })}
	c.keys.AppendRows(keys, order[c.first:])
	return order, c
}

func (c *cursor) find(keys *column.Vector, found []span) {
	if keys.Type.Layout() == column.LayoutInt {
		c.findInts(keys, found)
		return
	}
	for i := range found {
		compare := func(at int) int { return sortkey.Compare(c.keys, at, keys, i) }
		switch {
		case keys.IsNull(i):
			found[i] = span{}
			continue
		case i > 0 && sortkey.Compare(keys, i, keys, i-1) == 0:
			found[i] = found[i-1]
			continue
		case c.at > 0 && compare(c.at-1) >= 0:
			c.at = 0 // the other side has begun another sorted run
		}
		c.at = c.gallop(c.at, func(at int) bool { return compare(at) >= 0 })
		found[i] = span{int32(c.first + c.at), int32(c.first + c.gallop(c.at, func(at int) bool { return compare(at) > 0 }))}
	}
}

// findInts steps over short distances, which is quicker than any search.
func (c *cursor) findInts(keys *column.Vector, found []span) {
	const near = 16
	sorted, at := c.keys.Ints, c.at
	for i, n := range keys.Ints[:len(found)] {
		if keys.IsNull(i) {
			found[i] = span{}
			continue
		}
		if at > 0 && sorted[at-1] >= n {
			at = 0
		}
		if at+near < len(sorted) && sorted[at+near] < n {
			at = c.gallop(at+near, func(at int) bool { return sorted[at] >= n })
		}
		for at < len(sorted) && sorted[at] < n {
			at++
		}
		end := at
		if end < len(sorted) && sorted[end] == n {
			if end++; end < len(sorted) && sorted[end] == n {
				end = c.gallop(end, func(at int) bool { return sorted[at] > n })
			}
		}
		found[i] = span{int32(c.first + at), int32(c.first + end)}
	}
	c.at = at
}

// gallop returns the first position from start that is reached, in time
// logarithmic in the distance.
func (c *cursor) gallop(start int, reached func(at int) bool) int {
	step := 1
	for start+step <= c.keys.Len && !reached(start+step-1) {
		start, step = start+step, step*2
	}
	return start + sort.Search(min(step-1, c.keys.Len-start), func(i int) bool { return reached(start + i) })
}
