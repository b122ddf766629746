// Package filtertest makes random conditions for tests, each with a naive
// row-by-row evaluation that shares no code with package filter.
package filtertest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// truth is ordered so that AND is min, OR is max and NOT is negation.
type truth int

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// Condition is SQL text and what it means.
type Condition struct {
	SQL  string
	eval func(b *column.Batch, row int) truth
}

// Select returns the rows of b for which the condition is true.
func (c Condition) Select(b *column.Batch) []int32 {
	var rows []int32
	for row := range b.Len {
		if c.eval(b, row) == yes {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// Filter returns a copy of the rows of b for which the condition is true.
func (c Condition) Filter(b *column.Batch) *column.Batch {
	kept := column.NewBatch(b.Schema)
	kept.AppendRows(b, c.Select(b))
	return kept
}

// Random returns a condition whose literals are at or near values in sample,
// which must have rows.
func Random(rng *rand.Rand, sample *column.Batch) Condition { return generator{rng, sample}.tree(3) }

type generator struct {
	rng    *rand.Rand
	sample *column.Batch
}

func (g generator) tree(depth int) Condition {
	choice := g.rng.IntN(6)
	if depth == 0 || choice > 2 {
		return g.test(g.rng.IntN(len(g.sample.Columns)))
	}
	if choice == 0 {
		return not(g.tree(depth - 1))
	}
	a, b := g.tree(depth-1), g.tree(depth-1)
	if choice == 1 {
		return and(a, b)
	}
	return or(a, b)
}

func not(a Condition) Condition {
	return Condition{"NOT (" + a.SQL + ")", func(b *column.Batch, row int) truth { return -a.eval(b, row) }}
}

func and(x, y Condition) Condition {
	return Condition{"(" + x.SQL + " AND " + y.SQL + ")", func(b *column.Batch, row int) truth { return min(x.eval(b, row), y.eval(b, row)) }}
}

func or(x, y Condition) Condition {
	return Condition{"(" + x.SQL + " OR " + y.SQL + ")", func(b *column.Batch, row int) truth { return max(x.eval(b, row), y.eval(b, row)) }}
}

var operators = []struct {
	symbol string
	holds  [3]bool // for less, equal and greater
}{
	{"=", [3]bool{false, true, false}}, {">=", [3]bool{false, true, true}}, {"<=", [3]bool{true, true, false}},
	{"!=", [3]bool{true, false, true}}, {"<", [3]bool{true, false, false}}, {">", [3]bool{false, false, true}},
}

const equal, atLeast, atMost = 0, 1, 2

func (g generator) test(col int) Condition {
	field := g.sample.Schema.Fields[col]
	name := `"` + field.Name + `"`
	switch choice := g.rng.IntN(10); {
	case choice == 0 || field.Type.Nested():
		return Condition{name + " IS NULL", func(b *column.Batch, row int) truth { return truthOf(b.Columns[col].IsNull(row)) }}
	case choice == 1:
		low, high := g.literal(col), g.literal(col)
		c := and(low.compare(atLeast), high.compare(atMost))
		return Condition{name + " BETWEEN " + low.sql + " AND " + high.sql, c.eval}
	case choice == 2:
		return g.in(name, col)
	case choice == 3 && (field.Type.Kind == column.String || field.Type.Kind == column.BigInt):
		return g.like(name, col)
	default:
		op, l := max(0, g.rng.IntN(len(operators)+2)-2), g.literal(col)
		return Condition{name + " " + operators[op].symbol + " " + l.sql, l.compare(op).eval}
	}
}

func (g generator) in(name string, col int) Condition {
	c := Condition{eval: func(*column.Batch, int) truth { return no }}
	texts := make([]string, []int{1, 3, 8, 60}[g.rng.IntN(4)])
	for i := range texts {
		l := g.literal(col)
		c, texts[i] = or(c, l.compare(equal)), l.sql
	}
	return Condition{name + " IN (" + strings.Join(texts, ", ") + ")", c.eval}
}

func (g generator) like(name string, col int) Condition {
	text := []rune(string(g.sample.Columns[col].Format(nil, g.rng.IntN(g.sample.Len))))
	text = text[:min(len(text), 1+g.rng.IntN(12))]
	for i := range text {
		if g.rng.IntN(5) == 0 {
			text[i] = []rune("%_")[g.rng.IntN(2)]
		}
	}
	pattern := string(text) + []string{"", "%", "%"}[g.rng.IntN(3)]
	matcher := regexp.MustCompile("(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern)) + "$")
	return Condition{name + " LIKE " + quote(pattern), func(b *column.Batch, row int) truth {
		if b.Columns[col].IsNull(row) {
			return unknown
		}
		return truthOf(matcher.Match(b.Columns[col].Format(nil, row)))
	}}
}

// literal is a value of the sample, or lies just beside one.
type literal struct {
	sql      string
	vector   *column.Vector
	col, row int
	nudge    int
}

func (g generator) literal(col int) literal {
	v := g.sample.Columns[col]
	l := literal{vector: v, col: col, row: g.rng.IntN(v.Len)}
	l.sql = string(v.Format(nil, l.row))
	switch layout := v.Type.Layout(); {
	case v.IsNull(l.row) || v.Type.Kind == column.Boolean:
	case v.Type.Kind == column.Binary:
		l.sql = fmt.Sprintf("X'%s'", l.sql)
	case layout == column.LayoutBytes || layout == column.LayoutTime || v.Type.Kind == column.Date:
		l.sql = quote(l.sql)
	case layout == column.LayoutFloat:
		if f := v.Floats[l.row]; math.IsNaN(f) || math.IsInf(f, 0) {
			l.sql = quote(l.sql)
		}
	case g.rng.IntN(4) == 0:
		if l.nudge = 1; l.sql[0] == '-' {
			l.nudge = -1
		}
		if !strings.Contains(l.sql, ".") {
			l.sql += "."
		}
		l.sql += "5"
	}
	return l
}

func (l literal) compare(op int) Condition {
	return Condition{eval: func(b *column.Batch, row int) truth {
		if l.vector.IsNull(l.row) || b.Columns[l.col].IsNull(row) {
			return unknown
		}
		order := sortkey.Compare(b.Columns[l.col], row, l.vector, l.row)
		if order == 0 {
			order = -l.nudge
		}
		return truthOf(operators[op].holds[order+1])
	}}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
