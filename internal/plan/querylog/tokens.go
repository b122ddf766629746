package querylog

import (
	"iter"
	"strings"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// token has its text in lower case.
type token syntax.Token

func (t token) is(text string) bool {
	return t.Text == text && (t.Kind == syntax.WordToken || t.Kind == syntax.SymbolToken)
}

// isValue reports whether the token is a string, a number or a parameter.
func (t token) isValue() bool {
	return t != token{} && t.Kind != syntax.WordToken && t.Kind != syntax.NameToken && t.Kind != syntax.SymbolToken
}

// plain undoes old line ends, and what word processors and web pages do to pasted SQL.
var plain = strings.NewReplacer("\r", "\n", "\ufeff", " ", "\u00a0", " ", "‘", "'", "’", "'", "“", `"`, "”", `"`)

// tokens splits a log, dropping comments and spaces.
func tokens(log string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for t := range syntax.LooseTokens(plain.Replace(log)) {
			if t.Text = strings.ToLower(t.Text); !yield(token(t)) {
				return
			}
		}
	}
}
