package sql

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/expr/calc"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/query/exec"
)

// Use is one place where a SELECT names a table.
type Use struct {
	// Table is as the statement spells it.
	Table, Alias string
	Scan         *exec.Scan
	// Left is set if the rows before it are kept even if they match none of its own.
	Left bool
	// On is empty only in the first.
	On []Pair

	// offset is the position of its first column among those of all uses.
	offset int
	// only are the tests that its rows must pass to match, in a left join. They are bound to its own schema.
	only []*calc.Expr
	// merged are the columns of USING, whose bare names stand for the earlier table's.
	merged []int
	at     int
}

// Pair is a column of a use, and the column of an earlier use that it must equal.
type Pair struct{ Column, Use, UseColumn int }

// locate returns the use that has one of all the columns, and its position there.
func (b *Branch) locate(position int) (use, col int) {
	for use = len(b.Uses) - 1; b.Uses[use].offset > position; {
		use--
	}
	return use, position - b.Uses[use].offset
}

func (b *Branch) addUse(source syntax.Source, open Opener) (err error) {
	use := &Use{Table: source.Table, Left: source.Left, at: source.At}
	use.Alias = cmp.Or(source.Alias, path.Base(strings.ReplaceAll(source.Table, `\`, "/")))
	for _, earlier := range b.Uses {
		if use.offset += len(earlier.Scan.Schema().Fields); strings.EqualFold(earlier.Alias, use.Alias) {
			return b.errorAt(source.At, "two tables go by the name %q: give one another, as in '%s' AS other", use.Alias, source.Table)
		}
	}
	if use.Scan, err = open(source.Table); err != nil {
		return err
	}
	if b.Uses = append(b.Uses, use); len(b.Uses) == 1 {
		return nil
	}
	for _, name := range source.Using {
		if err := b.bindUsing(use, &syntax.Term{Name: name, Text: name, At: source.At}); err != nil {
			return err
		}
	}
	for _, t := range conjuncts(source.On) {
		if err := b.bindOn(use, t); err != nil {
			return err
		}
	}
	if len(use.On) == 0 {
		return b.errorAt(source.On.At, "a join needs a column of %s that equals one of an earlier table, and any further tests after AND. %s", use.Alias, syntax.Beyond)
	}
	return nil
}

func conjuncts(t *syntax.Term) (all []*syntax.Term) {
	switch {
	case t == nil:
		return nil
	case t.Kind != syntax.TestTerm || t.Op != syntax.And:
		return []*syntax.Term{t}
	}
	for _, arg := range t.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

func (b *Branch) bindUsing(use *Use, name *syntax.Term) error {
	last := len(b.Uses) - 1
	earlier, err := scope{Branch: b, uses: b.Uses[:last]}.find(name)
	if err != nil {
		return err
	}
	own, err := scope{Branch: b, uses: b.Uses[last:]}.find(name)
	if err == nil {
		b.addPair(use, earlier, own)
		use.merged = append(use.merged, own-use.offset)
	}
	return err
}

// addPair reports whether just one of two columns is the use's, so that they can be joined on.
func (b *Branch) addPair(use *Use, x, y int) bool {
	earlier, own := min(x, y), max(x, y)
	if earlier >= use.offset || own < use.offset {
		return false
	}
	pair := Pair{Column: own - use.offset}
	pair.Use, pair.UseColumn = b.locate(earlier)
	use.On = append(use.On, pair)
	return true
}

func (b *Branch) bindOn(use *Use, t *syntax.Term) error {
	rows := scope{Branch: b, uses: b.Uses}
	if t.Kind == syntax.TestTerm && t.Op == syntax.Equal && t.Args[0].Kind == syntax.ColumnTerm && t.Args[1].Kind == syntax.ColumnTerm {
		x, errX := rows.find(t.Args[0])
		y, errY := rows.find(t.Args[1])
		if err := cmp.Or(errX, errY); err != nil || b.addPair(use, x, y) {
			return err
		}
	}
	condition, err := rows.condition(t)
	if err != nil {
		return err
	}
	if !use.Left {
		b.where = append(b.where, condition)
		return nil
	}
	alone := *use
	alone.offset, alone.merged = 0, nil
	if condition, err = (scope{Branch: b, uses: []*Use{&alone}}).condition(t); err != nil {
		return b.errorAt(t.At, "the ON of a LEFT JOIN takes equal columns, and tests of %s alone. In WHERE this test would also drop the rows that match nothing. %s", use.Alias, syntax.Beyond)
	}
	use.only = append(use.only, condition)
	return nil
}

func (b *Branch) join(earlier exec.Operator, use *Use, rows exec.Operator, prunes bool) (*exec.Join, error) {
	var on [][2]int
	for _, pair := range use.On {
		on = append(on, [2]int{b.Uses[pair.Use].offset + pair.UseColumn, pair.Column})
	}
	for _, condition := range use.only {
		rows = exec.Where(rows, condition)
	}
	j, err := exec.JoinAt(earlier, rows, on)
	if err != nil {
		return nil, b.errorAt(use.at, "%v", err)
	}
	j.Outer, j.SpillDir, j.NoPropagation = use.Left, b.spillDir, use.Scan.NoPrune() || !prunes
	return j, nil
}

// expandStars returns an item for each column of the result.
func (b *Branch) expandStars() (items []syntax.Item, _ error) {
	for _, item := range b.parsed.Items {
		if item.Kind != syntax.StarTerm {
			items = append(items, item)
			continue
		}
		uses, err := scope{Branch: b, uses: b.Uses}.named(item.Term)
		if err != nil {
			return nil, err
		}
		if len(items) > maxBound {
			return nil, b.errorAt(item.At, "the statement is too large: it selects too many columns")
		}
		for _, use := range uses {
			for col, c := range use.Scan.Definition().Columns {
				if item.Table != "" || !slices.Contains(use.merged, col) {
					items = append(items, syntax.Item{Term: &syntax.Term{Table: use.Alias, Name: c.Name, Text: c.Name, At: item.At}})
				}
			}
		}
	}
	return items, nil
}
