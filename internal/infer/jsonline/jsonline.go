// Package jsonline splits a JSON object into its members without converting
// them, so that a number keeps its spelling.
package jsonline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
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
	first := len(s.buf)
	var ok bool
	if s.buf, ok = Unescape(s.buf, s.buf[from:s.at-1]); !ok {
		s.at = from
		s.fail("a string with valid escapes")
	}
	return int32(first), int32(len(s.buf))
}

// Unescape appends the value of a string without its quotes.
// Unlike encoding/json it replaces nothing: a byte
// that is not UTF-8 stays, and \udc80 to \udcff stand for such bytes, as in our output.
func Unescape(dst, text []byte) (_ []byte, ok bool) {
	for {
		plain, rest, found := bytes.Cut(text, []byte(`\`))
		if dst = append(dst, plain...); !found {
			return dst, true
		}
		if i := strings.IndexByte(`"\/bfnrt`, rest[0]); i >= 0 {
			dst, text = append(dst, "\"\\/\b\f\n\r\t"[i]), rest[1:]
			continue
		}
		var r rune
		switch r, text = codeUnit(text[len(plain):]); {
		case r < 0:
			return dst, false
		case r >= 0xdc80 && r <= 0xdcff:
			dst = append(dst, byte(r))
		case utf16.IsSurrogate(r):
			var low rune
			low, text = codeUnit(text)
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return dst, false
			}
			fallthrough
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
}

// codeUnit reads \uXXXX, or else returns -1.
func codeUnit(text []byte) (unit rune, rest []byte) {
	const length = len(`\u0000`)
	if len(text) < length || string(text[:2]) != `\u` {
		return -1, nil
	}
	n, err := strconv.ParseUint(string(text[2:length]), 16, 16)
	if err != nil {
		return -1, nil
	}
	return rune(n), text[length:]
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
