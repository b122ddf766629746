package render

import (
	"bytes"
	"io"
	"math"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

// cell appends the text of a row that is not null.
type cell = celltext.Cell

const (
	flushBytes = 64 << 10
	// chunkRows are compared at a time, so that the marks stay in the processor's cache.
	chunkRows = 256
)

// lineWriter writes one line for each row. In a sorted table most cells repeat
// the row above, so it copies each run of those from the last line in one move.
type lineWriter struct {
	out    io.Writer
	buffer []byte
	cells  []cell
	// before holds what precedes each cell.
	before    []string
	null, end string

	// repeats marks the cells of a chunk that equal the one above, row by row. starts has the offset in
	// buffer of each cell of the last line, followed by that line's end.
	repeats []bool
	starts  []int
	// band holds the unfinished lines of a wide table.
	band [bandRows][]byte
}

func (w *lineWriter) Write(batch *column.Batch) error {
	if batch.Len == 0 {
		return nil
	}
	width := len(batch.Columns)
	if width > budget.WideColumns {
		return coded.InPieces(batch, w.writeWide)
	}
	if w.starts == nil {
		w.repeats, w.starts = make([]bool, chunkRows*width), make([]int, width+1)
	}
	for from := 0; from < batch.Len; from += chunkRows {
		to := min(from+chunkRows, batch.Len)
		for c, v := range batch.Columns {
			markRepeats(w.repeats[c:], width, v, from, to)
		}
		for row := from; row < to; row++ {
			repeats := w.repeats[(row-from)*width:][:width]
			if row == 0 || len(w.buffer) == 0 {
				clear(repeats)
			}
			if w.appendLine(batch, row, repeats); len(w.buffer) >= flushBytes {
				if err := w.flush(); err != nil {
					return err
				}
			}
		}
	}
	return w.flush()
}

func (w *lineWriter) appendLine(batch *column.Batch, row int, repeats []bool) {
	line, starts := w.buffer, w.starts
	for c := 0; c < len(repeats); {
		if repeats[c] {
			from := starts[c]
			for shift := len(line) - from; c < len(repeats) && repeats[c]; c++ {
				starts[c] += shift
			}
			line = append(line, line[from:starts[c]]...)
			continue
		}
		starts[c] = len(line)
		if before := w.before[c]; len(before) == 1 {
			line = append(line, before[0])
		} else {
			line = append(line, before...)
		}
		if v := batch.Columns[c]; v.IsNull(row) {
			line = append(line, w.null...)
		} else {
			line = w.cells[c](line, v, row)
		}
		c++
	}
	starts[len(repeats)] = len(line)
	w.buffer = append(line, w.end...)
}

// markRepeats sets every stride-th mark to whether a row is sure to print as the
// one above. It leaves the mark of the vector's first row alone.
func markRepeats(marks []bool, stride int, v *column.Vector, from, to int) {
	if from == 0 {
		marks, from = marks[stride:], 1
	}
	switch layout := v.Type.Layout(); {
	case layout == column.LayoutInt:
		markEqual(marks, stride, v.Ints[from-1:to])
	case layout == column.LayoutWide:
		markEqual(marks, stride, v.Wide[from-1:to])
	case layout == column.LayoutBytes && v.Dict != nil:
		markEqual(marks, stride, v.Codes[from-1:to])
	default:
		for row := from; row < to; row++ {
			marks[(row-from)*stride] = repeats(v, layout, row)
		}
	}
	for row := from; len(v.Valid) > 0 && row < to; row++ {
		if v.IsNull(row) != v.IsNull(row-1) {
			marks[(row-from)*stride] = false
		}
	}
}

func markEqual[T comparable](marks []bool, stride int, values []T) {
	for i, value := range values[1:] {
		marks[i*stride] = value == values[i]
	}
}

func repeats(v *column.Vector, layout column.Layout, row int) bool {
	switch layout {
	case column.LayoutFloat:
		return math.Float64bits(v.Floats[row]) == math.Float64bits(v.Floats[row-1]) // as -0 is not 0
	case column.LayoutTime:
		return v.Ints[row] == v.Ints[row-1] && v.Nanos[row] == v.Nanos[row-1]
	case column.LayoutBytes:
		return bytes.Equal(v.Strings.At(row), v.Strings.At(row-1))
	default:
		return false
	}
}

func (w *lineWriter) Close() error { return w.flush() }

func (w *lineWriter) flush() error {
	if len(w.buffer) == 0 {
		return nil
	}
	_, err := w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}
