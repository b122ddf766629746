package extsort

import (
	"bytes"
	"sort"
)

// cursor is a place in a run.
type cursor struct {
	run   Run
	order *order
	next  int // the page to load next

	page *page // nil at the end of the run
	pos  int
	head []byte // the key at pos
	key  []byte
}

// part is consecutive rows of a page.
type part struct {
	page     *page
	from, to int
}

func (p part) weight() int { return p.page.weight(p.from, p.to) }

// seek moves to the first row whose key is at least from.
func (c *cursor) seek(from []byte) error {
	if err := c.moveTo(0); err != nil {
		return err
	}
	for c.before(from) {
		if err := c.moveTo(c.search(from, c.page.rows)); err != nil {
			return err
		}
	}
	return nil
}

// moveTo moves within the page, or from its end to the next one.
func (c *cursor) moveTo(pos int) error {
	if c.page == nil || pos == c.page.rows {
		if c.page, pos = nil, 0; c.next == c.run.pageCount() {
			return nil
		}
		page, err := c.run.load(c.next)
		if err != nil {
			return err
		}
		c.page = page
		c.next++
	}
	c.pos, c.head = pos, c.order.appendPageKey(c.head[:0], c.page, pos)
	return nil
}

// before reports whether the next row's key is less than bound.
func (c *cursor) before(bound []byte) bool { return c.page != nil && bytes.Compare(c.head, bound) < 0 }

// keyAt returns a row's key, valid until the next call.
func (c *cursor) keyAt(i int) []byte {
	c.key = c.order.appendPageKey(c.key[:0], c.page, i)
	return c.key
}

// search returns the first row, from pos up to limit, whose key is at least bound.
func (c *cursor) search(bound []byte, limit int) int {
	return c.pos + sort.Search(limit-c.pos, func(i int) bool { return bytes.Compare(c.keyAt(c.pos+i), bound) >= 0 })
}

// ahead returns the row that is step rows on, or the page's last.
func (c *cursor) ahead(step int) int { return min(c.pos+step, c.page.rows-1) }
