// Package querylog finds the columns that logged SELECT statements filter and join on.
// It matches patterns of tokens rather than a grammar, so it never fails.
package querylog

import (
	"iter"
	"slices"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// Ways is a set of the ways in which a statement uses a column.
type Ways uint8

// The ways. A negated test is none of them, since it seldom lets a reader skip rows.
const (
	Equality Ways = 1 << iota
	Range
	Join
)

// Statements yields the columns that each SELECT statement tests, by name in lower
// case and without a table. Statements need not end in a semicolon.
func Statements(log string) iter.Seq[map[string]Ways] {
	return func(yield func(map[string]Ways) bool) {
		var statement []token
		depth, selects := 0, false
		flush := func() bool {
			ok := !slices.ContainsFunc(statement, func(t token) bool { return t.is("select") }) || yield(uses(statement))
			statement, depth, selects = statement[:0], 0, false
			return ok
		}
		for t := range tokens(log) {
			// WITH has other uses, so only "name AS (" shows that it started a statement.
			if n := len(statement); t.is("(") && depth == 0 && selects && reader(statement).at(n-1).is("as") && reader(statement).at(n-3).is("with") && !flush() {
				return
			}
			starts := depth == 0 && selects && (t.is("select") && !continues(statement) || t.is("update") || t.is("delete"))
			if (t.is(";") || starts) && !flush() {
				return
			}
			switch {
			case t.is("("):
				depth++
			case t.is(")"):
				depth = max(depth-1, 0)
			case t.is("select") && depth == 0:
				selects = true
			}
			statement = append(statement, t)
		}
		flush()
	}
}

// continues reports whether a SELECT after these tokens belongs to their statement.
func continues(before []token) bool {
	return slices.ContainsFunc([]string{"union", "all", "distinct", "intersect", "except", "minus"}, before[len(before)-1].is)
}

var (
	startsTests = []string{"where", "on", "having", "prewhere", "qualify"}
	endsTests   = []string{"select", "from", "join", "group", "order", "limit", "window"}
	// constants are the words that start a value and are not columns.
	constants = []string{"null", "true", "false", "current_date", "current_time", "current_timestamp", "sysdate", "interval", "case", "end"}
	// connectives may stand before a comparison's left side.
	connectives = append([]string{"and", "or", "("}, startsTests...)
)

// uses returns the columns that one statement tests.
func uses(statement []token) map[string]Ways {
	found := map[string]Ways{}
	s := reader(statement)
	testing, outer := false, []bool(nil)
	for i, t := range statement {
		switch {
		case t.is("("):
			outer = append(outer, testing)
		case t.is(")") && len(outer) > 0:
			testing, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case slices.ContainsFunc(startsTests, t.is):
			testing = true
		case slices.ContainsFunc(endsTests, t.is) && !s.at(i-1).is("distinct"):
			testing = false
		case t.is("using") && s.at(i+1).is("("):
			for j := i + 2; s.isName(j); j += 2 {
				found[s[j].Text] |= Join
				if !s.at(j + 1).is(",") {
					break
				}
			}
		case testing:
			s.comparison(i, found)
		}
	}
	return found
}

type reader []token

func (s reader) at(i int) token {
	if i < 0 || i >= len(s) {
		return token{}
	}
	return s[i]
}

func (s reader) isName(i int) bool {
	t := s.at(i)
	return t.Kind == syntax.NameToken || t.Kind == syntax.WordToken && !slices.ContainsFunc(constants, t.is) && !t.is("not")
}

// comparison notes the columns on both sides of the operator at i, if it is one.
func (s reader) comparison(i int, found map[string]Ways) {
	var way Ways
	t := s[i]
	switch {
	case t.is("="), t.is("=="), t.is("<=>"):
		way = Equality
	case t.is("<"), t.is("<="), t.is(">"), t.is(">="):
		way = Range
	case t.is("in"), t.is("between"), t.is("like"):
		way = Range
		if t.is("in") {
			way = Equality
		}
		if name := s.columnBefore(i); name != "" {
			found[name] |= way
		}
		return
	default:
		return
	}
	left, right := s.columnBefore(i), s.columnAfter(i)
	if left != "" && right != "" && way == Equality {
		way = Join
	}
	for _, name := range []string{left, right} {
		if name != "" {
			found[name] |= way
		}
	}
}

// columnBefore returns the column that is the whole operand before i, or "".
func (s reader) columnBefore(i int) string {
	if !s.isName(i - 1) {
		return ""
	}
	start := i - 1
	for s.at(start-1).is(".") && s.isName(start-2) {
		start -= 2
	}
	if !slices.ContainsFunc(connectives, s.at(start-1).is) {
		return ""
	}
	return s[i-1].Text
}

// columnAfter returns the column that is the whole operand after i, or "".
func (s reader) columnAfter(i int) string {
	end := i + 1
	for s.isName(end) && s.at(end+1).is(".") {
		end += 2
	}
	// A call, arithmetic, or a typed literal such as DATE '2026-03-02'.
	next := s.at(end + 1)
	typed := next.isValue() && slices.ContainsFunc([]string{"date", "time", "timestamp", "decimal", "n", "x", "e"}, s.at(end).is)
	if !s.isName(end) || typed || slices.ContainsFunc([]string{"(", "+", "-", "*", "/", "||"}, next.is) {
		return ""
	}
	return s[end].Text
}
