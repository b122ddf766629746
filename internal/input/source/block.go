package source

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

// extent locates a record in the buffer.
type extent struct{ start, end int32 }

// records are the well-formed records of a block, from any of the parsers.
type records interface {
	// values returns a column, which is valid until the next call. Its Data is not set.
	values(column int) textcol.Values
	extent(row int) extent
}

// block holds what converting a block's records needs.
type block struct {
	// reasons says why each row is refused, if any is.
	reasons []string
	kept    []int32
	// own are the rows that a fan-out leaves, within those in their time windows, and sound those that fit their types.
	own, within, sound someRows
	// Lines have been counted up to the offset counted, and there were countedLines.
	counted, countedLines int
}

// lineAt returns the line of a position in the block.
func (p *parser) lineAt(position int) int64 {
	b := &p.block
	if position < b.counted {
		b.counted, b.countedLines = 0, 0
	}
	b.counted, b.countedLines = position, b.countedLines+p.CountLines(p.buf[b.counted:position])
	return p.lines + int64(b.countedLines)
}

// endBlock moves past a block of that many lines.
func (p *parser) endBlock(lines int) {
	p.lines += int64(lines)
	p.block.counted, p.block.countedLines = 0, 0
}

// valuesOf returns a column's values with their Data. That is set last, as unescaping may move the buffer.
func (p *parser) valuesOf(r records, column int) textcol.Values {
	values := r.values(column)
	p.buf = slices.Grow(p.buf, spelling.Slack)
	values.Data = p.buf[:len(p.buf)+spelling.Slack]
	return values
}

// convert adds a block's rows to the columns. The records have the first present columns, and the rest get nulls.
func (p *parser) convert(r records, rows, present int) {
	if p.worker.run.FanOut != "" && !p.JSON {
		r, rows = p.ownRecords(r, rows, present)
	}
	if r, rows = p.withinWindows(r, rows, present); rows == 0 {
		return
	}
	kept := p.check(r, rows, present)
	if kept != nil {
		p.block.sound.all, p.block.sound.rows = r, kept
		r, rows = &p.block.sound, len(kept)
	}
	for c, b := range p.columns {
		switch {
		case c >= present:
			b.AddNulls(rows)
		case b.Checks():
			b.Accept(kept)
		default:
			p.add(b, r, p.valuesOf(r, c))
		}
	}
	p.rows += int64(rows - p.dropUnstorable(r, rows))
	p.boundDictionaries()
}

// check rejects the rows that do not fit a declared type. It returns the others, or nil for all.
func (p *parser) check(r records, rows, present int) []int32 {
	reasons := p.block.reasons[:0]
	for c, b := range p.columns[:present] {
		if !b.Checks() {
			continue
		}
		values := p.valuesOf(r, c)
		b.Check(values, func(row int) {
			if len(reasons) == 0 {
				reasons = append(reasons, make([]string, rows)...)
			}
			if reasons[row] == "" {
				reasons[row] = fmt.Sprintf("%s: %s is not %s", p.columnLabel(c), dialect.Excerpt(values.Spans[row].Of(values.Data)), b.Expected())
				p.adviseOn(b.Name())
			}
		})
	}
	if p.block.reasons = reasons; len(reasons) == 0 {
		return nil
	}
	p.block.kept = p.refuse(r, reasons, slices.Grow(p.block.kept[:0], rows))
	return p.block.kept
}

// refuse rejects each record with a row that has a reason, and appends the rows of the others to kept.
func (p *parser) refuse(r records, reasons []string, kept []int32) []int32 {
	for from, to := 0, 0; from < len(reasons); from = to {
		e := r.extent(from)
		for to++; to < len(reasons) && r.extent(to) == e; {
			to++
		}
		if reason := cmp.Or(reasons[from:to]...); reason != "" {
			p.reject(p.lineAt(int(e.start)), p.buf[e.start:e.end], reason)
			p.Extra -= int64(to - from - 1)
			continue
		}
		for row := from; row < to; row++ {
			kept = append(kept, int32(row))
		}
	}
	return kept
}

// someRows are the listed rows of a block.
type someRows struct {
	all     records
	rows    []int32
	spans   []spelling.Span
	strings []bool
}

func (s *someRows) extent(row int) extent { return s.all.extent(int(s.rows[row])) }

func (s *someRows) values(column int) textcol.Values {
	values := s.all.values(column)
	s.spans = pick(s.spans[:0], values.Spans, s.rows)
	if values.Spans = s.spans; len(values.Strings) > 0 {
		s.strings = pick(s.strings[:0], values.Strings, s.rows)
		values.Strings = s.strings
	}
	return values
}

// adviseOn notes the first column that has refused a value.
func (p *parser) adviseOn(name string) {
	if p.advice == "" {
		p.advice = p.worker.run.retypeAdvice(name)
	}
}

func (p *parser) add(b *textcol.Builder, r records, values textcol.Values) {
	row := b.Add(values)
	if row < 0 {
		return
	}
	value := dialect.Excerpt(values.Spans[row].Of(values.Data))
	p.warnAt("text "+b.Name(), p.lineAt(int(r.extent(row).start)), fmt.Sprintf("column %q is kept as text, since line ", b.Name()),
		fmt.Sprintf(" has %s; to convert it and refuse what does not fit, use --type '%s=TYPE'", value, b.Name()))
}

func pick[T any](dst, src []T, rows []int32) []T {
	for _, row := range rows {
		dst = append(dst, src[row])
	}
	return dst
}

func (p *parser) columnLabel(c int) string {
	switch {
	case p.JSON:
		return fmt.Sprintf("column %q", p.columns[c].Name())
	case c < len(p.Names):
		return fmt.Sprintf("column %d (%s)", c+1, p.Names[c])
	default:
		return fmt.Sprintf("column %d", c+1)
	}
}

// spanFrom returns the span of what has been appended to the buffer.
func (p *parser) spanFrom(start int) spelling.Span {
	return spelling.Span{Start: int32(start), Len: int32(len(p.buf) - start)}
}
