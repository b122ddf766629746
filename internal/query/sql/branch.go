package sql

import (
	"cmp"
	"slices"

	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/group"
)

// Branch is one SELECT. Its expressions are bound to the columns of all its tables, side by side.
// It makes operators over any inputs that have those tables' schemas.
type Branch struct {
	Uses []*Use

	text     string
	parsed   *syntax.Select
	spillDir string
	// bound counts the terms that all of the statement's branches have bound.
	bound *int

	where    []*calc.Expr
	grouping *grouping
	// having and outputs are bound to the groups, if there are any. outputs ends with those that are only sorted by.
	having  *calc.Expr
	outputs []*calc.Expr
	names   []string
	// regroups is set if DISTINCT follows GROUP BY.
	regroups    bool
	sortColumns []int
	numberTests []numberTest
}

// grouping has the keys first among its values, and then what the aggregates take.
type grouping struct {
	keys, values []*calc.Expr
	aggregates   []group.Aggregate
}

func newGrouping(keys []*calc.Expr) *grouping {
	g := &grouping{keys: keys}
	for _, key := range keys {
		g.values = append(g.values, calc.Unpadded(key))
	}
	return g
}

// key returns the column of the groups that has a value of the rows, or nil.
func (g *grouping) key(value *calc.Expr) *calc.Expr {
	if value.Value() != nil {
		return value
	}
	if at := slices.IndexFunc(g.keys, value.Equal); at >= 0 {
		return calc.Column(at, g.values[at].Type)
	}
	return nil
}

func (b *Branch) bind(open Opener, order []syntax.Ordering) error {
	for _, source := range b.parsed.From {
		if err := b.addUse(source, open); err != nil {
			return err
		}
	}
	rows := scope{Branch: b, uses: b.Uses}
	if b.parsed.Where != nil {
		where, err := rows.condition(b.parsed.Where)
		if err != nil {
			return err
		}
		b.where = append(b.where, where)
	}
	items, err := b.expandStars()
	if err != nil {
		return err
	}
	if b.aggregates(order) {
		if err := b.bindKeys(rows, items); err != nil {
			return err
		}
	}
	result := scope{Branch: b, uses: b.Uses, groups: b.grouping}
	for _, item := range items {
		value, err := result.value(item.Term)
		if err != nil {
			return err
		}
		b.outputs, b.names = append(b.outputs, value), append(b.names, cmp.Or(item.Alias, rows.heading(item.Term)))
	}
	if result.aliases = items; b.parsed.Having != nil {
		if b.having, err = result.condition(b.parsed.Having); err != nil {
			return err
		}
	}
	if err := b.bindOrder(result, order); err != nil {
		return err
	}
	b.bindDistinct()
	return nil
}

func (b *Branch) aggregates(order []syntax.Ordering) bool {
	s := b.parsed
	return len(s.GroupBy) > 0 || s.Having != nil ||
		slices.ContainsFunc(s.Items, func(item syntax.Item) bool { return hasAggregate(item.Term) }) ||
		slices.ContainsFunc(order, func(o syntax.Ordering) bool { return hasAggregate(o.Term) })
}

func (b *Branch) bindKeys(rows scope, items []syntax.Item) error {
	var keys []*calc.Expr
	for _, t := range b.parsed.GroupBy {
		rows.aliases = items
		if number, isNumber := ordinal(t); isNumber && (number < 1 || number > len(items)) {
			return b.errorAt(t.At, "there is no column %s: the result has %d", t.Text, len(items))
		} else if isNumber {
			t, rows.aliases = items[number-1].Term, nil
		}
		key, err := rows.value(t)
		if err != nil {
			return err
		}
		calc.Include(&keys, key)
	}
	b.grouping = newGrouping(keys)
	return nil
}

func (b *Branch) bindOrder(result scope, order []syntax.Ordering) error {
	for _, o := range order {
		col, err := b.resultColumn(o.Term)
		if err != nil {
			return err
		}
		if col < 0 {
			value, err := result.value(o.Term)
			if err != nil {
				return err
			}
			if col = calc.Include(&b.outputs, value); col >= len(b.names) && b.parsed.Distinct {
				return b.errorAt(o.At, "with DISTINCT, ORDER BY takes only columns of the result: select %s too", o.Text)
			}
		}
		b.sortColumns = append(b.sortColumns, col)
	}
	return nil
}

// bindDistinct makes a plain DISTINCT a grouping by every column.
func (b *Branch) bindDistinct() {
	if b.regroups = b.parsed.Distinct && b.grouping != nil; b.regroups || !b.parsed.Distinct {
		return
	}
	b.grouping = newGrouping(slices.Clone(b.outputs))
	for i, value := range b.outputs {
		b.outputs[i] = b.grouping.key(value)
	}
}

// Inputs returns the scan of each use.
func (b *Branch) Inputs() []exec.Operator {
	inputs := make([]exec.Operator, len(b.Uses))
	for i, use := range b.Uses {
		inputs[i] = use.Scan
	}
	return inputs
}

// Groups reports whether a row of the result may stand for several joined rows, and how many keys it then has.
func (b *Branch) Groups() (keys int, ok bool) {
	if b.grouping == nil {
		return 0, false
	}
	return len(b.grouping.keys), true
}

// KeyNames returns the columns of the result that are keys of its groups.
func (b *Branch) KeyNames() (names []string) {
	for i, name := range b.names {
		if col, isColumn := b.outputs[i].AsColumn(); isColumn && b.grouping != nil && col < len(b.grouping.keys) {
			names = append(names, name)
		}
	}
	return names
}

// HasHaving reports whether some groups may be left out.
func (b *Branch) HasHaving() bool { return b.having != nil }

// Unnamed returns the first column of the result that is computed and has no alias, or "".
func (b *Branch) Unnamed() string {
	for _, item := range b.parsed.Items {
		if item.Alias == "" && item.Kind != syntax.ColumnTerm && item.Kind != syntax.StarTerm {
			return item.Text
		}
	}
	return ""
}

// Regroups reports whether a row of the result may stand for several groups.
func (b *Branch) Regroups() bool { return b.regroups }

// rowValues returns what is made of each joined row.
func (b *Branch) rowValues() []*calc.Expr {
	if b.grouping != nil {
		return b.grouping.values
	}
	return b.outputs
}

func (b *Branch) joined(inputs []exec.Operator) (op exec.Operator, err error) {
	op = inputs[0]
	// Keys save no reading of rows that are in hand.
	prunes := slices.ContainsFunc(inputs, func(input exec.Operator) bool { return !exec.IsHeld(input) })
	for i := 1; i < len(inputs); i++ {
		if op, err = b.join(op, b.Uses[i], inputs[i], prunes); err != nil {
			return nil, err
		}
	}
	for _, condition := range b.where {
		op = exec.Where(op, condition)
	}
	return op, nil
}

// Rows returns the result before any grouping. With one, a row has the keys and then what the aggregates take.
func (b *Branch) Rows(inputs []exec.Operator) (exec.Operator, error) {
	op, err := b.joined(inputs)
	if err != nil {
		return nil, err
	}
	return exec.NewCompute(op, b.rowValues(), nil), nil
}

// Result returns the branch's rows. groups, unless nil, keeps only the groups whose keys pass it.
func (b *Branch) Result(inputs []exec.Operator, groups *filter.Node) (exec.Operator, error) {
	op, err := b.joined(inputs)
	if err != nil {
		return nil, err
	}
	if b.grouping != nil {
		op = b.grouped(op)
	}
	if groups != nil {
		op = exec.Filter{Operator: op, Test: groups}
	}
	if b.having != nil {
		op = exec.Where(op, b.having)
	}
	if b.regroups {
		return exec.NewGroup(op, b.outputs, len(b.outputs), nil, b.spillDir), nil
	}
	return exec.NewCompute(op, b.outputs, nil), nil
}

func (b *Branch) grouped(rows exec.Operator) *exec.Group {
	return exec.NewGroup(rows, b.grouping.values, len(b.grouping.keys), b.grouping.aggregates, b.spillDir)
}

// Reads returns, in order, the columns that the branch needs of each use.
func (b *Branch) Reads() [][]int {
	reads := make([][]int, len(b.Uses))
	for _, e := range slices.Concat(b.where, b.rowValues()) {
		e.EachColumn(func(position int) {
			use, col := b.locate(position)
			reads[use] = append(reads[use], col)
		})
	}
	for i, use := range b.Uses {
		for _, pair := range use.On {
			reads[i], reads[pair.Use] = append(reads[i], pair.Column), append(reads[pair.Use], pair.UseColumn)
		}
		for _, condition := range use.only {
			condition.EachColumn(func(col int) { reads[i] = append(reads[i], col) })
		}
	}
	for i := range reads {
		slices.Sort(reads[i])
		reads[i] = slices.Compact(reads[i])
	}
	return reads
}
