package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	nameToken // in double quotes or backticks
	numberToken
	textToken
	symbolToken
	unclosedToken
)

type token struct {
	kind       tokenKind
	text       string
	start, end int
}

var reserved = map[string]bool{
	"AND": true, "OR": true, "NOT": true, "IN": true, "IS": true, "LIKE": true, "BETWEEN": true,
	"NULL": true, "TRUE": true, "FALSE": true,
}

// is reports whether the token is the given keyword or symbol.
func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

// lex returns the first token of src at or after offset at.
func lex(src string, at int) token {
	rest := strings.TrimLeftFunc(src[at:], unicode.IsSpace)
	t := token{start: len(src) - len(rest)}
	var n int
	if rest != "" {
		t.kind, t.text, n = lexToken(rest)
	}
	t.end = t.start + n
	return t
}

func lexToken(s string) (kind tokenKind, text string, length int) {
	switch s[0] {
	case '\'':
		return lexQuoted(s, textToken)
	case '"', '`':
		return lexQuoted(s, nameToken)
	}
	word := wordLength(s)
	if n := numberLength(s); n > 0 && n >= word {
		return numberToken, s[:n], n
	}
	if word > 0 {
		return wordToken, s[:word], word
	}
	for _, symbol := range [...]string{"<=", ">=", "<>", "!=", "=="} {
		if strings.HasPrefix(s, symbol) {
			return symbolToken, symbol, len(symbol)
		}
	}
	_, n := utf8.DecodeRuneInString(s)
	return symbolToken, s[:n], n
}

func lexQuoted(s string, kind tokenKind) (tokenKind, string, int) {
	mark := s[:1]
	for i := 1; i < len(s); i++ {
		if s[i] != s[0] {
			continue
		}
		if !strings.HasPrefix(s[i+1:], mark) {
			return kind, strings.ReplaceAll(s[1:i], mark+mark, mark), i + 1
		}
		i++
	}
	return unclosedToken, mark, len(s)
}

func wordLength(s string) int {
	for i, r := range s {
		if r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			return i
		}
	}
	return len(s)
}

// numberLength returns the length of the number that starts s, or 0.
func numberLength(s string) int {
	start := skipSign(s, 0)
	end := skipDigits(s, start)
	digits := end - start
	if end < len(s) && s[end] == '.' {
		point := end
		end = skipDigits(s, point+1)
		digits += end - point - 1
	}
	if digits == 0 {
		return 0
	}
	if end < len(s) && (s[end] == 'e' || s[end] == 'E') {
		exponent := skipSign(s, end+1)
		if after := skipDigits(s, exponent); after > exponent {
			return after
		}
	}
	return end
}

// IsNumber reports whether s is a decimal number, with an optional sign,
// fraction and exponent.
func IsNumber(s string) bool { return s != "" && numberLength(s) == len(s) }

func skipSign(s string, at int) int {
	if at < len(s) && (s[at] == '+' || s[at] == '-') {
		return at + 1
	}
	return at
}

func skipDigits(s string, at int) int {
	for at < len(s) && isDigit(s[at]) {
		at++
	}
	return at
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
