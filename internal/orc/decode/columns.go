package decode

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// columnReader decodes one column of a stripe. Whatever is wrong with a value
// is recorded as the error of the stream that it came from.
type columnReader struct {
	id       int
	stripe   *Stripe
	scratch  *scratch
	presence presence
	// streams has all of the column's streams, and values those after PRESENT.
	streams, values []*stream
	children        []*columnReader

	dictionary *column.Strings
	zone       *zone
	// marksIn is the zone whose second passes are marked, or nil.
	marksIn  *clock.Zone
	asStored bool
	variant  []byte
}

func (d *Decoder) newColumnReader(plan columnPlan) *columnReader {
	c := &columnReader{id: plan.id, stripe: &d.plan.stripe, scratch: &d.scratch, asStored: d.AsStored != nil}
	for i := range plan.streams {
		c.streams = append(c.streams, d.newStream(&plan.streams[i], c.stripe.Footer.Encodings[c.id].Kind))
	}
	c.values = c.streams
	if len(c.streams) > 0 && c.streams[0].plan.kind == meta.StreamPresent {
		c.presence.stream, c.values = c.streams[0], c.streams[1:]
	}
	return c
}

// newTreeReader makes the reader of plans[0], whose descendants follow it.
func (d *Decoder) newTreeReader(plans []columnPlan) *columnReader {
	c := d.newColumnReader(plans[0])
	for _, child := range c.stripe.Layout.Children(c.id) {
		c.children = append(c.children, d.newTreeReader(plans[child-c.id:]))
	}
	return c
}

func (c *columnReader) check() error {
	for _, s := range c.streams {
		if s.err != nil {
			return fmt.Errorf("column %s: stream %v: %w", c.stripe.Layout.ColumnName(c.id), s.plan.kind, s.err)
		}
	}
	return nil
}

// read appends parent.n rows to v. They are null where the parent has no value.
func (c *columnReader) read(v *column.Vector, parent rows) error {
	r := c.presence.read(parent)
	if err := c.check(); err != nil {
		return err
	}
	appendRows(v, r)
	switch v.Type.Layout() {
	case column.LayoutInt:
		c.readInts(v, r)
	case column.LayoutFloat:
		c.readFloats(v, r)
	case column.LayoutWide:
		c.readWide(v, r)
	case column.LayoutTime:
		c.readTimes(v, r)
	case column.LayoutBytes:
		c.readStrings(v, r)
	case column.LayoutStruct:
		return c.readStruct(v, r)
	case column.LayoutList:
		return c.readList(v, r)
	case column.LayoutUnion:
		return c.readUnion(v, r)
	}
	return c.check()
}

func (c *columnReader) readInts(v *column.Vector, r rows) {
	slots, data := extend(&v.Ints, r.n), c.values[0]
	values := slots[:r.values]
	if c.stripe.Footer.Encodings[c.id].Kind.HasDictionary() {
		data.fail("a column of type %v cannot have a dictionary", v.Type)
	}
	switch v.Type.Kind {
	case column.Boolean:
		c.scratch.bytes = resize(c.scratch.bytes, (len(values)+7)>>3)
		data.readBits(c.scratch.bytes, len(values))
		for i := range values {
			values[i] = int64(c.scratch.bytes[i>>3] >> (i & 7) & 1)
		}
	case column.TinyInt:
		c.scratch.bytes = resize(c.scratch.bytes, len(values))
		data.readBytes(c.scratch.bytes)
		for i, b := range c.scratch.bytes {
			values[i] = int64(int8(b))
		}
	case column.SmallInt:
		readNarrow(data, values, 16)
	case column.Int:
		readNarrow(data, values, 32)
	case column.Date:
		readNarrow(data, values, 32)
		if c.stripe.Layout.Hybrid() && !c.asStored {
			for i, day := range values {
				values[i] = ProlepticDay(day)
			}
		}
	case column.Decimal:
		c.readShortDecimals(values, v.Type)
	default:
		data.readInts(values)
	}
	spread(slots, r)
}

func readNarrow(data *stream, values []int64, width int) {
	data.readInts(values)
	var all uint64
	half := int64(1) << (width - 1)
	for _, n := range values {
		all |= uint64(n + half)
	}
	if all>>width != 0 {
		data.fail("a value does not fit %d bits", width)
	}
}

func (c *columnReader) readFloats(v *column.Vector, r rows) {
	slots, data := extend(&v.Floats, r.n), c.values[0]
	for values := slots[:r.values]; len(values) > 0 && data.err == nil; {
		piece := values[:min(len(values), maxIntRun)]
		if v.Type.Kind == column.Float {
			src := data.take(4 * len(piece))
			for i := range piece {
				piece[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(src[4*i : 4*i+4])))
			}
		} else {
			src := data.take(8 * len(piece))
			for i := range piece {
				piece[i] = math.Float64frombits(binary.LittleEndian.Uint64(src[8*i : 8*i+8]))
			}
		}
		values = values[len(piece):]
	}
	spread(slots, r)
}
