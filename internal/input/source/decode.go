package source

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

const (
	windowsNote = "each value that is not UTF-8 is read as Windows-1252; name the --encoding if it is something else, " +
		"or give --encoding windows-1252 if the whole file is that, as a few of its values can pass for UTF-8"
	invalidNote = "some bytes are not UTF-8, and are kept as they are; if the text has another encoding, name the --encoding"
)

// noteEncoding passes to note the warning that a value needs, if any.
func (t *text) noteEncoding(value []byte, note func(string)) {
	switch {
	case t.file.run.charset != nil: // The user has named it.
	case t.charset.IsWindows(value):
		note(windowsNote)
	case !utf8.Valid(value):
		note(invalidNote)
	}
}

// decodeHead decodes the column names, and returns the name of the encoding that the file's first lines show.
func (t *text) decodeHead(lines []byte) string {
	note := func(note string) {
		if !slices.Contains(t.Notes, note) {
			t.Notes = slices.Insert(t.Notes, 0, note)
		}
	}
	for i, name := range t.Names {
		t.noteEncoding([]byte(name), note)
		t.Names[i] = string(t.charset.Append(nil, []byte(name)))
	}
	// Two encodings of one name have now become equal.
	dialect.MakeUnique(t.Names)
	if t.charset.IsWindows(lines) {
		t.noteEncoding(lines, note)
		return charset.Windows1252.Name
	}
	return t.charset.Name
}

func isASCII(data []byte) bool {
	var all uint64
	for ; len(data) >= 32; data = data[32:] {
		all |= binary.LittleEndian.Uint64(data) | binary.LittleEndian.Uint64(data[8:]) | binary.LittleEndian.Uint64(data[16:]) | binary.LittleEndian.Uint64(data[24:])
	}
	for _, c := range data {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// needsDecoding takes text that has bytes outside ASCII. It reports whether any of its
// values may be Windows-1252.
func (p *parser) needsDecoding(text []byte) bool {
	if p.charset == charset.UTF8 {
		p.noteEncoding(text, p.note)
		return false
	}
	return p.charset == charset.Windows1252 || !utf8.Valid(text)
}

// decode returns the span of a field's decoded value.
func (p *parser) decode(s spelling.Span) spelling.Span {
	value, start := s.Of(p.buf), len(p.buf)
	if isASCII(value) {
		return s
	}
	p.noteEncoding(value, p.note)
	p.buf = p.charset.Append(p.buf, value)
	return p.spanFrom(start)
}

// decodeJSON returns the span of a line with each of its strings decoded. This must
// come before unescaping, as an escape means the same in every encoding.
func (p *parser) decodeJSON(s spelling.Span) spelling.Span {
	line, start, from := s.Of(p.buf), len(p.buf), 0
	for i := 0; from < len(line); i++ {
		if i >= len(line)-1 || line[i] == '"' {
			value := line[from:min(i+1, len(line))]
			p.noteEncoding(value, p.note)
			p.buf, from = p.charset.Append(p.buf, value), i+1
		} else if line[i] == '\\' {
			i++
		}
	}
	return p.spanFrom(start)
}
