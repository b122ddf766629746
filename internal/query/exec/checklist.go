package exec

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strconv"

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
				if last >= 0 && v.Ints[row] == v.Ints[last] {
					continue
				}
				if at, ok := checked.rangeOf(v.Ints[row]); ok {
					checked.found[at] = true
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

// rangeOf finds an integer among the leaf's Ints, which are far smaller than its Ranges.
func (c *checkedColumn) rangeOf(n int64) (at int, ok bool) {
	at = sort.Search(len(c.Ints), func(i int) bool { return c.Ints[i].Max >= n })
	return at, at < len(c.Ints) && c.Ints[at].Min <= n
}

// state says whether the column could hold a spelling, and whether it did.
func (c *checkedColumn) state(spelling syntax.Literal) (fits, ticked bool) {
	if spelling.Kind == syntax.ListedText && c.Type.Layout() != column.LayoutBytes {
		return false, false
	}
	if c.Type.Kind == column.BigInt && !c.digits {
		if n, err := strconv.ParseInt(spelling.Text, 10, 64); err == nil {
			at, ok := c.rangeOf(n)
			return ok, ok && c.found[at]
		}
	}
	for _, r := range (filter.Binder{}).Listed(c.Type, spelling.Text) {
		if from, to := c.Span(filter.Bounds{Min: r.Lo, Max: r.Lo, HasMin: true, HasMax: true}); from < to {
			fits, ticked = true, ticked || c.found[from]
		}
	}
	return fits, ticked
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
	if !slices.ContainsFunc(c.columns, func(checked checkedColumn) bool { return slices.Contains(checked.found, true) }) {
		return c.List
	}
	rest := listed.List{Columns: c.Columns}
	for _, value := range c.Values {
		if _, ticked := c.state(value); !ticked {
			rest.Values = append(rest.Values, value)
		}
	}
	return rest
}

func (c *checklist) state(value listed.Value) (fits, ticked bool) {
	for i := range c.columns {
		for _, spelling := range value.Spellings {
			fitsHere, ticked := c.columns[i].state(spelling)
			if fits = fits || fitsHere; ticked {
				return true, true
			}
		}
	}
	return fits, false
}
