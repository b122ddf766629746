package source

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

// maxBlockCells bounds a block's values, which --pad-rows could make far more numerous than its bytes.
const maxBlockCells = 256 << 10

var null = spelling.Span{Len: spelling.Null}

// delimitedParser reads any delimited text, a record at a time.
type delimitedParser struct {
	record dialect.Record
	// cells has width values for each extent.
	cells   []spelling.Span
	extents []extent
	width   int
	// fileEnd is where the file's records end, if they do in this block.
	fileEnd int
	spans   []spelling.Span
	regular regularBlock
}

func (d *delimitedParser) extent(row int) extent { return d.extents[row] }

func (d *delimitedParser) values(column int) textcol.Values {
	d.spans = slices.Grow(d.spans[:0], len(d.extents))[:len(d.extents)]
	var lengths int32
	for row := range d.spans {
		d.spans[row] = d.cells[row*d.width+column]
		lengths |= d.spans[row].Len
	}
	return textcol.Values{Spans: d.spans, HasNulls: lengths < 0}
}

// parseDelimited parses records from the buffer's first n bytes, and returns how many it used.
func (p *parser) parseDelimited(n int, final bool) int {
	if used := p.parseRegular(n); used > 0 {
		return used
	}
	d := &p.delimited
	d.cells, d.extents, d.width = d.cells[:0], d.extents[:0], len(p.Names)
	data, at := p.buf[:n], 0
	if d.fileEnd = -1; final {
		d.fileEnd = n
	}
	decode := !isASCII(data) && p.needsDecoding(data)
	for at < n && len(d.cells) < maxBlockCells && len(p.bad) <= maxPending {
		if next, skipped := p.skipAt(data, at); skipped {
			at = next
			continue
		}
		if !p.Next(data, at, final, &d.record) {
			break
		}
		p.takeRecord(data[:d.record.End], at, decode)
		at = d.record.Next
	}
	p.convert(d, len(d.extents), d.width)
	p.checkDump(d, len(d.extents))
	p.endBlock(p.CountLines(data[:at]))
	return at
}

// skipAt skips the line at a position if it is no record, and returns the next.
func (p *parser) skipAt(data []byte, at int) (next int, skipped bool) {
	end, next := p.Line(data, at)
	line, why := data[at:end], ""
	switch {
	case dialect.IsComment(line, p.Comment):
		why = "comment"
	case len(p.Names) != 1 && p.IsBlank(line), len(line) == 0 && (p.DoubleSpaced || p.worker.run.dialect.NoEmptyRows):
		// With one column, a blank line is a null.
		why = "blank"
	case p.RepeatsHeader(bytes.TrimPrefix(line, []byte(charset.Mark))):
		why = "header again"
	case len(line) > 0 && line[0] == p.Delimiter && len(p.Names) > 1 && bytes.Count(line, line[:1]) == len(line):
		if options := &p.worker.run.dialect; options.NoEmptyRows || len(line)+1 < len(p.Names) && !options.PadRows {
			why = "empty"
		} else if !options.KeepEmptyRows {
			p.note("rows of bare delimiters are kept as rows of nulls; to drop them, use --empty-rows skip")
		}
	}
	if why != "" {
		p.skipLine(p.lineAt(at), why)
	}
	return next, why != ""
}

// takeRecord adds the record that was read from a position to the end of data, or rejects it.
func (p *parser) takeRecord(data []byte, at int, decode bool) {
	d := &p.delimited
	if reason := p.recordFault(&d.record, at); reason != "" {
		p.rejectUnparsed(p.lineAt(at), data[at:], reason)
		return
	}
	d.extents = append(d.extents, extent{int32(at), int32(len(data))})
	p.checkMultiline(d.extents[len(d.extents)-1])
	for _, f := range d.record.Fields[:min(d.width, len(d.record.Fields))] {
		s := p.applyNulls(spelling.Span{Start: f.Start, Len: f.End - f.Start}, f.Quoted)
		if s.Len > 0 && f.Escaped && p.escapesNull(s, f.Quoted) {
			s = null
		} else if s.Len > 0 && f.Escaped {
			s = p.unescape(s, f.Quoted)
		}
		if s.Len > 0 && decode {
			s = p.decode(s)
		}
		d.cells = append(d.cells, s)
	}
	for range d.width - len(d.record.Fields) {
		d.cells = append(d.cells, null)
	}
}

// checkMultiline warns of a record whose lines each look like a whole record, as two stray quotes may
// have joined them.
func (p *parser) checkMultiline(e extent) {
	record, lines := p.buf[e.start:e.end], 0
	if len(p.Names) < 2 || p.worker.run.dialect.FixedQuote || bytes.IndexByte(record, '\n') < 0 {
		return
	}
	for line := range bytes.Lines(record) {
		if lines++; bytes.Count(line, []byte{p.Delimiter}) != len(p.Names)-1 {
			return
		}
	}
	p.warnAt("span", p.lineAt(int(e.start)), "the record at line ",
		fmt.Sprintf(" has a quoted field over %d lines that each look like a record; if the quotes are plain text, use --quote none", lines))
}

// recordFault says why a record cannot be a row. Empty fields past the last column are allowed, as
// dropping them loses nothing.
func (p *parser) recordFault(r *dialect.Record, at int) string {
	n, width := len(r.Fields), len(p.Names)
	hasValue := func(f dialect.Field) bool { return f.End > f.Start }
	switch {
	case r.Fault != "":
		return p.columnLabel(n) + ": " + r.Fault
	case n > width && slices.ContainsFunc(r.Fields[width:], hasValue):
		return fmt.Sprintf("%s: the record has %d fields, not %d%s", p.columnLabel(width), n, width, p.widthAdvice(r, at))
	case n < width && !p.worker.run.PadRows:
		return fmt.Sprintf("%s: the record has %d of %d fields%s", p.columnLabel(n), n, width, p.widthAdvice(r, at))
	}
	return ""
}

func (p *parser) widthAdvice(r *dialect.Record, at int) string {
	switch d := &p.delimited; {
	case p.messages != nil:
		return "; check --delimiter and --schema"
	case p.buf[at] == '#':
		return "; if this is a comment, use --comment '#'"
	case r.Next == d.fileEnd:
		return "; the file may be cut short, or if this is a trailer, use --skip-tail 1"
	case p.isFirst && p.Header == nil && p.received != nil && p.text.lines+p.lineAt(at) == 0:
		return "; if this line describes the file, use --skip-head 1, or if records vary in length, --pad-rows"
	case len(r.Fields) < len(p.Names) || p.Header == nil:
		return "; if records vary in length, use --pad-rows"
	}
	return "; a value that holds the delimiter must be quoted"
}

// applyNulls returns null or an empty span for a field that stands for one, and otherwise s.
func (p *parser) applyNulls(s spelling.Span, quoted bool) spelling.Span {
	if s.Len == 0 && !quoted {
		return null
	}
	if quoted && !p.QuotedNulls {
		return s
	}
	text := s.Of(p.buf)
	for _, word := range p.Nulls {
		if string(text) == word {
			return null
		}
	}
	if string(text) == p.EmptyWord {
		s.Len = 0
	}
	return s
}

func (p *parser) unescape(s spelling.Span, quoted bool) spelling.Span {
	start := len(p.buf)
	p.buf = p.Unescape(p.buf, s.Of(p.buf), quoted)
	return p.spanFrom(start)
}
