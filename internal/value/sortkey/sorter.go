package sortkey

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// wordBytes is how many bytes of a string go into each 64-bit sort word. The lowest
// byte holds the remaining length, capped at wordBytes+1.
const wordBytes = 7

// Column is one level of an order. Descending reverses it whole, nulls included.
type Column struct {
	Vector     *column.Vector
	Descending bool
	// ByCode says that the vector's dictionary is sorted and has no repeats.
	ByCode bool
}

// level is a column with what the sorter has found out about it.
type level struct {
	Column
	layout column.Layout
	// words is how many each value has, unless it is a string.
	words int
}

func newLevel(c Column) level {
	l, v := level{Column: c, layout: c.Vector.Type.Layout(), words: 1}, c.Vector
	if l.layout == column.LayoutWide {
		l.words = 2
	}
	if l.layout == column.LayoutTime && v.Len > 0 {
		if low, high, _ := simd.Bounds(v.Nanos[:v.Len]); low != high {
			l.words = 2
		}
	}
	return l
}

func (l *level) hasNextWord(depth int, word uint64) bool {
	if l.layout == column.LayoutBytes && !l.ByCode {
		return word&0xf > wordBytes
	}
	return depth+1 < l.words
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
	levels       []level
}

// Sort returns, in dst's buffer, the rows 0 to n-1 in order. It is stable.
func (s *Sorter) Sort(dst []int32, n int, by []Column) []int32 {
	s.items, s.spare = slices.Grow(s.items[:0], n)[:n], slices.Grow(s.spare[:0], n)[:n]
	for i := range s.items {
		s.items[i].row = int32(i)
	}
	s.levels = s.levels[:0]
	for _, c := range by {
		s.levels = append(s.levels, newLevel(c))
	}
	s.sortColumns(s.items, s.levels)
	clear(s.levels)
	dst = slices.Grow(dst[:0], n)[:n]
	for i, it := range s.items {
		dst[i] = it.row
	}
	return dst
}

func (s *Sorter) sortColumns(items []item, by []level) {
	if len(items) < 2 || len(by) == 0 {
		return
	}
	if len(by[0].Vector.Valid) > 0 {
		var nulls []item
		nulls, items = s.splitNulls(items, by[0].Column)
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
func (s *Sorter) sortValues(items []item, by []level, depth int) {
	c := &by[0]
	c.loadWords(items, depth)
	s.sortWords(items)
	if len(by) == 1 && !c.hasNextWord(depth, wordBytes+1) {
		return
	}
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
		if c.hasNextWord(depth, word) {
			s.sortValues(items[start:end], by, depth+1)
		} else {
			s.sortColumns(items[start:end], by[1:])
		}
	}
}

func (l *level) loadWords(items []item, depth int) {
	switch v, layout := l.Vector, l.layout; {
	case layout == column.LayoutBytes && v.Dict != nil:
		for i := range items {
			items[i].word = uint64(v.Codes[items[i].row])
		}
		if !l.ByCode {
			loadStringWords(items, v.Dict, depth)
		}
	case layout == column.LayoutBytes:
		for i := range items {
			items[i].word = uint64(items[i].row)
		}
		loadStringWords(items, &v.Strings, depth)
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
	if l.Descending {
		for i := range items {
			items[i].word = ^items[i].word
		}
	}
}

// loadStringWords replaces each word, which is a position among the strings, with a part
// of that string. It does not branch on lengths, so that many reads wait at once.
func loadStringWords(items []item, texts *column.Strings, depth int) {
	offsets, data := texts.Offsets, texts.Data
	for i := range items {
		start := int(offsets[items[i].word]) + depth*wordBytes
		rest := min(int(offsets[items[i].word+1])-start, wordBytes+1)
		var word uint64
		if start+8 <= len(data) {
			word = binary.BigEndian.Uint64(data[start:])
		} else {
			for at, c := range data[start:] {
				word |= uint64(c) << (56 - 8*at)
			}
		}
		items[i].word = word&^(math.MaxUint64>>(8*min(rest, wordBytes)&63)) | uint64(rest)
	}
	if len(items) > insertionLimit {
		squeezeDigits(items)
	}
}

// squeezeDigits drops the high half of each byte, if that keeps the words' order. A radix
// pass then takes twice as many characters. It does for digits, and the zeros that pad them: a
// shorter string that now ties with a longer one is still first by its length.
func squeezeDigits(items []item) {
	const highHalves, digitHalves = 0xf0f0f0f0f0f0f0f0, 0x3030303030303030
	for _, it := range items {
		text := ^(uint64(math.MaxUint64) >> (8 * min(it.word&0xf, wordBytes) & 63))
		if it.word&highHalves != digitHalves&text {
			return
		}
	}
	for i, it := range items {
		items[i].word = JoinNibbles(it.word)
	}
}

// JoinNibbles returns the low halves of a word's bytes side by side.
func JoinNibbles(word uint64) uint64 {
	word &= 0x0f0f0f0f0f0f0f0f
	word = (word | word>>4) & 0x00ff00ff00ff00ff
	word = (word | word>>8) & 0x0000ffff0000ffff
	return (word | word>>16) & 0xffffffff
}
