package meta

import (
	"bytes"
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// RowIndex is one column's index in a stripe: an entry for each row group.
type RowIndex struct{ Entries []RowIndexEntry }

// RowIndexEntry says where a row group starts in each stream, and what it holds.
type RowIndexEntry struct {
	Positions []uint64
	// Statistics is the zero value if the writer left it out.
	Statistics Statistics
}

// Unmarshal reads a RowIndex message.
func (x *RowIndex) Unmarshal(data []byte) error {
	*x = RowIndex{}
	return unmarshal(data, x)
}

func (x *RowIndex) parse(p *parser) {
	for p.next() {
		if p.field == 1 {
			x.Entries = parseItem(p, x.Entries)
		}
	}
}

// Marshal appends a RowIndex message. Messages can be joined end to end.
func (x *RowIndex) Marshal(dst []byte) []byte {
	for i := range x.Entries {
		dst = putNested(dst, 1, x.Entries[i].marshal)
	}
	return dst
}

func (e *RowIndexEntry) parse(p *parser) {
	for p.next() {
		switch p.field {
		case 1:
			e.Positions = p.uints(e.Positions)
		case 2:
			p.nested(&e.Statistics)
		}
	}
}

func (e *RowIndexEntry) marshal(dst []byte) []byte {
	dst = putPacked(dst, 1, e.Positions)
	if e.Statistics == (Statistics{}) {
		return dst
	}
	return putNested(dst, 2, e.Statistics.Marshal)
}

// BloomIndex is one column's filters in a stripe: one for each row group.
type BloomIndex struct{ Filters []BloomFilter }

// BloomFilter is a filter as stored. Nothing about it has been checked.
type BloomFilter struct {
	Hashes int
	// Bits has bit p at bit p%8 of byte p/8. It is read from either of ORC's two
	// fields for it, and written to utf8bitset.
	Bits []byte
}

// Unmarshal reads a BloomFilterIndex message.
func (x *BloomIndex) Unmarshal(data []byte) error {
	*x = BloomIndex{}
	return unmarshal(data, x)
}

func (x *BloomIndex) parse(p *parser) {
	for p.next() {
		if p.field == 1 {
			x.Filters = parseItem(p, x.Filters)
		}
	}
}

// Marshal appends a BloomFilterIndex message. Messages can be joined end to end.
func (x *BloomIndex) Marshal(dst []byte) []byte {
	for i := range x.Filters {
		dst = putNested(dst, 1, x.Filters[i].marshal)
	}
	return dst
}

func (f *BloomFilter) parse(p *parser) {
	var words []byte
	for p.next() {
		switch {
		case p.field == 1:
			f.Hashes = p.int()
		case p.field == 2 && p.wire == protowire.Fixed64Type:
			words = binary.LittleEndian.AppendUint64(words, p.scalar)
		case p.field == 2:
			words = append(words, p.bytes()...)
		case p.field == 3 && p.wire != protowire.BytesType:
			// A prototype in Hive gave all three fields other meanings.
			*f, p.rest = BloomFilter{}, nil
			return
		case p.field == 3:
			f.Bits = bytes.Clone(p.bytes())
		}
	}
	if len(f.Bits) == 0 {
		f.Bits = words
	}
}

func (f *BloomFilter) marshal(dst []byte) []byte {
	return putBytes(putUint(dst, 1, f.Hashes), 3, f.Bits)
}
