package segment

import (
	"fmt"
	"io"

	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// indexGap is the largest gap between two row indexes that one request reads across.
// The gap usually holds bloom filters, which are thrown away.
const indexGap = 64 << 10

// StripeMeta is a stripe's footer and row indexes. It is immutable, and so safe
// for concurrent use.
type StripeMeta struct {
	Footer *meta.StripeFooter
	// indexes has, by column id, each RowIndex message, or nothing.
	indexes [][]byte
	groups  int
}

// Whole reports whether the stripe is to be read whole. Its block is then empty, as that read brings its footer and row indexes.
func (s *Stripe) Whole() bool { return s.Block.Length == wire.SumSize }

// ReadStripeMeta reads a stripe's footer and row indexes from its data file.
func ReadStripeMeta(file io.ReaderAt, l *meta.Layout, info meta.StripeInfo) (*StripeMeta, error) {
	stored, err := meta.ReadRange(file, info.FooterOffset(), info.FooterLength)
	if err != nil {
		return nil, err
	}
	footer, err := l.ParseStripeFooter(stored, info)
	if err != nil {
		return nil, err
	}
	m := &StripeMeta{Footer: footer, indexes: make([][]byte, len(l.Columns)), groups: l.Groups(info.Rows)}
	var streams []meta.Stream
	for _, s := range footer.Streams {
		if s.Kind == meta.StreamRowIndex && s.Column < len(l.Columns) && s.Length > 0 && l.Stride > 0 {
			streams = append(streams, s)
		}
	}
	budget := meta.MaxSectionSize
	for len(streams) > 0 {
		n, start := 1, streams[0].Offset
		end := start + streams[0].Length
		for ; n < len(streams) && streams[n].Offset-end <= indexGap; n++ {
			end = streams[n].Offset + streams[n].Length
		}
		if stored, err = meta.ReadRange(file, info.Offset+start, end-start); err != nil {
			return nil, err
		}
		for _, s := range streams[:n] {
			if m.indexes[s.Column], err = l.Codec.Decompress(stored[s.Offset-start:][:s.Length], budget); err != nil {
				return nil, fmt.Errorf("row index of column %s: %w", l.ColumnName(s.Column), err)
			}
			budget -= len(m.indexes[s.Column])
		}
		streams = streams[n:]
	}
	return m, nil
}

// encode compresses the row indexes of all columns together, where the ORC file
// compresses each alone.
func (m *StripeMeta) encode() []byte {
	b := wire.AppendBytes(nil, m.Footer.Marshal(nil))
	for _, index := range m.indexes {
		b = wire.AppendBytes(b, index)
	}
	return wire.Pack(nil, b)
}

// ParseStripeMeta reads the payload of a stripe's block.
func ParseStripeMeta(payload []byte, l *meta.Layout, info meta.StripeInfo) (*StripeMeta, error) {
	raw, err := wire.Unpack(payload)
	if err != nil {
		return nil, err
	}
	d := wire.Decoder{Data: raw}
	m := &StripeMeta{indexes: make([][]byte, len(l.Columns)), groups: l.Groups(info.Rows)}
	plain := *l
	plain.Codec = codec.Codec{}
	if m.Footer, err = plain.ParseStripeFooter(d.Bytes(), info); err != nil {
		d.Fail("%v", err)
	}
	for i := range m.indexes {
		m.indexes[i] = d.Bytes()
	}
	return m, d.End()
}

// Size returns about how many bytes it keeps in memory.
func (m *StripeMeta) Size() int64 {
	size := 32*len(m.Footer.Streams) + 48*len(m.indexes) + len(m.Footer.Note)
	for _, index := range m.indexes {
		size += len(index)
	}
	return int64(size)
}

// RowIndex parses the row index of a column id. It returns nil if the stripe
// has none that can be used.
func (m *StripeMeta) RowIndex(id int) *meta.RowIndex {
	index := new(meta.RowIndex)
	if index.Unmarshal(m.indexes[id]) != nil || len(index.Entries) != m.groups {
		return nil
	}
	return index
}
