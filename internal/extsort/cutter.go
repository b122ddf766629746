package extsort

import (
	"bytes"
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

// unit is all rows of a narrow range of keys, as slices of many runs. It is
// small enough to be sorted in the processor's cache, so no heap ever merges
// row by row.
type unit struct {
	parts        []part
	rows, weight int
	// before and after count the rows of a divided key that are in other units.
	before, after int64
	// repacked marks the rows of such a key, whose pages have dictionaries of their own.
	repacked bool
}

func (u *unit) add(p part) {
	u.parts, u.rows, u.weight = append(u.parts, p), u.rows+p.to-p.from, u.weight+p.weight()
}

// cutter divides runs into units, in key order.
type cutter struct {
	// target is the weight to aim for.
	target int
	emit   func(context.Context, unit) error
	// hotKey, if set, takes the rows of a key that is too large for one unit, a
	// piece at a time; last marks the final piece. Otherwise emit takes them.
	hotKey func(ctx context.Context, piece unit, last bool) error

	cursors []*cursor
	to      []byte
	step    int // how far to look ahead in each run
	bound   []byte
	stops   []int
	taken   unit
	open    unit
	partOf  map[*page]int // in open
}

func (c *cutter) cut(ctx context.Context, runs []Run, keys []Key, r Range) error {
	orders := map[*shape.Shape]*order{}
	for _, run := range Within(runs, r) {
		if orders[run.Shape] == nil {
			orders[run.Shape] = newOrder(keys, run.Shape)
		}
		cur := &cursor{run: run, order: orders[run.Shape]}
		if err := cur.seek(r.From); err != nil {
			return err
		}
		c.cursors = append(c.cursors, cur)
	}
	c.to, c.step, c.partOf = r.To, 1, map[*page]int{}
	for {
		c.cursors = slices.DeleteFunc(c.cursors, func(cur *cursor) bool {
			return cur.page == nil || len(c.to) > 0 && !cur.before(c.to)
		})
		if len(c.cursors) == 0 {
			return c.flush(ctx)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.advance(ctx); err != nil {
			return err
		}
	}
}

// advance takes the rows below a bound, chosen so that no cursor has to look past its
// current page.
func (c *cutter) advance(ctx context.Context) error {
	c.chooseBound()
	c.taken, c.stops = unit{parts: c.taken.parts[:0]}, c.stops[:0]
	taken := &c.taken
	for _, cur := range c.cursors {
		stop := cur.pos
		if cur.before(c.bound) {
			stop = cur.search(c.bound, cur.ahead(c.step))
			taken.add(part{cur.page, cur.pos, stop})
		}
		c.stops = append(c.stops, stop)
	}
	tooLarge := taken.weight > c.target && c.step > 1
	c.adjustStep(taken.weight)
	if tooLarge {
		return nil
	}
	if taken.rows == 0 {
		return c.takeKey(ctx)
	}
	for i, cur := range c.cursors {
		if c.stops[i] > cur.pos {
			if err := cur.moveTo(c.stops[i]); err != nil {
				return err
			}
		}
	}
	return c.take(ctx, taken)
}

// chooseBound finds the least key that is step rows ahead in any run.
func (c *cutter) chooseBound() {
	c.bound = append(c.bound[:0], c.to...)
	for _, cur := range c.cursors {
		if len(c.bound) > 0 && !cur.before(c.bound) {
			continue
		}
		if key := cur.keyAt(cur.ahead(c.step)); len(c.bound) == 0 || bytes.Compare(key, c.bound) < 0 {
			c.bound = append(c.bound[:0], key...)
		}
	}
}

// adjustStep sets step so that the next advance takes about seven eighths of a unit.
func (c *cutter) adjustStep(weight int) {
	const maxStep = 1 << 20
	aim := c.target - c.target/8
	if weight <= aim/2 {
		c.step = min(2*c.step, maxStep)
	} else {
		c.step = max(1, min(c.step*aim/weight, maxStep))
	}
}

// takeKey takes every row whose key is the bound, from however many pages.
func (c *cutter) takeKey(ctx context.Context) error {
	successor := append(c.bound, 0)
	var group unit
	hot := false
	for _, cur := range c.cursors {
		for cur.before(successor) {
			if group.weight > c.target {
				if err := c.takeHot(ctx, group, false); err != nil {
					return err
				}
				group, hot = unit{}, true
			}
			stop := cur.search(successor, min(cur.page.rows, cur.pos+1+c.target/cur.page.weight(cur.pos, cur.pos+1)))
			group.add(part{cur.page, cur.pos, stop})
			if err := cur.moveTo(stop); err != nil {
				return err
			}
		}
	}
	if hot {
		return c.takeHot(ctx, group, true)
	}
	return c.take(ctx, &group)
}

func (c *cutter) takeHot(ctx context.Context, piece unit, last bool) error {
	if err := c.flush(ctx); err != nil {
		return err
	}
	if c.hotKey == nil {
		return c.emit(ctx, piece)
	}
	return c.hotKey(ctx, piece, last)
}

// take adds rows to the open unit. With many runs each call brings only a few rows of
// each page, so it extends the unit's existing parts where it can.
func (c *cutter) take(ctx context.Context, rows *unit) error {
	if c.open.weight+rows.weight > c.target {
		if err := c.flush(ctx); err != nil {
			return err
		}
	}
	for _, p := range rows.parts {
		if i, ok := c.partOf[p.page]; ok {
			c.open.parts[i].to = p.to
			continue
		}
		c.partOf[p.page] = len(c.open.parts)
		c.open.parts = append(c.open.parts, p)
	}
	c.open.rows, c.open.weight = c.open.rows+rows.rows, c.open.weight+rows.weight
	return nil
}

func (c *cutter) flush(ctx context.Context) error {
	if c.open.rows == 0 {
		return nil
	}
	full := c.open
	c.open = unit{}
	clear(c.partOf)
	return c.emit(ctx, full)
}
