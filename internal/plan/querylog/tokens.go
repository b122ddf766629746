package querylog

import (
	"iter"
	"strings"
)

type kind uint8

const (
	word    kind = iota + 1 // a keyword or a bare name, in lower case
	quoted                  // a quoted name, in lower case
	literal                 // a string, number or parameter
	symbol
)

type token struct {
	kind kind
	text string
}

func (t token) is(text string) bool { return t.text == text && (t.kind == word || t.kind == symbol) }

// plain undoes old line ends, and what word processors and web pages do to pasted SQL.
var plain = strings.NewReplacer("\r", "\n", "\ufeff", " ", "\u00a0", " ", "‘", "'", "’", "'", "“", `"`, "”", `"`)

// tokens splits a log, dropping comments and spaces.
func tokens(log string) iter.Seq[token] {
	return func(yield func(token) bool) {
		text := plain.Replace(log)
		for text != "" {
			t, size := scan(text)
			text = text[size:]
			if t.kind != 0 && !yield(t) {
				return
			}
		}
	}
}

// scan returns the token at the start of text, or the zero token, and its size.
func scan(text string) (token, int) {
	switch c := text[0]; {
	case c <= ' ':
		return token{}, 1
	case strings.HasPrefix(text, "--"):
		return token{}, through(text, 2, "\n")
	case strings.HasPrefix(text, "/*"):
		return token{}, through(text, 2, "*/")
	case c == '\'' || c == '"' || c == '`':
		return scanQuoted(text)
	case c == '[':
		// A bracketed name, as against a subscript or an array.
		if end := strings.IndexAny(text[:min(len(text), 256)], "],'\n"); end > 1 && text[end] == ']' && isLetter(text[1]) {
			return token{quoted, strings.ToLower(text[1:end])}, end + 1
		}
	case isLetter(c):
		size := 1 + nameLength(text[1:])
		return token{word, strings.ToLower(text[:size])}, size
	case strings.HasPrefix(text, "::"), strings.HasPrefix(text, "||"):
		return token{symbol, text[:2]}, 2
	case isDigit(c) || strings.IndexByte("?$:@%{", c) >= 0:
		return token{kind: literal}, 1 + nameLength(text[1:])
	case strings.IndexByte("<>=!", c) >= 0:
		size := len(text) - len(strings.TrimLeft(text, "<>=!"))
		return token{symbol, text[:size]}, size
	}
	return token{symbol, text[:1]}, 1
}

// scanQuoted ends an unclosed quote with its line, so that an apostrophe in a
// log's own text does not swallow the statements after it.
func scanQuoted(text string) (token, int) {
	quote, end := text[0], 1
	for ; end < len(text) && text[end] != '\n'; end++ {
		if text[end] != quote {
			continue
		}
		if end+1 < len(text) && text[end+1] == quote {
			end++
			continue
		}
		if quote == '\'' {
			return token{kind: literal}, end + 1
		}
		name := strings.ReplaceAll(text[1:end], text[:1]+text[:1], text[:1])
		return token{quoted, strings.ToLower(name)}, end + 1
	}
	return token{kind: literal}, end
}

// through returns the position after the first end that follows from.
func through(text string, from int, end string) int {
	if i := strings.Index(text[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

func nameLength(text string) int {
	for i := range len(text) {
		if !isLetter(text[i]) && !isDigit(text[i]) {
			return i
		}
	}
	return len(text)
}

func isLetter(c byte) bool { return c == '_' || c >= 0x80 || c|0x20 >= 'a' && c|0x20 <= 'z' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
