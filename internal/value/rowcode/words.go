package rowcode

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/reuse"
	"github.com/orcsmith/orcsmith/internal/value/intern"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// coder turns rows into a fixed number of words, which are equal only if the rows are.
type coder struct {
	// lists has a list for each word of a row. One that would be all zeros may be nil.
	lists   [][]int64
	buffers [][]int64
	texts   []*texts
	blank   []int64
	rows    int
}

func (c *coder) zeros(n int) []int64 {
	c.blank = reuse.Sized(c.blank, n)
	return c.blank
}

// next adds a list, whose content is left over from earlier rows.
func (c *coder) next() []int64 {
	at := len(c.lists)
	for len(c.buffers) <= at {
		c.buffers = append(c.buffers, nil)
	}
	c.buffers[at] = reuse.Sized(c.buffers[at], c.rows)
	c.lists = append(c.lists, c.buffers[at])
	return c.buffers[at]
}

func (c *coder) words(columns []*column.Vector, n int, add, signedZeros bool) [][]int64 {
	if c.lists, c.rows = c.lists[:0], n; c.texts == nil {
		c.texts = make([]*texts, len(columns))
	}
	for at, v := range columns {
		switch v.Type.Layout() {
		case column.LayoutInt:
			c.lists = append(c.lists, v.Ints[:n])
		case column.LayoutFloat:
			list := c.next()
			for i, f := range v.Floats[:n] {
				list[i] = floatWord(f, signedZeros)
			}
		case column.LayoutTime:
			c.lists = append(c.lists, v.Ints[:n])
			list := c.next()
			for i, nanos := range v.Nanos[:n] {
				list[i] = int64(nanos)
			}
		case column.LayoutWide:
			low, high := c.next(), c.next()
			for i, value := range v.Wide[:n] {
				low[i], high[i] = int64(value.Lo), value.Hi
			}
		default:
			if c.texts[at] == nil {
				c.texts[at] = &texts{known: intern.NewDense(), signedZeros: signedZeros}
			}
			c.texts[at].code(c.next(), v, add)
		}
	}
	for from := 0; from < len(columns); from += 64 {
		c.addNulls(columns[from:min(from+64, len(columns))])
	}
	return c.lists
}

func floatWord(f float64, signedZeros bool) int64 {
	switch {
	case math.IsNaN(f):
		f = math.NaN()
	case f == 0 && !signedZeros:
		f = 0
	}
	return int64(math.Float64bits(f))
}

// addNulls adds a word with a bit for each column that is null.
func (c *coder) addNulls(columns []*column.Vector) {
	var list []int64
	for bit, v := range columns {
		for i := 0; i < c.rows && len(v.Valid) > 0; i++ {
			if v.Valid[i>>3] == 0xff {
				i |= 7
			} else if v.IsNull(i) {
				if list == nil {
					list = c.next()
					clear(list)
				}
				list[i] |= 1 << bit
			}
		}
	}
	if list == nil {
		c.lists = append(c.lists, nil)
	}
}

func (c *coder) textMemory() (size int) {
	for _, t := range c.texts {
		if t != nil {
			size += t.known.Memory()
		}
	}
	return size
}

// texts numbers one column's strings, or its nested values, from 1. An unknown one is -1, and a null 0.
type texts struct {
	known *intern.Table
	// memo has the number of each entry of dict that a row has used, and otherwise 0.
	dict *column.Strings
	memo []int32

	key         []byte
	signedZeros bool
}

func (t *texts) number(text []byte, add bool) int32 {
	if add {
		return t.known.Code(text) + 1
	}
	if code, ok := t.known.Find(text); ok {
		return code + 1
	}
	return -1
}

func (t *texts) code(list []int64, v *column.Vector, add bool) {
	if v.Dict != nil {
		t.translate(list, v, add)
		return
	}
	for i := range list {
		switch {
		case v.IsNull(i):
			list[i] = 0
		case v.Type.Nested():
			t.key = appendKey(t.key[:0], v, i, t.signedZeros)
			list[i] = int64(t.number(t.key, add))
		case i > 0 && list[i-1] != 0 && bytes.Equal(v.Strings.At(i), v.Strings.At(i-1)):
			list[i] = list[i-1]
		default:
			list[i] = int64(t.number(v.Strings.At(i), add))
		}
	}
}

func (t *texts) translate(list []int64, v *column.Vector, add bool) {
	if t.dict != v.Dict {
		t.dict, t.memo = v.Dict, t.memo[:0]
	}
	t.memo = append(t.memo, make([]int32, v.Dict.Len()-len(t.memo))...)
	memo := t.memo
	for i, code := range v.Codes[:len(list)] {
		if v.IsNull(i) {
			list[i] = 0
			continue
		}
		if memo[code] <= 0 { // What was unknown may have been added since.
			memo[code] = t.number(v.Dict.At(int(code)), add)
		}
		list[i] = int64(memo[code])
	}
}

// appendKey appends bytes that are equal only for equal values, of any type.
func appendKey(dst []byte, v *column.Vector, row int, signedZeros bool) []byte {
	if v.Type.Layout() == column.LayoutFloat && !v.IsNull(row) {
		return binary.LittleEndian.AppendUint64(append(dst, 1), uint64(floatWord(v.Floats[row], signedZeros)))
	}
	if !v.Type.Nested() || v.IsNull(row) {
		return sortkey.Append(dst, v, row)
	}
	from, to := row, row+1
	switch dst = append(dst, 1); v.Type.Layout() {
	case column.LayoutList:
		from, to = int(v.Offsets[row]), int(v.Offsets[row+1])
		dst = binary.AppendUvarint(dst, uint64(to-from))
	case column.LayoutUnion:
		dst = append(dst, v.Tags[row])
	}
	for _, child := range v.Children {
		for i := from; i < to; i++ {
			dst = appendKey(dst, child, i, signedZeros)
		}
	}
	return dst
}

// Hashes returns, in dst's buffer, a hash of each of n rows that depends on its values and the seed alone.
func Hashes(dst []uint64, columns []*column.Vector, n int, seed uint64) []uint64 {
	var key []byte
	dst = reuse.Sized(dst, n)
	for row := range dst {
		key = key[:0]
		for _, v := range columns {
			key = appendKey(key, v, row, false)
		}
		dst[row] = xxh3.HashSeed(key, seed)
	}
	return dst
}
