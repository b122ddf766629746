package enginetest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
)

// Filter is a tree of conditions. Give a Python driver its JSON, such as
//
//	{"op": "not", "args": [{"op": "<", "column": "price", "type": "decimal(9,2)", "values": ["1.50"]}]}
type Filter struct {
	// Op is and, or or not, which have Args; or =, !=, <, <=, >, >=, in, starts_with or is_null.
	Op     string       `json:"op"`
	Args   []Filter     `json:"args,omitempty"`
	Column string       `json:"column,omitempty"`
	Type   *column.Type `json:"type,omitempty"`
	// Values fit the type, are never null, and are spelled as by [column.Vector.Format]: binary in
	// hexadecimal, a time as 2026-03-02 10:00:00.5, an instant likewise in UTC, and NaN and Infinity so.
	Values []string `json:"values,omitempty"`
}

// Where returns a test of one of the table's columns.
func (b *Table) Where(name, op string, values ...string) Filter {
	field := b.sample.Schema.Fields[b.sample.Schema.Index(name)]
	return Filter{Op: op, Column: field.Name, Type: field.Type, Values: values}
}

// SomeRows selects about 1,500 rows by their ids, from all over the table as it was built.
func (b *Table) SomeRows() Filter {
	ids := make([]string, b.sample.Len)
	for i := range ids {
		ids[i] = strconv.FormatInt(b.sample.Columns[0].Ints[i], 10)
	}
	return b.Where("id", "in", ids...)
}

// Filters returns n random filters, which are the same for a seed. They take the route's columns in
// turn, about two to a filter. Their literals are values of the table, or lie just beside one.
// A table in merge mode gets at most 12, as the others already try each type.
func (b *Table) Filters(route Route, seed uint64, n int) []Filter {
	g := generator{rng: rand.New(rand.NewPCG(seed, 0)), table: b, route: route}
	if b.design.merging {
		n = min(n, 12)
	}
	filters := make([]Filter, n)
	for i := range filters {
		filters[i] = g.tree(i % 4)
	}
	return filters
}

type generator struct {
	rng      *rand.Rand
	table    *Table
	route    Route
	untested []column.Field
	// row gives most literals of a filter, so that an AND often has a match.
	row int
}

func (g *generator) tree(depth int) Filter {
	if g.rng.IntN(3) == 0 {
		g.row = g.rng.IntN(g.table.sample.Len)
	}
	switch choice := g.rng.IntN(6); {
	case depth == 0 || choice == 0:
		return g.test()
	case choice == 1:
		return Filter{Op: "not", Args: []Filter{g.tree(depth - 1)}}
	default:
		return Filter{Op: []string{"and", "or"}[choice%2], Args: []Filter{g.tree(depth - 1), g.tree(depth - 1)}}
	}
}

func (g *generator) test() Filter {
	if len(g.untested) == 0 {
		g.untested = g.table.Columns(g.route)
	}
	i := g.rng.IntN(len(g.untested))
	field := g.untested[i]
	g.untested = slices.Delete(g.untested, i, i+1)
	v := g.table.sample.Columns[g.table.sample.Schema.Index(field.Name)]
	where := func(op string, values ...string) Filter { return g.table.Where(field.Name, op, values...) }
	switch choice := g.rng.IntN(10); {
	case choice == 0 || field.Type.Nested():
		if g.rng.IntN(3) == 0 {
			return Filter{Op: "not", Args: []Filter{where("is_null")}}
		}
		return where("is_null")
	case choice <= 2:
		return where("in", g.list(v)...)
	case choice <= 5 && isText(field.Type):
		text := []rune(g.literal(v, g.row))
		return where("starts_with", string(text[:min(len(text), 1+g.rng.IntN(5))]))
	default:
		ops := []string{"=", "=", "=", "!=", "<", "<=", ">", ">="}
		return where(ops[g.rng.IntN(len(ops))], g.literal(v, g.row))
	}
}

func isText(t *column.Type) bool { return t.Layout() == column.LayoutBytes && t.Kind != column.Binary }

// list leaves out NaN and the zeros of floats, on which some engines' IN disagrees with their own =.
func (g *generator) list(v *column.Vector) []string {
	values := make([]string, []int{1, 3, 8, 40}[g.rng.IntN(4)])
	for i := range values {
		values[i] = g.literal(v, g.rng.IntN(v.Len))
		if v.Type.Layout() == column.LayoutFloat && slices.Contains([]string{"NaN", "0", "-0"}, values[i]) {
			values[i] = "0.1"
		}
	}
	return values
}

// literal spells the value of a row, or one beside it. Odd floats come more often than the rows hold them.
func (g *generator) literal(v *column.Vector, row int) string {
	for v.IsNull(row) {
		row = g.rng.IntN(v.Len)
	}
	one := column.NewVector(v.Type)
	if v.Type.Layout() == column.LayoutFloat && g.rng.IntN(4) == 0 {
		mustParse(one, oddFloats[g.rng.IntN(5)])
	} else {
		mustParse(one, string(v.Format(nil, row)))
	}
	if g.rng.IntN(4) == 0 {
		one = beside(one)
	}
	return g.route.spell(one, 0)
}

// beside returns a value close to the only one of v. It moves towards zero, and so stays in the type's range.
func beside(v *column.Vector) *column.Vector {
	switch v.Type.Layout() {
	case column.LayoutInt, column.LayoutTime:
		v.Ints[0] -= max(-1, min(1, v.Ints[0]))
	case column.LayoutWide:
		if v.Wide[0].Hi >= 0 {
			v.Wide[0].Lo &^= 1
		} else {
			v.Wide[0].Lo |= 1
		}
	case column.LayoutFloat:
		if v.Type.Kind == column.Float {
			v.Floats[0] = float64(math.Nextafter32(float32(v.Floats[0]), 0))
		} else {
			v.Floats[0] = math.Nextafter(v.Floats[0], 0)
		}
	default:
		text := string(v.Bytes(0)) + "0"
		v = column.NewVector(v.Type)
		v.AppendBytes([]byte(fitted(v.Type, text)))
	}
	return v
}
