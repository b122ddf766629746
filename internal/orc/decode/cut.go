package decode

import (
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// CutColumn is a column with only the bytes that a plan needs.
type CutColumn struct {
	ID      int
	Streams []CutStream
	// Index points into the cut streams. It has positions only for the chosen groups, and for the
	// group after each run of them, by which readers find the run's end. It is nil for a whole stripe.
	Index *meta.RowIndex
}

// CutStream is a stream that is made of some ranges of the file, in order.
type CutStream struct {
	Kind   meta.StreamKind
	Ranges []Range
}

// Length returns the bytes of the cut stream.
func (s CutStream) Length() (length int64) {
	for _, r := range s.Ranges {
		length += r.Length
	}
	return length
}

// Seekable reports whether every field reaches the chosen groups through its row index.
func (p *Plan) Seekable() bool { return p.SeekError() == nil && len(p.root.streams) == 0 }

// Cut returns the root and then each field's columns, for another reader. The plan must be
// of a whole stripe or [Plan.Seekable], and indexes are those of its selection.
func (p *Plan) Cut(indexes map[int]*meta.RowIndex) ([]CutColumn, error) {
	plans := []columnPlan{p.root}
	for _, f := range p.fields {
		plans = append(plans, f.columns...)
	}
	columns := make([]CutColumn, len(plans))
	for i, c := range plans {
		var err error
		if columns[i], err = p.cutColumn(c, indexes[c.id]); err != nil {
			return nil, p.stripe.Wrap(err)
		}
	}
	return columns, nil
}

func (p *Plan) cutColumn(c columnPlan, index *meta.RowIndex) (_ CutColumn, err error) {
	cut := CutColumn{ID: c.id}
	var positions [][]position
	if !p.wholeStripe() {
		cut.Index = &meta.RowIndex{Entries: make([]meta.RowIndexEntry, p.stripe.Layout.Groups(p.stripe.Info.Rows))}
		if len(c.streams) > 0 {
			if positions, err = p.readPositions(&c, index); err != nil {
				return cut, err
			}
		}
	}
	for i, s := range c.streams {
		ranges := Coalesce([]Range{s.Range}, 0)
		if s.extents != nil {
			ranges = p.cutStream(s, positions[i])
			p.addPositions(cut.Index, s, positions[i], ranges)
		}
		cut.Streams = append(cut.Streams, CutStream{s.kind, ranges})
	}
	return cut, nil
}

func (p *Plan) cutStream(s streamPlan, positions []position) []Range {
	ranges := make([]Range, len(s.extents))
	for i, e := range s.extents {
		// Other readers seek even to a group that has no value, and refuse a position at a stream's end.
		if last := positions[p.spans[i].endGroup-1].chunk; e.end <= last {
			e.end = min(s.Length, last+codec.HeaderSize+int64(p.stripe.Layout.Codec.BlockSize))
		}
		ranges[i] = Range{s.Offset + e.start.chunk, e.end - e.start.chunk}
	}
	return Coalesce(ranges, 0)
}

func (p *Plan) addPositions(index *meta.RowIndex, s streamPlan, positions []position, kept []Range) {
	for _, span := range p.spans {
		for g := span.firstGroup; g < min(span.endGroup+1, len(positions)); g++ {
			at, entry := positions[g], &index.Entries[g]
			entry.Positions = append(entry.Positions, uint64(bytesBefore(kept, s.Offset+at.chunk)))
			if p.stripe.Layout.Codec.Kind != codec.None {
				entry.Positions = append(entry.Positions, uint64(at.inner))
			}
			if s.coding != codingRaw {
				entry.Positions = append(entry.Positions, uint64(at.skip))
			}
			if s.coding == codingBits {
				entry.Positions = append(entry.Positions, uint64(at.bits))
			}
		}
	}
}

func bytesBefore(ranges []Range, offset int64) (count int64) {
	for _, r := range ranges {
		count += min(r.Length, max(0, offset-r.Offset))
	}
	return count
}
