package source

import (
	"bytes"
	"slices"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/input/reshape"
)

// maxRecordCells bounds the rows of one record times the columns, nulls included.
const maxRecordCells = 32 * maxBlockCells

// shapedJSON holds a block of JSON records that need not be one row each.
type shapedJSON struct {
	decoder  reshape.Decoder
	objects  reshape.Objects
	expander reshape.Expander
	// keys has what is known of each spelling of a key in this text. recent has those of the last row, by position.
	keys   map[string]*shapedKey
	recent []*shapedKey

	// extents has each row's record. A column may lack its last rows, which are then null.
	extents []extent
	columns []textcol.Values
}

type shapedKey struct {
	text string
	// column is -1 until a row has had a value for it.
	column int
	path   uint32
	// A key that is declared makes a column even of a null.
	isDeclared, staysWhole bool
}

func (s *shapedJSON) extent(row int) extent { return s.extents[row] }

func (s *shapedJSON) values(column int) textcol.Values {
	values := *s.padded(column, len(s.extents))
	if !slices.Contains(values.Strings, true) {
		values.Strings = nil
	}
	return values
}

// padded returns a column that has at least so many rows.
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

// beginShaped starts a text.
func (p *parser) beginShaped() {
	s, run := &p.shaped, p.worker.run
	if s.keys, s.recent = map[string]*shapedKey{}, nil; s.decoder == nil && run.NewDecoder != nil {
		s.decoder = run.NewDecoder()
	}
	s.expander.Flatten, s.expander.Unnest = run.Flatten, run.unnest
	s.expander.StaysWhole = func(name []byte) bool { return p.shapedKey(name).staysWhole }
}

func (p *parser) shapedKey(text []byte) *shapedKey {
	s, run := &p.shaped, p.worker.run
	key := s.keys[string(text)]
	if key == nil {
		if len(s.keys) > 4*dialect.MaxColumns {
			clear(s.keys)
		}
		key = &shapedKey{text: string(text), column: -1}
		t, _ := run.declaredType(key.text)
		key.staysWhole = run.staysWhole(key.text) || s.objects.Type(key.text) != nil
		key.isDeclared = (t != nil || key.staysWhole) && !run.isArrival(key.text)
		s.keys[key.text] = key
	}
	return key
}

// parseShapedJSON is [parser.parseJSON] for records that are shaped.
func (p *parser) parseShapedJSON(n int) int {
	s := &p.shaped
	s.truncate(0)
	data, at := p.buf[:n], 0
	decode := !isASCII(data) && p.needsDecoding(data)
	for full := len(p.buf) + p.chunkBytes(); at < n && len(s.extents)*len(p.columns) < maxBlockCells && len(p.buf) < full && len(p.bad) <= maxPending; {
		at = p.takeLine(data, at, decode, p.takeShaped)
	}
	if s.expander.Unnested {
		p.worker.run.unnested.Store(true)
	}
	p.convert(s, len(s.extents), len(p.columns))
	p.endBlock(p.CountLines(data[:at]))
	return at
}

// takeShaped adds all the rows of the record at e, whose decoded text is line, or says why it adds none.
func (p *parser) takeShaped(e extent, line spelling.Span) (reason string) {
	s, x := &p.shaped, &p.shaped.expander
	if err := p.expand(line); err != nil {
		p.rejectUnparsed(p.lineAt(int(e.start)), p.buf[e.start:e.end], err.Error())
		return ""
	}
	first, from, own := len(s.extents), 0, 0
	for _, end := range x.Ends {
		members := x.Members[from:end]
		if from = end; !p.ownsRow(members) {
			continue
		}
		if own++; reason == "" {
			reason = p.addShaped(e, members)
		}
		if reason == "" && own*len(p.columns) > maxRecordCells {
			reason = reshape.ErrTooLarge.Error()
		}
	}
	switch {
	case reason != "":
		s.truncate(first)
	case own > 0:
		p.Extra += int64(own - 1)
		p.addNullColumns(x.Nulls)
	case len(x.Ends) == 0 && p.worker.run.takesRest():
		p.Rowless++
	default:
		p.Elsewhere++
	}
	return reason
}

// expand finds the members of a record's rows.
func (p *parser) expand(line spelling.Span) (err error) {
	s := &p.shaped
	if s.expander.Reset(); s.decoder == nil {
		p.buf, err = s.expander.Add(p.buf, int(line.Start), int(line.Start+line.Len))
		return err
	}
	s.objects.Reset()
	if err := s.decoder.Decode(line.Of(p.buf), &s.objects); err != nil {
		return err
	}
	base := len(p.buf)
	p.buf = append(p.buf, s.objects.Text...)
	for start, end := range s.objects.All() {
		if p.buf, err = s.expander.Add(p.buf, base+start, base+end); err != nil {
			return err
		}
	}
	return nil
}

// ownsRow reports whether a row is for this run's table.
func (p *parser) ownsRow(members []reshape.Member) bool {
	run := p.worker.run
	if run.FanOut == "" {
		return true
	}
	value, found := p.valueNamed(members, run.FanOut)
	if !found {
		value = p.file.folderValue(run.FanOut)
	}
	return p.file.route(&p.routing, value, func(i int) bool {
		value, _ := p.valueNamed(members, run.census.wanted[i])
		return len(value) > 0
	})
}

// valueNamed returns a member's text, which is nil for a null.
func (p *parser) valueNamed(members []reshape.Member, name string) (value []byte, found bool) {
	for _, m := range members {
		if key := p.buf[m.KeyStart:m.KeyEnd]; len(key) == len(name) && bytes.EqualFold(key, []byte(name)) {
			if p.isNull(m.Member) {
				return nil, true
			}
			return p.buf[m.Start:m.End], true
		}
	}
	return nil, false
}

func (p *parser) addShaped(e extent, members []reshape.Member) (reason string) {
	s := &p.shaped
	if reason := p.findKeys(members); reason != "" {
		return reason
	}
	for i, m := range members {
		c, span := s.padded(s.recent[i].column, len(s.extents)), spelling.Span{Start: m.Start, Len: m.End - m.Start}
		if len(c.Spans) > len(s.extents) {
			return p.worker.run.repeatedKey(p.buf[m.KeyStart:m.KeyEnd])
		}
		if p.isNull(m.Member) {
			span, m.IsString, c.HasNulls = null, false, true
		}
		c.Spans, c.Strings = append(c.Spans, span), append(c.Strings, m.IsString)
	}
	for i, m := range members {
		if key := s.recent[i]; key.path != m.Path+1 {
			key.path = m.Path + 1
			p.file.notePath(key.text, m.Path)
		}
	}
	s.extents = append(s.extents, e)
	return ""
}

// findKeys makes recent start with the keys of the members, and adds any columns that are new.
func (p *parser) findKeys(members []reshape.Member) (reason string) {
	s, complete := &p.shaped, true
	for i, m := range members {
		if text := p.buf[m.KeyStart:m.KeyEnd]; i == len(s.recent) {
			s.recent = append(s.recent, p.shapedKey(text))
		} else if s.recent[i].text != string(text) {
			s.recent[i] = p.shapedKey(text)
		}
		complete = complete && s.recent[i].column >= 0
	}
	if complete {
		return ""
	}
	j := &p.json
	j.members = j.members[:0]
	for _, m := range members {
		j.members = append(j.members, m.Member)
	}
	if reason := p.matchColumns(j.members); reason != "" {
		return reason
	}
	for i, c := range j.order {
		s.recent[i].column = c
	}
	return ""
}

// addNullColumns shows that the input has those of the columns that are declared.
func (p *parser) addNullColumns(nulls []reshape.Member) {
	for _, m := range nulls {
		if key := p.shapedKey(p.buf[m.KeyStart:m.KeyEnd]); key.isDeclared && key.column < 0 {
			key.column = p.columnFor(key.text)
		}
	}
}

func (p *parser) isNull(m jsonline.Member) bool {
	return m.IsNull || slices.ContainsFunc(p.Nulls, func(word string) bool { return word == string(p.buf[m.Start:m.End]) })
}
