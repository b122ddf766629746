// Package jsonline splits a JSON object into its members without converting
// them, so that a number keeps its spelling.
package jsonline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Member locates a key and its value. Strings are unescaped and without their
// quotes, and any other value is as it was written.
type Member struct {
	KeyStart, KeyEnd, Start, End int32
	IsString, IsNull             bool
}

// splitter reads one object, and remembers its first error.
type splitter struct {
	// buf holds the object from start to end, and then what had to be unescaped.
	buf            []byte
	start, at, end int
	err            error
}

// Split appends to members those of the object in buf[start:end]. It appends to
// buf the strings that have escapes.
func Split(members []Member, buf []byte, start, end, maxNesting int) ([]Member, []byte, error) {
	s := splitter{buf: buf, start: start, at: start, end: end}
	s.expect('{', "an object")
	for more := !s.accept('}'); more && s.err == nil; {
		var m Member
		s.expect('"', "a key in double quotes")
		m.KeyStart, m.KeyEnd = s.text()
		s.expect(':', "a colon")
		s.value(&m, maxNesting)
		members = append(members, m)
		if more = s.accept(','); !more {
			s.expect('}', "a comma or the end of the object")
		}
	}
	if s.skipSpace(); s.at < s.end {
		s.fail("the end of the line")
	}
	return members, s.buf, s.err
}

func (s *splitter) fail(want string) {
	if s.err == nil {
		s.err = fmt.Errorf("column %d: not one JSON object a line: expected %s", s.at-s.start+1, want)
	}
	s.at = s.end
}

func (s *splitter) skipSpace() {
	for s.at < s.end && (s.buf[s.at] == ' ' || s.buf[s.at] == '\t' || s.buf[s.at] == '\r') {
		s.at++
	}
}

func (s *splitter) accept(c byte) bool {
	if s.skipSpace(); s.at < s.end && s.buf[s.at] == c {
		s.at++
		return true
	}
	return false
}

func (s *splitter) expect(c byte, want string) {
	if !s.accept(c) {
		s.fail(want)
	}
}

// skipText moves past the closing quote of a string, and reports whether it has escapes.
func (s *splitter) skipText() (escaped bool) {
	for i := s.at; i < s.end; i++ {
		switch s.buf[i] {
		case '"':
			s.at = i + 1
			return escaped
		case '\\':
			escaped = true
			i++
		}
	}
	s.fail("a closing quote")
	return false
}

// text reads a string after its opening quote.
func (s *splitter) text() (start, end int32) {
	from := s.at
	if !s.skipText() {
		return int32(from), int32(max(from, s.at-1))
	}
	var text string
	written := s.buf[from-1 : s.at]
	// The library would put U+FFFD for half a surrogate pair, or a byte that is not UTF-8.
	if json.Unmarshal(written, &text) != nil || strings.Contains(text, "\ufffd") && strings.Count(text, "\ufffd") > replacements(written) {
		s.at = from
		s.fail("a string with valid escapes and characters")
	}
	s.buf = append(s.buf, text...)
	return int32(len(s.buf) - len(text)), int32(len(s.buf))
}

// replacements counts U+FFFD in a string as written.
func replacements(written []byte) int {
	return bytes.Count(written, []byte("\ufffd")) + bytes.Count(bytes.ToLower(written), []byte(`\ufffd`))
}

func (s *splitter) value(m *Member, maxNesting int) {
	if m.IsString = s.accept('"'); m.IsString {
		m.Start, m.End = s.text()
		return
	}
	from := s.at
	if s.at < s.end && (s.buf[from] == '{' || s.buf[from] == '[') {
		s.skipNested(maxNesting)
	} else {
		for s.at < s.end && s.buf[s.at] > ' ' && s.buf[s.at] != ',' && s.buf[s.at] != '}' {
			s.at++
		}
	}
	text := s.buf[from:s.at]
	m.Start, m.End, m.IsNull = int32(from), int32(s.at), string(text) == "null"
	if !isLiteral(text) && !json.Valid(text) {
		s.at = from
		s.fail("a value")
	}
}

// isLiteral is a quick test for the commonest values. Python writes the words for floats.
func isLiteral(text []byte) bool {
	switch string(text) {
	case "null", "true", "false", "0", "NaN", "Infinity", "-Infinity":
		return true
	}
	return len(text) > 0 && text[0] != '0' && !slices.ContainsFunc(text, func(c byte) bool { return c-'0' > 9 })
}

func (s *splitter) skipNested(maxNesting int) {
	for depth := 1; s.at < s.end; {
		c := s.buf[s.at]
		s.at++
		switch c {
		case '"':
			s.skipText()
		case '{', '[':
			if depth++; depth > maxNesting {
				s.fail(fmt.Sprintf("at most %d levels of nesting", maxNesting))
			}
		case '}', ']':
			if depth--; depth == 1 {
				return
			}
		}
	}
}
