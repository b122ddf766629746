package exec

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/listed"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// checklist finds out which values of a list occur in some rows.
type checklist struct {
	listed.List
	// test passes the rows that hold a value.
	test    *filter.Node
	columns []checkedColumn
	// The values before next are known to be ticked, or to fit no column.
	next int
}

type checkedColumn struct {
	*filter.Leaf
	// digits is set if Leaf tests the numbers that the column's text spells.
	digits   bool
	column   int
	position int    // in the batches
	found    []bool // for each of the leaf's ranges
}

func newChecklist(binder filter.Binder, list listed.List) (*checklist, error) {
	test, err := binder.Bind(list.In())
	if err != nil {
		return nil, err
	}
	c := &checklist{List: list, test: test}
	for _, leaf := range test.Leaves() {
		checked := checkedColumn{Leaf: cmp.Or(leaf.Numbers(), leaf), digits: leaf.Numbers() != nil, column: leaf.Column}
		checked.found = make([]bool, len(checked.Ranges))
		c.columns = append(c.columns, checked)
	}
	return c, nil
}

// start clears the list, and adds the columns that it needs to those of the batches.
func (c *checklist) start(columns *[]int) {
	c.next = 0
	for i := range c.columns {
		checked := &c.columns[i]
		checked.position = scan.Include(columns, checked.column)
		clear(checked.found)
	}
}

// tick marks the values that occur in a batch. A sorted table has them in runs, so it skips repeats.
func (c *checklist) tick(b *column.Batch) {
	for _, checked := range c.columns {
		v := b.Columns[checked.position]
		if checked.digits {
			v = filter.NumbersOf(v)
		}
		layout, last := v.Type.Layout(), -1
		for row := range b.Len {
			switch {
			case v.IsNull(row):
				continue
			case layout == column.LayoutInt && !checked.digits:
				if last < 0 || v.Ints[row] != v.Ints[last] {
					checked.tickInt(v.Ints[row])
				}
			case layout == column.LayoutBytes && last >= 0 && bytes.Equal(v.Bytes(row), v.Bytes(last)):
			default:
				if from, to := checked.Span(filter.Exactly(v, row)); from < to {
					checked.found[from] = true
				}
			}
			last = row
		}
	}
}

func (c *checkedColumn) tickInt(n int64) {
	at, _ := slices.BinarySearchFunc(c.Ints, n, func(r filter.IntRange, n int64) int { return cmp.Compare(r.Max, n) })
	if at < len(c.Ints) && c.Ints[at].Min <= n {
		c.found[at] = true
	}
}

// complete reports whether every value that can occur is ticked.
func (c *checklist) complete() bool {
	for ; c.next < len(c.Values); c.next++ {
		if fits, ticked := c.state(c.Values[c.next]); fits && !ticked {
			return false
		}
	}
	return true
}

// unticked returns the list of the values that were not ticked.
func (c *checklist) unticked() listed.List {
	rest := listed.List{Columns: c.Columns}
	for _, value := range c.Values {
		if _, ticked := c.state(value); !ticked {
			rest.Values = append(rest.Values, value)
		}
	}
	return rest
}

func (c *checklist) state(value listed.Value) (fits, ticked bool) {
	for _, checked := range c.columns {
		for _, spelling := range value.Spellings {
			if spelling.Kind == syntax.ListedText && checked.Type.Layout() != column.LayoutBytes {
				continue
			}
			for _, r := range (filter.Binder{}).Listed(checked.Type, spelling.Text) {
				from, to := checked.Span(filter.Bounds{Min: r.Lo, Max: r.Lo, HasMin: true, HasMax: true})
				if fits = fits || from < to; from < to && checked.found[from] {
					return true, true
				}
			}
		}
	}
	return fits, false
}
