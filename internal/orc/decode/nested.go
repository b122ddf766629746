package decode

import "github.com/orcsmith/orcsmith/column"

func (c *columnReader) readStruct(v *column.Vector, r rows) error {
	for i, child := range c.children {
		if err := child.read(v.Children[i], r); err != nil {
			return err
		}
	}
	return nil
}

// elementStep is how many list elements are decoded at a time, so that a corrupt
// length runs into the end of the stream before it takes much memory.
const elementStep = 8 << 10

// elementSize is the least memory that one element of a list or map takes.
func (c *columnReader) elementSize() int64 {
	const slotSize = 8
	return int64(slotSize * (c.stripe.Layout.Columns[c.id].End - c.id - 1))
}

func (c *columnReader) readList(v *column.Vector, r rows) error {
	elementSize := c.elementSize()
	total := c.readOffsets(&v.Offsets, c.values[0], r, c.scratch.room/elementSize)
	if err := c.check(); err != nil {
		return err
	}
	c.scratch.room -= total * elementSize
	for i, child := range c.children {
		for left := int(total); left > 0; left -= elementStep {
			if err := child.read(v.Children[i], allRows(min(left, elementStep))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *columnReader) readUnion(v *column.Vector, r rows) error {
	tags := extend(&v.Tags, r.n)
	c.values[0].readBytes(tags[:r.values])
	spread(tags, r)
	for _, tag := range tags {
		if int(tag) >= len(c.children) {
			c.values[0].fail("a tag of %d is in a union of %d variants", tag, len(c.children))
			break
		}
	}
	if err := c.check(); err != nil {
		return err
	}
	c.variant = resize(c.variant, (r.n+7)>>3)
	for variant, child := range c.children {
		clear(c.variant)
		for i, tag := range tags {
			if int(tag) == variant && r.has(i) {
				c.variant[i>>3] |= 1 << (i & 7)
			}
		}
		if err := child.read(v.Children[variant], maskedRows(r.n, c.variant)); err != nil {
			return err
		}
	}
	return nil
}
