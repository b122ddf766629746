package sortkey

import (
	"encoding/binary"
	"slices"

	"github.com/orcsmith/orcsmith/column"
)

// wordBytes is how many bytes of a string go into each 64-bit sort word. The lowest
// byte holds the remaining length, capped at wordBytes+1.
const wordBytes = 7

// Column is one level of an order. Descending reverses it whole, nulls included.
type Column struct {
	Vector     *column.Vector
	Descending bool
}

// item is a row with the 64 bits of its key that are being sorted.
type item struct {
	word uint64
	row  int32
}

// Sorter orders row numbers. It sorts by 64 bits of one column at a time, and
// looks further only within ties. The zero value is ready, and keeps its
// buffers between calls. It is not safe for concurrent use.
type Sorter struct {
	items, spare []item
	counts       []int32
	digits       []uint64
}

// Sort returns, in dst's buffer, the rows 0 to n-1 in order. It is stable.
func (s *Sorter) Sort(dst []int32, n int, by []Column) []int32 {
	s.items, s.spare = slices.Grow(s.items[:0], n)[:n], slices.Grow(s.spare[:0], n)[:n]
	for i := range s.items {
		s.items[i].row = int32(i)
	}
	s.sortColumns(s.items, by)
	dst = slices.Grow(dst[:0], n)[:n]
	for i, it := range s.items {
		dst[i] = it.row
	}
	return dst
}

func (s *Sorter) sortColumns(items []item, by []Column) {
	if len(items) < 2 || len(by) == 0 {
		return
	}
	if len(by[0].Vector.Valid) > 0 {
		var nulls []item
		nulls, items = s.splitNulls(items, by[0])
		s.sortColumns(nulls, by[1:])
	}
	if len(items) > 1 {
		s.sortValues(items, by, 0)
	}
}

func (s *Sorter) splitNulls(items []item, c Column) (nulls, values []item) {
	front, back := items[:0], s.spare[:0]
	for _, it := range items {
		if c.Vector.IsNull(int(it.row)) != c.Descending {
			front = append(front, it)
		} else {
			back = append(back, it)
		}
	}
	copy(items[len(front):], back)
	if c.Descending {
		return items[len(front):], front
	}
	return front, items[len(front):]
}

// sortValues sorts rows that are not null, and equal before word depth of by[0].
func (s *Sorter) sortValues(items []item, by []Column, depth int) {
	c := by[0]
	layout := c.Vector.Type.Layout()
	loadWords(items, c, layout, depth)
	s.sortWords(items)
	for start, end := 0, 0; start < len(items); start = end {
		word := items[start].word
		for end = start + 1; end < len(items) && items[end].word == word; {
			end++
		}
		if end-start == 1 {
			continue
		}
		if c.Descending {
			word = ^word
		}
		if hasNextWord(layout, depth, word) {
			s.sortValues(items[start:end], by, depth+1)
		} else {
			s.sortColumns(items[start:end], by[1:])
		}
	}
}

func hasNextWord(layout column.Layout, depth int, word uint64) bool {
	if layout == column.LayoutBytes {
		return byte(word) > wordBytes
	}
	return depth == 0 && (layout == column.LayoutWide || layout == column.LayoutTime)
}

func loadWords(items []item, c Column, layout column.Layout, depth int) {
	switch v := c.Vector; {
	case layout == column.LayoutBytes:
		for i := range items {
			items[i].word = stringWord(v.Bytes(int(items[i].row))[depth*wordBytes:])
		}
	case layout == column.LayoutFloat:
		for i := range items {
			items[i].word = floatWord(v.Floats[items[i].row])
		}
	case layout == column.LayoutWide:
		for i := range items {
			n := v.Wide[items[i].row]
			items[i].word = [2]uint64{intWord(n.Hi), n.Lo}[depth]
		}
	case depth > 0:
		for i := range items {
			items[i].word = uint64(v.Nanos[items[i].row])
		}
	default:
		for i := range items {
			items[i].word = intWord(v.Ints[items[i].row])
		}
	}
	if c.Descending {
		for i := range items {
			items[i].word = ^items[i].word
		}
	}
}

func stringWord(rest []byte) uint64 {
	if len(rest) > wordBytes {
		return binary.BigEndian.Uint64(rest)&^0xff | (wordBytes + 1)
	}
	var word uint64
	if cap(rest) >= 8 {
		word = binary.BigEndian.Uint64(rest[:8]) &^ (1<<(64-8*len(rest)) - 1)
	} else {
		for i, c := range rest {
			word |= uint64(c) << (56 - 8*i)
		}
	}
	return word | uint64(len(rest))
}
