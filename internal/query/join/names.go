package join

import (
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
)

var (
	sideNames = [2]string{"left", "right"}
	prefixes  = [2]string{"left.", "right."}
)

// Schema returns the join's columns. A name that is in both tables gets left.
// or right. before it, except that a join column of one name is bare on the left.
func (j *Join) Schema() *column.Schema { return j.schema }

func (j *Join) newSchema() *column.Schema {
	all := &column.Schema{}
	for s, schema := range j.schemas {
		for i, f := range schema.Fields {
			if j.schemas[1-s].Index(f.Name) >= 0 && (s != left || !j.shared(s, i)) {
				f.Name = prefixes[s] + f.Name
			}
			if s == left && f.Type.Layout() == column.LayoutBytes && j.sharesDigits(i) {
				f.Type = layout.AsDigits(f.Type)
			}
			all.Fields = append(all.Fields, f)
		}
	}
	return all
}

// shared reports whether a side's column is joined to its namesake.
func (j *Join) shared(side, position int) bool {
	return slices.ContainsFunc(j.equalities, func(e equality) bool {
		return e.columns[side] == position && j.schemas[right].Index(j.schemas[left].Fields[e.columns[left]].Name) == e.columns[right]
	})
}

// sharesDigits reports whether a left column's bare name also stands for folders of digits on the right.
func (j *Join) sharesDigits(position int) bool {
	return j.shared(left, position) && layout.HoldsDigits(j.schemas[right].Fields[j.schemas[right].Index(j.schemas[left].Fields[position].Name)].Type)
}

// DefaultColumns returns both tables' own columns. A join column of one name
// comes once, as with SQL's USING.
func (j *Join) DefaultColumns() []int {
	var columns []int
	for s, side := range j.sides {
		own := len(j.schemas[s].Fields)
		if side.Table != nil {
			own = len(side.Table.Definition.Columns)
		}
		for i := range own {
			if s == left || !j.shared(s, i) {
				columns = append(columns, j.number(s, i))
			}
		}
	}
	return columns
}

// number is the inverse of locate.
func (j *Join) number(side, position int) int { return side*len(j.schemas[left].Fields) + position }

// Resolve finds a column by a name that may start with left. or right., and
// returns it with the heading that suits how it was asked for.
func (j *Join) Resolve(name string) (col int, heading string, err error) {
	for s, schema := range j.schemas {
		if rest, ok := cutPrefixFold(name, prefixes[s]); ok && schema.Index(rest) >= 0 {
			i := schema.Index(rest)
			return j.number(s, i), prefixes[s] + schema.Fields[i].Name, nil
		}
	}
	l, r := j.schemas[left].Index(name), j.schemas[right].Index(name)
	switch {
	case l >= 0 && (r < 0 || j.shared(left, l)):
		return l, j.schemas[left].Fields[l].Name, nil
	case l >= 0:
		return 0, "", fault.Usage("column %q is in both tables: write left.%s or right.%s", name, name, name)
	case r >= 0:
		return j.number(right, r), j.schemas[right].Fields[r].Name, nil
	}
	return 0, "", fault.UnknownColumn(name, j.Schema().Names())
}

func findKey(schema *column.Schema, side int, name string) (int, error) {
	if schema.Index(name) < 0 {
		name, _ = cutPrefixFold(name, prefixes[side])
	}
	col, err := fault.Column(schema, name)
	if err != nil {
		return 0, fault.Usage("--on, %s table: %w", sideNames[side], err)
	}
	return col, nil
}

func cutPrefixFold(name, prefix string) (string, bool) {
	if len(name) > len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
		return name[len(prefix):], true
	}
	return name, false
}
