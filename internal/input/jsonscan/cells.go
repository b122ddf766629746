package jsonscan

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
)

// absent is the cell of a member that its line lacks. No value starts at 0, not even a null.
var absent = spelling.Span{Len: spelling.Null}

// cells holds the values of a block of lines, one column after another.
type cells struct {
	spans   []spelling.Span
	strings []bool
	// starts has the position of each row's line.
	starts []int32
	// Each column has room for stride rows, of which rows are complete.
	columns, stride, rows int
	maxCells              int
}

// Rows returns the number of complete rows.
func (c *cells) Rows() int { return c.rows }

// IsFull reports whether there is no room for another row.
func (c *cells) IsFull() bool { return c.rows == c.stride }

// Start returns the position of a row's line.
func (c *cells) Start(row int) int { return int(c.starts[row]) }

// reset makes room for so many lines, or as many as make about maxCells cells.
func (c *cells) reset(columns, lines, maxCells int) {
	c.spans, c.strings, c.columns, c.rows, c.maxCells = c.spans[:0], c.strings[:0], 0, 0, maxCells
	c.stride = lines
	c.Widen(columns)
	c.starts = slices.Grow(c.starts[:0], c.stride)[:c.stride]
}

// Widen adds columns of nulls until there are so many. That may leave room for fewer rows, but always for the current one.
func (c *cells) Widen(columns int) {
	if stride := max(c.rows+1, c.maxCells/max(1, columns)); stride < c.stride {
		for column := range c.columns {
			copy(c.spans[column*stride:][:stride], c.spans[column*c.stride:])
			copy(c.strings[column*stride:][:stride], c.strings[column*c.stride:])
		}
		c.stride = stride
	}
	from, to := c.columns*c.stride, columns*c.stride
	c.spans, c.strings, c.columns = slices.Grow(c.spans[:from], to-from)[:to], slices.Grow(c.strings[:from], to-from)[:to], columns
	clear(c.strings[from:])
	if added := c.spans[from:]; len(added) > 0 {
		added[0] = absent
		for n := 1; n < len(added); n *= 2 {
			copy(added[n:], added[:n])
		}
	}
}

// Set gives the current row a value.
func (c *cells) Set(column int, m *jsonline.Member) {
	span := spelling.Span{Start: m.Start, Len: m.End - m.Start}
	if m.IsNull {
		span.Len = spelling.Null
	}
	c.spans[column*c.stride+c.rows], c.strings[column*c.stride+c.rows] = span, m.IsString
}

// EndRow completes the current row, whose line is at start.
func (c *cells) EndRow(start int) {
	c.starts[c.rows] = int32(start)
	c.rows++
}

func (c *cells) isSet(column int) bool { return c.spans[column*c.stride+c.rows] != absent }

// dropRow takes back the values of the current row.
func (c *cells) dropRow() {
	for i := c.rows; i < len(c.spans); i += c.stride {
		c.spans[i], c.strings[i] = absent, false
	}
}

// Values returns a column without its Data, which is buf. Any of the words means null.
func (c *cells) Values(column int, buf []byte, nullWords []string) textcol.Values {
	spans, strings := c.spans[column*c.stride:][:c.rows], c.strings[column*c.stride:][:c.rows]
	for _, word := range nullWords {
		for i, s := range spans {
			if int(s.Len) == len(word) && string(s.Of(buf)) == word {
				spans[i], strings[i] = absent, false
			}
		}
	}
	switch countTrue(strings) {
	case 0:
		return textcol.Values{Spans: spans, HasNulls: hasNulls(spans)}
	case len(spans):
		return textcol.Values{Spans: spans, Strings: strings}
	default:
		return textcol.Values{Spans: spans, Strings: strings, HasNulls: hasNulls(spans)}
	}
}

func countTrue(flags []bool) int {
	return bytes.Count(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags)), []byte{1})
}

func hasNulls(spans []spelling.Span) bool {
	var lengths int32
	for ; len(spans) >= 4 && lengths >= 0; spans = spans[4:] {
		lengths = spans[0].Len | spans[1].Len | spans[2].Len | spans[3].Len
	}
	return lengths < 0 || slices.ContainsFunc(spans, func(s spelling.Span) bool { return s.Len == spelling.Null })
}
