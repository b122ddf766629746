package syntax

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// TokenKind says what a token is.
type TokenKind uint8

// The kinds of token. Those without an exported name are values, or the end.
const (
	endToken    TokenKind = iota
	WordToken             // a keyword or a bare name
	NameToken             // a quoted name
	SymbolToken           // an operator or a punctuation mark
	numberToken
	textToken
	parameterToken
	unclosedToken
)

// Token is a unit of SQL text.
type Token struct {
	Kind TokenKind
	// Text is without any quotes.
	Text       string
	start, end int
}

// mode says which SQL the lexer reads.
type mode uint8

const (
	// strict is the language of [Parse].
	strict mode = iota
	// statement is that of [ParseSelect]. It has comments, and a number's sign is a symbol.
	statement
	// loose is that of [LooseTokens].
	loose
)

var reserved = map[string]bool{
	"AND": true, "OR": true, "NOT": true, "IN": true, "IS": true, "LIKE": true, "BETWEEN": true,
	"NULL": true, "TRUE": true, "FALSE": true,
}

// is reports whether the token is the given keyword or symbol.
func (t Token) is(text string) bool {
	return (t.Kind == WordToken || t.Kind == SymbolToken) && strings.EqualFold(t.Text, text)
}

// LooseTokens splits SQL of any dialect, which may be mixed with other text. It skips
// comments, and knows parameters and [bracketed names]. It does not read values: the sign
// and the point of a number are symbols.
func LooseTokens(src string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for t := lex(src, 0, loose); t.Kind != endToken && yield(t); {
			t = lex(src, t.end, loose)
		}
	}
}

// lex returns the first token of src at or after offset at.
func lex(src string, at int, m mode) Token {
	rest := skipSpace(src[at:], m)
	t := Token{start: len(src) - len(rest)}
	var n int
	if rest != "" {
		t.Kind, t.Text, n = lexToken(rest, m)
	}
	t.end = t.start + n
	return t
}

func skipSpace(s string, m mode) string {
	if m == strict {
		return strings.TrimLeftFunc(s, unicode.IsSpace)
	}
	for {
		switch s = strings.TrimLeftFunc(s, func(r rune) bool { return r <= ' ' || m == statement && unicode.IsSpace(r) }); {
		case strings.HasPrefix(s, "--") && m == statement:
			s = strings.TrimLeftFunc(s, func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(s, "--"):
			_, s, _ = strings.Cut(s[2:], "\n")
		case strings.HasPrefix(s, "/*") && (m == loose || strings.Contains(s[2:], "*/")):
			_, s, _ = strings.Cut(s[2:], "*/")
		default:
			return s
		}
	}
}

func lexToken(s string, m mode) (kind TokenKind, text string, length int) {
	switch s[0] {
	case '\'':
		return lexQuoted(s, textToken, m)
	case '"', '`':
		return lexQuoted(s, NameToken, m)
	}
	word := wordLength(s, m)
	if m == loose {
		if kind, text, length = lexLoose(s, word); length > 0 {
			return kind, text, length
		}
	} else if n := numberLength(s); n > 0 && n >= word && (m == strict || skipSign(s, 0) == 0) {
		return numberToken, s[:n], n
	} else if m == statement && strings.HasPrefix(s, "/*") {
		return unclosedToken, "/*", len(s)
	}
	if word > 0 {
		return WordToken, s[:word], word
	}
	for _, symbol := range [...]string{"<=", ">=", "<>", "!=", "=="} {
		if strings.HasPrefix(s, symbol) {
			return SymbolToken, symbol, len(symbol)
		}
	}
	_, n := utf8.DecodeRuneInString(s)
	return SymbolToken, s[:n], n
}

// lexLoose reads the tokens that are particular to loose mode. The length is 0 for any other.
func lexLoose(s string, word int) (kind TokenKind, text string, length int) {
	switch c := s[0]; {
	case c == '[':
		// A bracketed name, as against a subscript or an array.
		if end := strings.IndexAny(s[:min(len(s), 256)], "],'\n"); end > 1 && s[end] == ']' && !isDigit(s[1]) && wordLength(s[1:2], loose) > 0 {
			return NameToken, s[1:end], end + 1
		}
	case isDigit(c):
		kind, length = numberToken, word
	case strings.HasPrefix(s, "::"), strings.HasPrefix(s, "||"):
		kind, length = SymbolToken, 2
	case strings.IndexByte("?$:@%{", c) >= 0:
		kind, length = parameterToken, 1+wordLength(s[1:], loose)
	default:
		kind, length = SymbolToken, len(s)-len(strings.TrimLeft(s, "<>=!"))
	}
	return kind, s[:length], length
}

// lexQuoted reads a token in quotes. In loose mode an unclosed one ends with its line,
// so that an apostrophe in a log's own text does not swallow the statements after it.
func lexQuoted(s string, kind TokenKind, m mode) (TokenKind, string, int) {
	mark := s[:1]
	for i := 1; i < len(s); i++ {
		if m == loose && s[i] == '\n' {
			return unclosedToken, mark, i
		}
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

// wordLength returns the length of the word that starts s. In loose mode $ starts a
// parameter, and every character outside ASCII is a letter.
func wordLength(s string, m mode) int {
	for i, r := range s {
		if m != loose && r == '$' || m == loose && r >= utf8.RuneSelf {
			continue
		}
		if r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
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
