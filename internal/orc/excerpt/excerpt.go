// Package excerpt describes a part of an ORC file as a standard ORC file of its own, from
// metadata alone. Another engine's reader then needs no footer or index from the store.
// docs/splits.md says how it reads one.
package excerpt

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// Piece is some bytes of an excerpt: either Bytes, or a range of the data file.
type Piece struct {
	Bytes  []byte `json:"bytes,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Length int64  `json:"length,omitempty"`
}

// Size returns the bytes that some pieces stand for.
func Size(pieces []Piece) (size int64) {
	for _, p := range pieces {
		size += int64(len(p.Bytes)) + p.Length
	}
	return size
}

// fieldName keeps users' names, which readers match each in their own way, out of an excerpt.
func fieldName(position int) string { return "c" + strconv.Itoa(position) }

// Stripes returns an excerpt of whole stripes, which must be in order. fields has, for each
// wanted column, its position in the layout's schema or -1. The layout's root must be a struct.
func Stripes(l *meta.Layout, stripes []meta.StripeInfo, fields []int) []Piece {
	schema := &column.Schema{Fields: slices.Clone(l.Schema.Fields)}
	for i := range schema.Fields {
		schema.Fields[i].Name = "x" + strconv.Itoa(i)
	}
	for position, field := range fields {
		if field >= 0 {
			schema.Fields[field].Name = fieldName(position)
		}
	}
	start, last := stripes[0].Offset, stripes[len(stripes)-1]
	moved := slices.Clone(stripes)
	for i := range moved {
		moved[i].Offset += int64(len(meta.Magic)) - start
	}
	return []Piece{
		{Bytes: []byte(meta.Magic)},
		{Offset: start, Length: last.Offset + last.Length() - start},
		{Bytes: appendTail(nil, l, schema, moved, l.Stride)},
	}
}

// Cut returns an excerpt of one stripe that holds only the wanted columns and row groups. It
// also returns those groups, or nil if the excerpt has all. fields are as for [Stripes].
func Cut(s decode.Stripe, fields, groups []int, indexes map[int]*meta.RowIndex) ([]Piece, []int, error) {
	schema, selection := new(column.Schema), decode.Selection{Groups: groups, Indexes: indexes}
	for position, field := range fields {
		if field >= 0 {
			schema.Fields = append(schema.Fields, column.Field{Name: fieldName(position), Type: s.Layout.Schema.Fields[field].Type})
			selection.Fields = append(selection.Fields, field)
		}
	}
	plan, err := decode.NewPlan(s, selection)
	if err != nil {
		return nil, nil, err
	}
	if groups != nil && (!plan.Seekable() || plan.Rows() == s.Info.Rows) {
		return Cut(s, fields, nil, nil)
	}
	columns, err := plan.Cut(indexes)
	if err != nil {
		return nil, nil, err
	}
	b := stripeBuilder{layout: s.Layout, head: []byte(meta.Magic), footer: meta.StripeFooter{Timezone: s.Footer.Timezone}}
	b.footer.Encodings = []meta.Encoding{{Kind: meta.Direct}}
	for _, c := range columns[1:] {
		encoding := s.Footer.Encodings[c.ID]
		encoding.BloomEncoding = 0
		b.footer.Encodings = append(b.footer.Encodings, encoding)
	}
	stride := 0
	if groups != nil {
		schema.Fields, stride = append(schema.Fields, wantedField), s.Layout.Stride
		b.addIndexes(columns, s.Info.Rows, groups)
	}
	b.addData(columns)
	return b.finish(schema, s.Info.Rows, stride), groups, nil
}

// stripeBuilder lays out a file of one stripe: its head, ranges of the data file, and its end.
type stripeBuilder struct {
	layout *meta.Layout
	head   []byte
	ranges []Piece
	footer meta.StripeFooter
}

// addStream appends a stream to the head.
func (b *stripeBuilder) addStream(id int, kind meta.StreamKind, stored []byte) {
	b.head = append(b.head, stored...)
	b.footer.Streams = append(b.footer.Streams, meta.Stream{Kind: kind, Column: id, Length: int64(len(stored))})
}

func (b *stripeBuilder) addIndexes(columns []decode.CutColumn, rows int64, groups []int) {
	addIndex := func(id int, index *meta.RowIndex) {
		b.addStream(id, meta.StreamRowIndex, b.layout.Codec.AppendRaw(nil, index.Marshal(nil)))
	}
	for id, c := range columns {
		addIndex(id, c.Index)
	}
	index, data := wantedColumn(b.layout, rows, groups)
	addIndex(len(columns), index)
	b.addStream(len(columns), meta.StreamData, data)
	b.footer.Encodings = append(b.footer.Encodings, meta.Encoding{Kind: meta.DirectV2})
}

// addData keeps the streams in the order of the data file, so that neighbours share a request.
func (b *stripeBuilder) addData(columns []decode.CutColumn) {
	type placed struct {
		decode.CutStream
		id    int
		start int64
	}
	var streams []placed
	for id, c := range columns {
		for _, s := range c.Streams {
			if streams = append(streams, placed{s, id, 0}); len(s.Ranges) > 0 {
				streams[len(streams)-1].start = s.Ranges[0].Offset
			}
		}
	}
	slices.SortStableFunc(streams, func(a, b placed) int { return cmp.Compare(a.start, b.start) })
	for _, s := range streams {
		b.footer.Streams = append(b.footer.Streams, meta.Stream{Kind: s.Kind, Column: s.id, Length: s.Length()})
		for _, r := range s.Ranges {
			if last := len(b.ranges) - 1; last >= 0 && b.ranges[last].Offset+b.ranges[last].Length == r.Offset {
				b.ranges[last].Length += r.Length
			} else {
				b.ranges = append(b.ranges, Piece{Offset: r.Offset, Length: r.Length})
			}
		}
	}
}

func (b *stripeBuilder) finish(schema *column.Schema, rows int64, stride int) []Piece {
	end := b.layout.Codec.AppendRaw(nil, b.footer.Marshal(nil))
	info := meta.StripeInfo{Offset: int64(len(meta.Magic)), FooterLength: int64(len(end)), Rows: rows}
	for _, s := range b.footer.Streams {
		if s.Kind == meta.StreamRowIndex {
			info.IndexLength += s.Length
		} else {
			info.DataLength += s.Length
		}
	}
	end = appendTail(end, b.layout, schema, []meta.StripeInfo{info}, stride)
	return slices.Concat([]Piece{{Bytes: b.head}}, b.ranges, []Piece{{Bytes: end}})
}

// appendTail keeps the writer, its version and its calendar, by which readers interpret the values.
func appendTail(dst []byte, l *meta.Layout, schema *column.Schema, stripes []meta.StripeInfo, stride int) []byte {
	last := stripes[len(stripes)-1]
	footer := meta.Footer{
		HeaderLength: int64(len(meta.Magic)), ContentLength: last.Offset + last.Length(), Stripes: stripes,
		Types: meta.Types(schema), Stride: stride, Writer: l.Writer, Calendar: l.Calendar, Software: l.Software,
	}
	for _, s := range stripes {
		footer.Rows += s.Rows
	}
	start := len(dst)
	dst = l.Codec.AppendRaw(dst, footer.Marshal(nil))
	script := meta.PostScript{
		FooterLength: int64(len(dst) - start), Compression: l.Codec.Kind, BlockSize: l.Codec.BlockSize,
		Version: l.Version, WriterVersion: l.WriterVersion,
	}
	start = len(dst)
	dst = script.Marshal(dst)
	return append(dst, byte(len(dst)-start))
}
