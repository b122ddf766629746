package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Statement is one SELECT, or several that UNION ALL joins.
type Statement struct {
	Text    string
	Selects []*Select
	OrderBy []Ordering
	// Limit is negative if there is none.
	Limit int64
}

// Select is a SELECT up to the end of its HAVING.
type Select struct {
	Distinct      bool
	Items         []Item
	From          []Source
	Where, Having *Term
	GroupBy       []*Term
	// At is its offset in the statement's text.
	At int
}

// Item is a column of a result or, as a [StarTerm], several.
type Item struct {
	*Term
	Alias string
}

// Source is a table, and how it is joined to those before it.
type Source struct {
	Table, Alias string
	Left         bool
	// All but the first have either On or Using.
	On    *Term
	Using []string
	At    int
}

// Ordering is one level of ORDER BY.
type Ordering struct {
	*Term
	Descending, NullsFirst bool
}

// TermKind says what a term is.
type TermKind uint8

// The kinds of term.
const (
	ColumnTerm     TermKind = iota // Table, if given, and Name
	StarTerm                       // Table, if given
	LiteralTerm                    // Literal. Name is "date" or "timestamp" for a time.
	IntervalTerm                   // Literal counts the unit Name
	CallTerm                       // the function Name, in lower case, of Args
	ArithmeticTerm                 // Name is the sign between two Args
	CaseTerm                       // Args are pairs of a condition and a value, and then the ELSE
	TestTerm                       // Op of Args. The subject of In and Like is the first.
)

// Term is an expression. Terms may share their Args, and never change once parsed.
type Term struct {
	Kind        TermKind
	Table, Name string
	Literal     Literal
	Op          Op
	Args        []*Term
	Distinct    bool
	// Text is the term as it is written, at the offset At.
	Text string
	At   int

	// size counts the terms within, each as often as it is used.
	size int
}

// Beyond ends the message about SQL that is sound, but more than we run.
const Beyond = "For the rest of SQL, give the table to DuckDB or Polars with the Python package: orcsmith.dataset(TABLE), in docs/python.md"

// ErrSQL marks a usage error that names a place in a statement.
var ErrSQL = fault.Usage("SQL")

// ErrorAt returns an [ErrSQL].
func ErrorAt(text string, offset int, problem string) error {
	before := text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Errorf("%w, line %d, character %d: %s", ErrSQL, strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1, problem)
}
