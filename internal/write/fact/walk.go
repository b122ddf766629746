package fact

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/join"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// This file follows the joins: from each change to the driver, and from the driver's rows out again.

// keyBytes is about what one value of a filter keeps.
const keyBytes, maxKeys = 96, 1 << 23

const errManyChanges = needsFull("the changes have more keys than fit in --memory")

func (u *update) keyLimit() int { return int(min(u.memory/keyBytes, maxKeys)) }

// arrange makes the joins a tree with the driver at its root. That is the largest table whose rows are never
// replaced by nulls. Of a table's equal columns, those with one earlier table are enough: they find no fewer rows than all.
func (d *delta) arrange() {
	size := func(t *table) int64 { return d.sources[t.Table].index.View().Totals.Rows }
	driver := d.tables[0]
	for _, t := range d.tables[1:] {
		if !t.Left && size(t) > size(driver) {
			driver = t
		}
	}
	d.outward = []*table{driver}
	for next := 0; next < len(d.outward); next++ {
		at := d.outward[next]
		for _, t := range d.tables {
			if slices.Contains(d.outward, t) {
				continue
			}
			if t.links = links(t, at); len(t.links) > 0 {
				t.toward, d.outward = at, append(d.outward, t)
			}
		}
	}
}

// links returns the equal columns of two tables, if they are neighbours in the tree.
func links(a, b *table) (columns [][2]int) {
	earlier, later := a, b
	if a.number > b.number {
		earlier, later = b, a
	}
	for _, pair := range later.On {
		switch {
		case pair.Use != earlier.number || later.On[0].Use != earlier.number:
		case later == a:
			columns = append(columns, [2]int{pair.Column, pair.UseColumn})
		default:
			columns = append(columns, [2]int{pair.UseColumn, pair.Column})
		}
	}
	return columns
}

// The directions along a table's links, as the position of the column that values are taken from.
const inward, outward = 0, 1

// carry returns a filter for the rows at one end of t's links that may match some rows at the other,
// and about how many distinct keys those have.
func (d *delta) carry(ctx context.Context, rows exec.Operator, t *table, direction int) (_ *filter.Node, distinct int, _ error) {
	to := [2]*table{t.toward, t}[direction].Scan.Schema()
	var columns []int
	places, keys := make([]int, len(t.links)), make([]*join.Keys, len(t.links))
	for i, link := range t.links {
		places[i], keys[i] = scan.Include(&columns, link[direction]), join.NewKeys(rows.Schema().Fields[link[direction]].Type, d.keyLimit()/len(keys))
	}
	err := d.read(ctx, rows, filter.All, columns, func(b *column.Batch) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			err = keys[i].Add(b.Columns[places[i]])
		}
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	tests := make([]*filter.Node, len(keys))
	for i, link := range t.links {
		col := link[1-direction]
		tests[i], distinct = keys[i].Filter(col, to.Fields[col].Type), max(distinct, keys[i].Len())
	}
	return filter.AllOf(tests...), distinct, nil
}

// reach follows a table's changes to the driver. The tables on the way are read only as they are now:
// a row there that has changed starts a walk of its own.
func (d *delta) reach(ctx context.Context, t *table) (*fanOut, error) {
	f := &fanOut{table: t}
	var rows exec.Operator = exec.Union{t.inserted, t.deleted}
	for at := t; at != d.driver(); at = at.toward {
		test, distinct, err := d.carry(ctx, rows, at, inward)
		if errors.Is(err, join.ErrManyKeys) {
			return nil, errManyChanges
		}
		if err != nil {
			return nil, err
		}
		if at == t {
			f.changedKeys = distinct
		}
		f.test, rows = test, exec.Filter{Operator: at.toward.Scan, Test: test}
	}
	return f, nil
}

// findAffected reads the driver's old rows that some change of another table reaches.
func (d *delta) findAffected(ctx context.Context) (exec.Held, error) {
	driver := d.driver()
	affected := d.room.hold(driver.Scan.Schema(), driver.reads)
	var tests []*filter.Node
	var fans []*fanOut
	for _, t := range d.outward[1:] {
		if !t.changed() {
			continue
		}
		f, err := d.reach(ctx, t)
		if err != nil {
			return affected, err
		}
		tests, fans = append(tests, f.test), append(fans, f)
	}
	all := d.then[driver.Table].Totals.Rows
	checkCost := func() error {
		if rows := max(affected.Rows(), driver.deleted.Rows()); affectedCost*rows > all {
			return fullBecause("it is cheaper with at least %s of the %s rows of '%s' affected", humanize.Comma(rows), humanize.Comma(all), driver.Table)
		}
		return nil
	}
	err := checkCost()
	if test := filter.AnyOf(tests...); err == nil && test != filter.None {
		columns := make([]*column.Vector, len(driver.Scan.Schema().Fields))
		err = d.read(ctx, driver.old, test, driver.reads, func(b *column.Batch) error {
			for i, col := range driver.reads {
				columns[col] = b.Columns[i]
			}
			for _, f := range fans {
				f.count(columns, b.Len)
			}
			return cmp.Or(affected.Add(b), checkCost())
		})
	}
	for _, f := range fans {
		if most := f.most(); isVeryMany(most, all) {
			d.warnf("one changed row of '%s' touches %s or more rows of '%s', and so of %s. If that table changes often, keep only its key in the fact, and join it at query time",
				f.Table, humanize.Comma(most), driver.Table, d.txn.Store().Location())
		}
	}
	return affected, err
}

// narrow returns each table but the driver without the rows that none of some of the driver's can meet: as it is and, if asked, as it was.
func (d *delta) narrow(ctx context.Context, room *holder, rows exec.Operator, asItWas bool) (now, then []exec.Operator, _ error) {
	now, then = d.Inputs(), make([]exec.Operator, len(d.tables))
	// met has the rows of both snapshots, for the tables that were narrowed.
	met := map[*table]exec.Operator{d.driver(): rows}
	for _, t := range d.outward[1:] {
		if then[t.number] = t.old; met[t.toward] == nil {
			continue
		}
		test, _, err := d.carry(ctx, met[t.toward], t, outward)
		if errors.Is(err, join.ErrManyKeys) {
			continue
		}
		kept := room.hold(t.Scan.Schema(), t.reads)
		if err == nil {
			err = d.read(ctx, t.Scan, test, t.reads, kept.Add)
		}
		now[t.number], then[t.number], met[t] = kept, kept, kept
		if err == nil && asItWas && t.changed() {
			met[t] = exec.Union{kept, t.deleted}
			then[t.number], err = d.undo(ctx, room, t, kept, test)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return now, then, nil
}

// undo returns the rows that passed a test, given those that pass it now. That is quicker than to read the table again.
func (d *delta) undo(ctx context.Context, room *holder, t *table, now exec.Held, test *filter.Node) (exec.Operator, error) {
	balance := changes.NewBalance(scan.Project(t.Scan.Schema(), t.reads), d.memory, d.spillDir)
	defer balance.Close()
	err := d.read(ctx, now, filter.All, t.reads, balance.Adding(changes.Inserted))
	if err == nil {
		err = d.read(ctx, t.inserted, test, t.reads, balance.Adding(changes.Deleted))
	}
	kept := room.hold(t.Scan.Schema(), t.reads)
	if err == nil {
		err = balance.Emit(ctx, func(b *column.Batch, _ changes.Sign) error { return kept.Add(b) })
	}
	return exec.Union{kept, t.deleted}, err
}
