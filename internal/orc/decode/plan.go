// Package decode turns the streams of ORC stripes into column batches.
//
// Reading has two steps, so that a caller can fetch bytes as it likes. [NewPlan]
// works out which bytes the chosen columns and row groups need, from metadata
// that may come from a cache. A [Decoder] then decodes them, from [Fetched]
// bytes or any other io.ReaderAt. [File] supplies the metadata from the file itself.
package decode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// Stripe is all that must be known about a stripe to decode it.
type Stripe struct {
	// File and Number name the stripe in errors.
	File   string
	Number int
	Layout *meta.Layout
	Info   meta.StripeInfo
	// Footer comes from Layout.ParseStripeFooter.
	Footer *meta.StripeFooter
}

// Wrap puts the file and the stripe before an error's message.
func (s *Stripe) Wrap(err error) error {
	if s.File == "" {
		return fmt.Errorf("stripe %d: %w", s.Number, err)
	}
	return fmt.Errorf("%s: stripe %d: %w", s.File, s.Number, err)
}

// Selection chooses part of a stripe.
type Selection struct {
	// Fields are positions in the layout's schema, in the order wanted. With
	// none, batches have rows but no columns.
	Fields []int
	// Groups are row groups in ascending order. Nil means all.
	Groups []int
	// Indexes holds row indexes by column id, nested columns included. They are
	// used only to reach Groups. A field that lacks one, or whose positions make
	// no sense, is read from its start.
	Indexes map[int]*meta.RowIndex
}

// AllFields returns the position of every field of a schema.
func AllFields(schema *column.Schema) []int {
	fields := make([]int, len(schema.Fields))
	for i := range fields {
		fields[i] = i
	}
	return fields
}

// Range is a run of bytes in a file.
type Range struct{ Offset, Length int64 }

// End returns the offset just after the range.
func (r Range) End() int64 { return r.Offset + r.Length }

// Plan says where the bytes of a selection lie. It never changes once made.
type Plan struct {
	stripe Stripe
	schema *column.Schema
	spans  []span
	// root is the root struct, whose only stream, if any, marks whole rows as null.
	root   columnPlan
	fields []fieldPlan
}

// span is a run of adjacent row groups.
type span struct {
	firstGroup, endGroup int
	firstRow, endRow     int64
}

type fieldPlan struct {
	// columns has the field's column and its descendants, in order of id.
	columns []columnPlan
	// seekError says why the field must be read from its start, or is nil.
	seekError error
}

type columnPlan struct {
	id      int
	streams []streamPlan
}

// NewPlan plans the read of a selection.
func NewPlan(stripe Stripe, selection Selection) (*Plan, error) {
	layout := stripe.Layout
	p := &Plan{stripe: stripe, schema: &column.Schema{Attributes: layout.Schema.Attributes}}
	if err := p.planSpans(selection.Groups); err != nil {
		return nil, stripe.Wrap(err)
	}
	stored := storedStreams(stripe.Footer, len(layout.Columns))
	if layout.Columns[0].Type.Kind == column.Struct && len(selection.Fields) > 0 {
		p.root = p.planColumn(0, stored[0])
	}
	for _, field := range selection.Fields {
		if field < 0 || field >= len(layout.FieldIDs) {
			return nil, stripe.Wrap(fault.Usage("there is no column %d among %d", field, len(layout.FieldIDs)))
		}
		p.schema.Fields = append(p.schema.Fields, layout.Schema.Fields[field])
		p.fields = append(p.fields, p.planField(layout.FieldIDs[field], stored, selection.Indexes))
	}
	return p, nil
}

func (p *Plan) planSpans(groups []int) error {
	rows, stride := p.stripe.Info.Rows, int64(p.stripe.Layout.Stride)
	count := p.stripe.Layout.Groups(rows)
	if groups == nil && rows > 0 {
		p.spans = []span{{endGroup: count, endRow: rows}}
	}
	for i, g := range groups {
		switch {
		case g < 0 || g >= count:
			return fault.Usage("there is no row group %d among %d", g, count)
		case i > 0 && g <= groups[i-1]:
			return fault.Usage("row groups must be in ascending order")
		case i == 0 || g > groups[i-1]+1:
			p.spans = append(p.spans, span{firstGroup: g, firstRow: int64(g) * stride})
		}
		last := &p.spans[len(p.spans)-1]
		last.endGroup, last.endRow = g+1, int64(g+1)*stride
		if g+1 == count {
			last.endRow = rows
		}
	}
	return nil
}

// streamsByKind has a column's data streams, or nil for those not stored.
type streamsByKind [meta.StreamSecondary + 1]*meta.Stream

func storedStreams(footer *meta.StripeFooter, columns int) []streamsByKind {
	stored := make([]streamsByKind, columns)
	for i, s := range footer.Streams {
		if s.Kind <= meta.StreamSecondary {
			stored[s.Column][s.Kind] = &footer.Streams[i]
		}
	}
	return stored
}

func (p *Plan) planField(first int, stored []streamsByKind, indexes map[int]*meta.RowIndex) fieldPlan {
	var f fieldPlan
	for id := first; id < p.stripe.Layout.Columns[first].End; id++ {
		c := p.planColumn(id, stored[id])
		if f.seekError == nil && !p.wholeStripe() {
			f.seekError = p.planSeeks(&c, indexes[id], id == first)
		}
		f.columns = append(f.columns, c)
	}
	if f.seekError != nil {
		for _, c := range f.columns {
			for i := range c.streams {
				c.streams[i].extents = nil
			}
		}
	}
	return f
}

func (p *Plan) wholeStripe() bool {
	return len(p.spans) == 1 && p.spans[0].firstRow == 0 && p.spans[0].endRow == p.stripe.Info.Rows
}

// planColumn lists a column's streams in the order of their positions. A
// required stream that is not stored counts as empty.
func (p *Plan) planColumn(id int, stored streamsByKind) columnPlan {
	c := columnPlan{id: id}
	if stored[meta.StreamPresent] != nil {
		c.streams = append(c.streams, streamPlan{kind: meta.StreamPresent, coding: codingBits})
	}
	layout := p.stripe.Layout
	c.streams = append(c.streams, valueStreams(layout, layout.Columns[id].Type, p.stripe.Footer.Encodings[id])...)
	for i := range c.streams {
		if s := stored[c.streams[i].kind]; s != nil {
			c.streams[i].Range = Range{p.stripe.Info.Offset + s.Offset, s.Length}
		}
	}
	return c
}

// Schema returns the schema of the selection's batches.
func (p *Plan) Schema() *column.Schema { return p.schema }

// Rows returns the number of rows selected.
func (p *Plan) Rows() int64 {
	var rows int64
	for _, s := range p.spans {
		rows += s.endRow - s.firstRow
	}
	return rows
}

// SeekError says why a field will be read from its start and not reached
// through its row index, or returns nil. The rows are the same either way.
func (p *Plan) SeekError() error {
	for _, f := range p.fields {
		if f.seekError != nil {
			return p.stripe.Wrap(f.seekError)
		}
	}
	return nil
}

// Ranges returns the bytes that decoding may read, in order and apart. A range
// ends with the chunk that holds its last value, as nearly as the row index shows.
func (p *Plan) Ranges() []Range {
	if len(p.spans) == 0 {
		return nil
	}
	ranges := p.root.appendRanges(nil)
	for _, f := range p.fields {
		for _, c := range f.columns {
			ranges = c.appendRanges(ranges)
		}
	}
	return Coalesce(ranges, 0)
}

// Dictionaries returns the streams of the selection's dictionaries, which are among its ranges.
func (p *Plan) Dictionaries() (streams []Range) {
	for _, f := range p.fields {
		for _, c := range f.columns {
			for _, s := range c.streams {
				if s.dictionary && s.Length > 0 {
					streams = append(streams, s.Range)
				}
			}
		}
	}
	return streams
}

func (c columnPlan) appendRanges(ranges []Range) []Range {
	for _, s := range c.streams {
		if s.extents == nil {
			ranges = append(ranges, s.Range)
		}
		for _, e := range s.extents {
			ranges = append(ranges, Range{s.Offset + e.start.chunk, e.end - e.start.chunk})
		}
	}
	return ranges
}

// Coalesce sorts ranges in place, drops empty ones, and joins those at most gap bytes apart.
func Coalesce(ranges []Range, gap int64) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Offset, b.Offset) })
	joined := ranges[:0]
	for _, r := range ranges {
		switch last := len(joined) - 1; {
		case r.Length == 0:
		case last >= 0 && r.Offset <= joined[last].End()+gap:
			joined[last].Length = max(joined[last].End(), r.End()) - joined[last].Offset
		default:
			joined = append(joined, r)
		}
	}
	return joined
}
