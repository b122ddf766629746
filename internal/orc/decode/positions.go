package decode

import (
	"cmp"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// coding is how a stream holds its values, which fixes the form of its positions.
type coding uint8

const (
	codingRaw coding = iota
	codingSigned
	codingUnsigned
	codingBytes
	codingBits
)

type streamPlan struct {
	Range
	kind   meta.StreamKind
	coding coding
	// dictionary marks the streams of a dictionary, which have no positions.
	dictionary bool
	// extents has an entry for each span, or is nil if the stream is read whole.
	extents []extent
}

// extent is the part of a stream that a span needs.
type extent struct {
	start position
	end   int64
}

// position is where a row group starts in a stream.
type position struct {
	// chunk is an offset in the stream, and inner one in that chunk's content.
	chunk, inner int64
	// skip counts the values, and then the bits, that belong to earlier groups.
	skip, bits int64
}

func (p position) compareBytes(q position) int {
	return cmp.Or(cmp.Compare(p.chunk, q.chunk), cmp.Compare(p.inner, q.inner))
}

func (p position) insideRun() bool { return p.skip > 0 || p.bits > 0 }

// valueStreams lists a column's streams after PRESENT, in the order of their positions.
func valueStreams(layout *meta.Layout, t *column.Type, encoding meta.Encoding) []streamPlan {
	data := func(c coding) streamPlan { return streamPlan{kind: meta.StreamData, coding: c} }
	secondary := func(c coding) streamPlan { return streamPlan{kind: meta.StreamSecondary, coding: c} }
	lengths := streamPlan{kind: meta.StreamLength, coding: codingUnsigned}
	switch t.Kind {
	case column.Boolean:
		return []streamPlan{data(codingBits)}
	case column.TinyInt, column.Union:
		return []streamPlan{data(codingBytes)}
	case column.Float, column.Double:
		return []streamPlan{data(codingRaw)}
	case column.String, column.Char, column.Varchar, column.Binary:
		if !encoding.Kind.HasDictionary() {
			return []streamPlan{data(codingRaw), lengths}
		}
		lengths.dictionary = true
		return []streamPlan{data(codingUnsigned), {kind: meta.StreamDictionaryData, dictionary: true}, lengths}
	case column.Decimal:
		if isDecimal64(layout, t) {
			return []streamPlan{data(codingSigned)}
		}
		return []streamPlan{data(codingRaw), secondary(codingSigned)}
	case column.Timestamp, column.Instant:
		return []streamPlan{data(codingSigned), secondary(codingUnsigned)}
	case column.List, column.Map:
		return []streamPlan{lengths}
	case column.Struct:
		return nil
	default:
		return []streamPlan{data(codingSigned)}
	}
}

// isDecimal64 reports whether a decimal column is stored as plain integers.
func isDecimal64(layout *meta.Layout, t *column.Type) bool {
	return layout.Version == meta.VersionPre2 && t.Layout() == column.LayoutInt
}

// planSeeks gives each stream of a column its extents.
func (p *Plan) planSeeks(c *columnPlan, index *meta.RowIndex, topLevel bool) error {
	if len(c.streams) == 0 {
		return nil
	}
	positions, err := p.readPositions(c, index)
	if err != nil {
		return fault.Data("column %s: %w", p.stripe.Layout.ColumnName(c.id), err)
	}
	dense := topLevel && len(p.root.streams) == 0
	for i := range c.streams {
		s := &c.streams[i]
		if !s.dictionary {
			s.extents = make([]extent, len(p.spans))
			for j, span := range p.spans {
				s.extents[j] = extent{positions[i][span.firstGroup], p.streamEnd(s, positions[i][span.endGroup:], dense)}
			}
		}
		dense = dense && s.kind != meta.StreamPresent
	}
	return nil
}

// readPositions returns, for each stream, the position of each row group.
func (p *Plan) readPositions(c *columnPlan, index *meta.RowIndex) ([][]position, error) {
	groups := p.stripe.Layout.Groups(p.stripe.Info.Rows)
	if index == nil || len(index.Entries) != groups {
		return nil, fault.Data("there is no row index of %d entries", groups)
	}
	positions := make([][]position, len(c.streams))
	for i := range positions {
		positions[i] = make([]position, groups)
	}
	// The first group starts each stream, and some writers leave its positions out.
	for g := 1; g < groups; g++ {
		list := positionList{rest: index.Entries[g].Positions, compressed: p.stripe.Layout.Codec.Kind != codec.None}
		for i, s := range c.streams {
			if !s.dictionary {
				positions[i][g] = list.next(&s)
				list.bad = list.bad || positions[i][g].compareBytes(positions[i][g-1]) < 0
			}
		}
		if list.bad || len(list.rest) > 0 {
			return nil, fault.Data("the row index's positions for group %d do not fit the streams", g)
		}
	}
	return positions, nil
}

// maxSkip is far above the 512 values that a run holds. A skip may span runs.
const maxSkip = 1 << 20

type positionList struct {
	rest            []uint64
	compressed, bad bool
}

func (l *positionList) take(limit int64) int64 {
	if len(l.rest) == 0 || l.rest[0] > uint64(limit) {
		l.bad = true
		return 0
	}
	n := l.rest[0]
	l.rest = l.rest[1:]
	return int64(n)
}

func (l *positionList) next(s *streamPlan) position {
	p := position{chunk: l.take(s.Length)}
	if l.compressed {
		p.inner = l.take(codec.MaxBlockSize)
	}
	if s.coding != codingRaw {
		p.skip = l.take(maxSkip)
	}
	if s.coding == codingBits {
		p.bits = l.take(8)
	}
	return p
}

// streamEnd returns the offset in a stream before which all of a span's values
// lie. later has the positions of the groups after the span, and dense says
// that the stream has a value for every row.
func (p *Plan) streamEnd(s *streamPlan, later []position, dense bool) int64 {
	if len(later) > 0 && later[0].insideRun() {
		later = afterRun(later, dense, int64(p.stripe.Layout.Stride))
	}
	if len(later) == 0 {
		return s.Length
	}
	end := later[0]
	if end.inner == 0 {
		return end.chunk
	}
	// The index does not give a chunk's length, only the start of some later one.
	limit := min(s.Length, end.chunk+codec.HeaderSize+int64(p.stripe.Layout.Codec.BlockSize))
	for _, next := range later {
		if next.chunk > end.chunk {
			return min(limit, next.chunk)
		}
	}
	return limit
}

// afterRun drops leading positions until the first lies past the run in which later[0]
// starts. The next distinct position usually does. But a writer may end a run early
// and carry a few trailing repeats into the next, so one more position is dropped
// unless enough values are known to lie between the two.
func afterRun(later []position, dense bool, stride int64) []position {
	const bitsPerValue = 8 // in a bit stream, the worst case
	next := nextDistinct(later)
	if len(next) == 0 || !next[0].insideRun() {
		return next
	}
	if rows := int64(len(later)-len(next)) * stride; dense && rows >= (next[0].skip+2)*bitsPerValue {
		return next
	}
	return nextDistinct(next)
}

func nextDistinct(positions []position) []position {
	for i, p := range positions {
		if p.compareBytes(positions[0]) > 0 {
			return positions[i:]
		}
	}
	return nil
}
