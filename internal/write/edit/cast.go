package edit

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// sameTimes reports whether two types differ only in which of their times are instants.
func sameTimes(a, b *column.Type) bool { return clock.AsTimestamps(a).Equal(clock.AsTimestamps(b)) }

func castable(from, to *column.Type) bool {
	return !from.Nested() || widen.Holds(to, from) || sameTimes(from, to)
}

// cast converts one column's values to its new type and zone.
type cast struct {
	name             string
	from, to         *column.Type
	fromZone, toZone *clock.Zone
	// rules read a value's text, and nulls are the texts that mean null.
	rules spelling.Rules
	nulls []string
	// respell, if set, decodes a value that a change event gave before its type was declared.
	respell func(dst, text []byte) ([]byte, error)
	spelled []byte

	converted *column.Vector
	text      []byte
}

// newCast returns the cast to the column at a position in next.
func (r *redefinition) newCast(at int) *cast {
	now := r.next.Columns[at]
	c := &cast{
		name: now.Name, from: r.old.Columns[r.from[at]].Type, to: now.Type, fromZone: r.old.Clock(), toZone: r.next.Clock(),
		rules:     spelling.Rules{Zone: r.next.Clock().Location(), Mark: '.', NoNullWords: true, Exact: true},
		converted: column.NewVector(now.Type),
	}
	if input := r.next.Input; input != nil && !layout.IsTime(c.from) {
		c.readAsInput(input)
	}
	if r.declaresLate(at) {
		c.readAsEvents(r.old.CDC)
	}
	return c
}

// readAsInput makes the cast read values as a load of the table would.
func (c *cast) readAsInput(input *layout.Input) {
	format := input.TimeFormats[""]
	for name, own := range input.TimeFormats {
		if strings.EqualFold(name, c.name) {
			format = own
		}
	}
	if format != "" {
		c.rules.Format, _ = spelling.ParseTimeFormat(format) // Remembered flags have been checked.
	}
	if c.from.Layout() != column.LayoutBytes {
		return
	}
	if c.nulls = input.Nulls; input.DecimalMark != "" {
		c.rules.Mark = input.DecimalMark[0]
	}
}

func (c *cast) mayFail() bool { return !widen.Holds(c.to, c.from) && !sameTimes(c.from, c.to) }

// apply returns the converted values, which last until the next call.
func (c *cast) apply(v *column.Vector) (*column.Vector, error) {
	if sameTimes(c.from, c.to) {
		return clock.Convert(v, c.fromZone, c.to, c.toZone), nil
	}
	c.converted.Reset()
	v = clock.Convert(v, c.fromZone, c.from, c.toZone)
	if !c.mayFail() {
		return c.converted, widen.Append(c.converted, v)
	}
	if c.from.Kind == column.Instant && c.to.Kind == column.Date {
		v = clock.Convert(v, nil, &column.Type{Kind: column.Timestamp}, c.toZone)
	}
	for row := range v.Len {
		if v.IsNull(row) {
			c.converted.AppendNulls(1)
			continue
		}
		c.spell(v, row)
		if err := c.decodeEvent(); err != nil {
			return nil, err
		}
		if !c.add() {
			return nil, c.misfit()
		}
	}
	return c.converted, nil
}

// spell sets text to that of a row.
func (c *cast) spell(v *column.Vector, row int) {
	c.text = c.toZone.Format(c.text[:0], v, row)
	switch {
	case v.Type.Scale > 0 && c.to.Layout() != column.LayoutBytes:
		c.text = bytes.TrimSuffix(bytes.TrimRight(c.text, "0"), []byte("."))
	case v.Type.Kind == column.Instant:
		// Without an offset it would read back as a time in the table's zone.
		c.text = append(c.text, "+00:00"...)
	case c.to.Kind == column.Char:
		// Values that are padded alike must already compare equal.
		c.text = bytes.TrimRight(c.text, " ")
	}
}

func (c *cast) add() bool {
	if c.to.Layout() != column.LayoutBytes && slices.Contains(c.nulls, string(c.text)) {
		c.converted.AppendNulls(1)
		return true
	}
	return !c.needsOrder() && c.rules.Append(c.converted, c.text) && !c.rounded()
}

// rounded reports whether the last value was a whole number, and has become a float that only prints alike.
func (c *cast) rounded() bool {
	digits := bytes.TrimPrefix(c.text, []byte("-"))
	if c.to.Layout() != column.LayoutFloat || len(digits) == 0 || len(bytes.Trim(digits, "0123456789")) > 0 {
		return false
	}
	value := math.Abs(c.converted.Floats[c.converted.Len-1])
	if c.to.Kind == column.Float {
		value = float64(float32(value))
	}
	return strconv.FormatFloat(value, 'f', 0, 64) != string(digits)
}

func (c *cast) needsOrder() bool { return layout.IsTime(c.to) && c.rules.NeedsOrder(c.text) }

func (c *cast) misfit() error {
	fix := "choose a type that holds it, name it with --null, or delete its rows first"
	if c.to.Layout() == column.LayoutBytes {
		fix = "choose a type that holds it, or delete its rows first"
	}
	if layout.IsTime(c.to) && !layout.IsTime(c.from) {
		fix = "say how the times are written with --time-format, or " + fix
	}
	cause := misfitError(fmt.Sprintf("column %q holds %s, which %s cannot keep as it is", c.name, dialect.Excerpt(c.text), c.to))
	return fault.Data("%w: %s; nothing was changed", cause, fix)
}

// misfitError names a value that its new type cannot keep. It gives no fix, as a held row has other ones.
type misfitError string

func (e misfitError) Error() string { return string(e) }

// converter turns some of a table's columns into those of its next definition.
type converter struct {
	// reads are the old columns, one for each cast.
	reads []int
	casts []*cast
	batch column.Batch
}

// newConverter takes positions in next.
func (r *redefinition) newConverter(columns []int) *converter {
	c := &converter{batch: column.Batch{Columns: make([]*column.Vector, len(columns))}}
	for _, at := range columns {
		c.reads, c.casts = append(c.reads, r.from[at]), append(c.casts, r.newCast(at))
	}
	return c
}

// convert takes a batch of the columns in reads. The result lasts until the next call.
func (c *converter) convert(b *column.Batch) (_ *column.Batch, err error) {
	c.batch.Len = b.Len
	for i, cast := range c.casts {
		if c.batch.Columns[i], err = cast.apply(b.Columns[i]); err != nil {
			return nil, err
		}
	}
	return &c.batch, nil
}

// Convert returns rows of an earlier definition of a table as its alterations have left them.
// A column that the table has gained since is null.
func Convert(rows *column.Batch, earlier, now *layout.Definition) (_ *column.Batch, err error) {
	positions := make(map[int]int, len(earlier.Columns))
	for at, was := range earlier.Columns {
		positions[was.ID] = at
	}
	r := &redefinition{old: earlier, next: now, from: make([]int, len(now.Columns))}
	converted := column.NewBatch(now.Schema())
	converted.Len = rows.Len
	for at, c := range now.Columns {
		from, had := positions[c.ID]
		if r.from[at] = from; !had || !castable(earlier.Columns[from].Type, c.Type) {
			converted.Columns[at].AppendNulls(rows.Len)
		} else if converted.Columns[at], err = r.newCast(at).apply(rows.Columns[from]); err != nil {
			return nil, err
		}
	}
	return converted, nil
}
