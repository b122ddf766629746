package source

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/input/reshape"
)

// shapedJSON holds a block of JSON records that need not be one row each.
type shapedJSON struct {
	decoder reshape.Decoder
	objects reshape.Objects
	// members are those of one record's rows, each of which ends at one of ends.
	members []jsonline.Member
	ends    []int

	// extents has each row's record. A column may lack its last rows, which are then null.
	extents []extent
	columns []textcol.Values
}

func (s *shapedJSON) extent(row int) extent { return s.extents[row] }

func (s *shapedJSON) values(column int) textcol.Values {
	values := *s.padded(column, len(s.extents))
	if !slices.Contains(values.Strings, true) {
		values.Strings = nil
	}
	return values
}

// padded returns a column that has so many rows.
func (s *shapedJSON) padded(column, rows int) *textcol.Values {
	for len(s.columns) <= column {
		s.columns = append(s.columns, textcol.Values{})
	}
	c := &s.columns[column]
	for len(c.Spans) < rows {
		c.Spans, c.Strings, c.HasNulls = append(c.Spans, null), append(c.Strings, false), true
	}
	return c
}

func (s *shapedJSON) truncate(rows int) {
	s.extents = s.extents[:rows]
	for i := range s.columns {
		if c := &s.columns[i]; len(c.Spans) > rows {
			c.Spans, c.Strings, c.HasNulls = c.Spans[:rows], c.Strings[:rows], c.HasNulls && rows > 0
		}
	}
}

// parseShapedJSON is [parser.parseJSON] for records that are shaped.
func (p *parser) parseShapedJSON(n int) int {
	s := &p.shaped
	if s.truncate(0); s.decoder == nil {
		s.decoder = p.worker.run.NewDecoder()
	}
	data, at := p.buf[:n], 0
	decode := !isASCII(data) && p.needsDecoding(data)
	for full := len(p.buf) + p.chunkBytes(); at < n && len(s.extents)*len(p.columns) < maxBlockCells && len(p.buf) < full && len(p.bad) <= maxPending; {
		at = p.takeLine(data, at, decode, p.takeShaped)
	}
	p.convert(s, len(s.extents), len(p.columns))
	p.endBlock(p.CountLines(data[:at]))
	return at
}

// takeShaped adds all the rows of the record at e, whose decoded text is line, or says why it adds none.
func (p *parser) takeShaped(e extent, line spelling.Span) (reason string) {
	s := &p.shaped
	if err := p.expand(line); err != nil {
		return err.Error()
	}
	first, from := len(s.extents), 0
	for _, end := range s.ends {
		if reason := p.addShaped(e, s.members[from:end]); reason != "" {
			s.truncate(first)
			return reason
		}
		from = end
	}
	if len(s.ends) == 0 {
		p.rowless++
	} else {
		p.extra += int64(len(s.ends) - 1)
	}
	return ""
}

// expand finds the members of a record's rows.
func (p *parser) expand(line spelling.Span) (err error) {
	s := &p.shaped
	s.members, s.ends = s.members[:0], s.ends[:0]
	s.objects.Reset()
	if err := s.decoder.Decode(line.Of(p.buf), &s.objects); err != nil {
		return err
	}
	base := len(p.buf)
	p.buf = append(p.buf, s.objects.Text...)
	for start, end := range s.objects.All() {
		if s.members, p.buf, err = jsonline.Split(s.members, p.buf, base+start, base+end, dialect.MaxNesting); err != nil {
			return err
		}
		s.ends = append(s.ends, len(s.members))
	}
	return nil
}

func (p *parser) addShaped(e extent, members []jsonline.Member) (reason string) {
	if reason := p.matchColumns(members); reason != "" {
		return reason
	}
	s := &p.shaped
	for i, m := range members {
		c, span := s.padded(p.json.order[i], len(s.extents)), spelling.Span{Start: m.Start, Len: m.End - m.Start}
		if p.isNull(m) {
			span, m.IsString, c.HasNulls = null, false, true
		}
		c.Spans, c.Strings = append(c.Spans, span), append(c.Strings, m.IsString)
	}
	s.extents = append(s.extents, e)
	return ""
}

func (p *parser) isNull(m jsonline.Member) bool {
	return m.IsNull || slices.ContainsFunc(p.Nulls, func(word string) bool { return word == string(p.buf[m.Start:m.End]) })
}
