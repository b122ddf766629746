// Package jsonline splits a JSON object into its members without converting
// them, so that a number keeps its spelling.
package jsonline

import (
	"bytes"
	"encoding/hex"
	"fmt"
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

// Elements is [Split] for an array. Its members have no keys.
func Elements(members []Member, buf []byte, start, end, maxNesting int) ([]Member, []byte, error) {
	s := splitter{buf: buf, start: start, at: start, end: end}
	s.expect('[', "an array")
	for more := !s.accept(']'); more && s.err == nil; {
		var m Member
		s.value(&m, maxNesting)
		members = append(members, m)
		if more = s.accept(','); !more {
			s.expect(']', "a comma or the end of the array")
		}
	}
	if s.skipSpace(); s.at < s.end {
		s.fail("the end of the line")
	}
	return members, s.buf, s.err
}

// Key reads the key and the colon of the member in buf[at:end], and returns where its value starts.
func Key(buf []byte, at, end int) (key []byte, valueAt int, ok bool) {
	s := splitter{buf: buf, at: at, end: end}
	s.expect('"', "a key in double quotes")
	from, to := s.text()
	s.expect(':', "a colon")
	s.skipSpace()
	return s.buf[from:to], s.at, s.err == nil
}

// Value reads the value at a position, and then a comma or the rest of the object, which ends at end.
// It returns the position after either. Like [Split], it appends to buf.
func Value(m *Member, buf []byte, at, end, maxNesting int) (next int, _ []byte, ok bool) {
	s := splitter{buf: buf, at: at, end: end}
	if s.value(m, maxNesting); s.accept(',') {
		return s.at, s.buf, true
	}
	ok = s.accept('}') && spaceEnd(s.buf[:end], s.at) == end
	return end, s.buf, ok
}

func (s *splitter) fail(want string) {
	if s.err == nil {
		s.err = fmt.Errorf("column %d: not one JSON object a line: expected %s", s.at-s.start+1, want)
	}
	s.at = s.end
}

func (s *splitter) skipSpace() { s.at = spaceEnd(s.buf[:s.end], s.at) }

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
	line := s.buf[:s.end]
	for i := plainEnd(line, s.at); i < len(line); i = plainEnd(line, i+1) {
		switch line[i] {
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

// shortEscapes are the characters that may follow a backslash, but for u.
const shortEscapes = `"\/bfnrt`

// Unescape appends the value of a string without its quotes.
// Unlike encoding/json it replaces nothing: a byte
// that is not UTF-8 stays, and \udc80 to \udcff stand for such bytes, as in our output.
func Unescape(dst, text []byte) (_ []byte, ok bool) {
	for {
		plain, rest, found := bytes.Cut(text, []byte(`\`))
		if dst = append(dst, plain...); !found {
			return dst, true
		}
		if i := strings.IndexByte(shortEscapes, rest[0]); i >= 0 {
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
	var pair [2]byte
	if _, err := hex.Decode(pair[:], text[2:length]); err != nil {
		return -1, nil
	}
	return rune(pair[0])<<8 | rune(pair[1]), text[length:]
}

func (s *splitter) value(m *Member, maxNesting int) {
	if m.IsString = s.accept('"'); m.IsString {
		m.Start, m.End = s.text()
		return
	}
	from, line := s.at, s.buf[:s.end]
	end := valueEnd(line, from, maxNesting-1)
	switch {
	case !has(line, from, '{') && !has(line, from, '['):
		for s.at = max(from, end); s.at < s.end && line[s.at] > ' ' && line[s.at] != ',' && line[s.at] != '}' && line[s.at] != ']'; {
			s.at++
		}
	case end != invalid:
		s.at = end
	default:
		s.skipNested(maxNesting)
	}
	text := line[from:s.at]
	m.Start, m.End, m.IsNull = int32(from), int32(s.at), string(text) == "null"
	if s.at != end && !isPythonFloat(text) {
		s.at = from
		s.fail("a value")
	}
}

func isPythonFloat(text []byte) bool {
	return string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity"
}

// skipNested moves through a faulty object or array, in case there is more to say of it than that it is no value.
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
