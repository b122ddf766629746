package source

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/input/jsonscan"
)

// jsonParser reads JSON Lines. Each key is a column.
type jsonParser struct {
	members []jsonline.Member
	// byName finds a column by its key in lower case. keys has the latest spelling of each column's key.
	// order has the column of each member of the previous record, as the next usually has the same keys.
	byName map[string]int
	keys   []string
	order  []int
	// scanner takes most lines, and holds the values of all.
	scanner jsonscan.Scanner
	parser  *parser
	// size is the length of the block.
	size int
}

func (j *jsonParser) reset(columns []*textcol.Builder) {
	j.byName, j.keys, j.order = nil, j.keys[:0], j.order[:0]
	for _, b := range columns {
		j.keys = append(j.keys, b.Name())
	}
}

func (j *jsonParser) begin(p *parser) {
	j.parser, j.byName = p, map[string]int{}
	for c, key := range j.keys {
		j.byName[strings.ToLower(key)] = c
	}
	j.scanner.Reset(&p.Syntax, func(key []byte) (int, bool) {
		c, known := j.byName[string(bytes.ToLower(key))]
		return c, known
	})
}

func (j *jsonParser) extent(row int) extent {
	start := j.scanner.Start(row)
	end, _ := j.parser.Line(j.parser.buf[:j.size], start)
	return extent{int32(start), int32(end)}
}

func (j *jsonParser) values(column int) textcol.Values {
	return j.scanner.Values(column, j.parser.buf, j.parser.Nulls)
}

// parseJSON parses lines from the buffer's first n bytes, and returns how many it used.
func (p *parser) parseJSON(n int) int {
	j := &p.json
	if j.byName == nil {
		j.begin(p)
		p.beginShaped()
	}
	if p.worker.run.shapesJSON() {
		return p.parseShapedJSON(n)
	}
	data, at := p.buf[:n], 0
	lines := p.CountLines(data)
	j.size = n
	j.scanner.Begin(data, len(p.columns), lines+1, maxBlockCells)
	decode := !isASCII(data) && p.needsDecoding(data)
	for scannable := -1; len(p.bad) <= maxPending; {
		if at > scannable {
			scannable = p.scannableEnd(data, at, decode)
		}
		if at, p.buf = j.scanner.Scan(p.buf, at, scannable); at == n || j.scanner.IsFull() {
			break
		}
		at = p.takeLine(data, at, decode, p.takeObject)
	}
	p.convert(j, j.scanner.Rows(), len(p.columns))
	if at < n {
		lines = p.CountLines(data[:at])
	}
	p.endBlock(lines)
	return at
}

// scannableEnd returns the end of the lines from a position on that the scanner may try. It knows nothing
// of encodings, comments or the limit of a record.
func (p *parser) scannableEnd(data []byte, at int, decode bool) int {
	if len(data) > dialect.MaxRecordBytes || strings.HasPrefix(p.Comment, "{") {
		return at
	}
	whole := p.WholeLines(data)
	for decode && at < whole {
		end, next := p.Line(data, at)
		if line := data[at:end]; !isASCII(line) && p.needsDecoding(line) {
			return at
		}
		at = next
	}
	return whole
}

// takeLine is the general path. It returns the start of the next line.
func (p *parser) takeLine(data []byte, at int, decode bool, take func(extent, spelling.Span) (reason string)) int {
	end, next := p.Line(data, at)
	switch line, text := data[at:end], (spelling.Span{Start: int32(at), Len: int32(end - at)}); {
	case p.IsBlank(line):
		p.skipLine(p.lineAt(at), "blank")
	case dialect.IsComment(line, p.Comment):
		p.skipLine(p.lineAt(at), "comment")
	case len(line) > dialect.MaxRecordBytes:
		p.rejectUnparsed(p.lineAt(at), line[:dialect.MaxRecordBytes], "column 1: the record is longer than the limit")
	default:
		if decode {
			text = p.decodeJSON(text)
		}
		if reason := take(extent{int32(at), int32(end)}, text); reason != "" {
			p.reject(p.lineAt(at), line, reason)
		}
	}
	return next
}

// takeObject adds the object at e, whose decoded text is line, or says why it cannot.
func (p *parser) takeObject(e extent, line spelling.Span) (reason string) {
	j := &p.json
	var err error
	if j.members, p.buf, err = jsonline.Split(j.members[:0], p.buf, int(line.Start), int(line.Start+line.Len), dialect.MaxNesting); err != nil {
		return err.Error()
	}
	if reason := p.matchColumns(j.members); reason != "" {
		return reason
	}
	j.scanner.Widen(len(p.columns))
	for i := range j.members {
		j.scanner.Set(j.order[i], &j.members[i])
	}
	j.scanner.EndRow(int(e.start))
	return ""
}

// matchColumns sets the order to the columns of the members, adding any that are new.
func (p *parser) matchColumns(members []jsonline.Member) (reason string) {
	j, run := &p.json, p.worker.run
	if slices.EqualFunc(members, j.order, func(m jsonline.Member, c int) bool { return string(p.buf[m.KeyStart:m.KeyEnd]) == j.keys[c] }) {
		return ""
	}
	seen, added := make(map[string]bool, len(members)), 0
	for _, m := range members {
		key := p.buf[m.KeyStart:m.KeyEnd]
		folded := string(bytes.ToLower(key))
		_, known := j.byName[folded]
		switch {
		case seen[folded]:
			return run.repeatedKey(key)
		case run.isArrival(folded):
			return run.arrivalClash()
		case run.folderClash(folded) != "":
			return run.folderClash(string(key))
		case !known && run.Schema != nil && run.Schema.Index(string(key)) < 0:
			return fmt.Sprintf("column %q: --schema has no such column", key)
		case !known:
			added++
		}
		seen[folded] = true
	}
	if len(p.columns)+added > dialect.MaxColumns {
		return fmt.Sprintf("column %d: there are more distinct keys than the limit", dialect.MaxColumns+1)
	}
	j.order = j.order[:0]
	for _, m := range members {
		j.order = append(j.order, p.columnFor(string(p.buf[m.KeyStart:m.KeyEnd])))
	}
	return ""
}

func (s *settings) repeatedKey(key []byte) (reason string) {
	return fmt.Sprintf("column %q: the key comes twice, if case is ignored%s", key, s.clashAdvice())
}

func (p *parser) columnFor(key string) int {
	j, run := &p.json, p.worker.run
	c, known := j.byName[strings.ToLower(key)]
	if !known {
		name := cmp.Or(key, "_col")
		spec := run.spec(name, p.Table, func() []string { return nil })
		if declared := cmp.Or(p.shaped.objects.Type(key), p.file.Messages.typeOf(key)); declared != nil && spec.Type == nil {
			spec.Type, spec.Widens, spec.Rules.Exact = declared, true, true
		}
		if run.changes != nil {
			run.forChanges(&spec)
		}
		b := p.worker.builder(spec)
		b.AddNulls(int(p.rows))
		c, j.byName[strings.ToLower(key)] = len(p.columns), len(p.columns)
		p.columns, j.keys = append(p.columns, b), append(j.keys, "")
		_ = run.sawColumns(p.file, []string{name}, false)
	}
	j.keys[c] = key
	return c
}
