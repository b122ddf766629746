package extsort

import (
	"encoding/binary"
	"math"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// How a packed string vector holds its values.
const (
	plainStrings  = iota
	ownDictionary // the entries that it uses come with it
	keptDictionary
	digitStrings
)

// packer turns rows into the bytes of a page.
type packer struct {
	// keepDictionaries leaves top-level dictionaries out of the bytes, for a page
	// that stays in memory beside them.
	keepDictionaries bool

	buf      []byte
	kept     []*column.Strings
	gathered column.Vector
	words    []int64
	local    []int32
	entries  column.Strings
}

// pack returns the listed rows as a page's bytes, valid until the next call.
func (p *packer) pack(vectors []*column.Vector, rows []int32) []byte {
	p.buf, p.kept = p.buf[:0], nil
	for _, v := range vectors {
		if len(rows) == v.Len && len(v.Valid) == 0 && p.appendPermuted(v, rows) {
			continue
		}
		if len(rows) == v.Len {
			simd.Prefetch(v.Strings.Data)
		}
		gathered := reuse(&p.gathered, v.Type)
		gathered.AppendRows(v, rows)
		p.appendVector(gathered, true)
	}
	return p.buf
}

// appendPermuted packs a whole vector without nulls in one step, if its layout allows.
func (p *packer) appendPermuted(v *column.Vector, rows []int32) bool {
	layout := v.Type.Layout()
	coded := layout == column.LayoutBytes && v.Dict != nil && p.keepDictionaries
	if !coded && layout != column.LayoutInt && layout != column.LayoutTime {
		return false
	}
	p.buf = binary.AppendVarint(p.buf, int64(v.Len))
	p.appendBytes(nil)
	p.markDigits(v)
	if coded {
		p.buf, p.kept = appendPermuted(append(p.buf, keptDictionary), v.Codes, rows), append(p.kept, v.Dict)
		return true
	}
	if p.buf = appendPermuted(p.buf, v.Ints, rows); layout == column.LayoutTime {
		p.buf = appendPermuted(p.buf, v.Nanos, rows)
	}
	return true
}

// reuse empties a scratch vector and gives it a type.
func reuse(v *column.Vector, t *column.Type) *column.Vector {
	if v.Type != t {
		v.Type, v.Children = t, nil
		if t.Nested() {
			v.Children = column.NewVector(t).Children
		}
	}
	v.Reset()
	return v
}

func (p *packer) appendVector(v *column.Vector, top bool) {
	p.buf = binary.AppendVarint(p.buf, int64(v.Len))
	p.appendBytes(v.Valid)
	p.markDigits(v)
	switch v.Type.Layout() {
	case column.LayoutInt:
		p.buf = appendNarrow(p.buf, v.Ints)
	case column.LayoutTime:
		p.buf = appendNarrow(appendNarrow(p.buf, v.Ints), v.Nanos)
	case column.LayoutFloat:
		appendWords(p, v.Floats, func(f float64) int64 { return int64(math.Float64bits(f)) })
	case column.LayoutWide:
		appendWords(p, v.Wide, func(n column.Int128) int64 { return int64(n.Lo) })
		appendWords(p, v.Wide, func(n column.Int128) int64 { return n.Hi })
	case column.LayoutBytes:
		p.appendText(v, top)
	case column.LayoutList:
		p.appendOffsets(v.Offsets)
	case column.LayoutUnion:
		p.buf = appendNarrow(p.buf, v.Tags)
	}
	for _, child := range v.Children {
		p.appendVector(child, false)
	}
}

// markDigits records whether a string vector is stored as packed digits, which the
// reader cannot tell from its type.
func (p *packer) markDigits(v *column.Vector) {
	if v.Type == digitsType {
		p.buf = append(p.buf, digitStrings)
	}
}

func appendWords[T any](p *packer, values []T, word func(T) int64) {
	p.words = p.words[:0]
	for _, v := range values {
		p.words = append(p.words, word(v))
	}
	p.buf = appendNarrow(p.buf, p.words)
}

func (p *packer) appendText(v *column.Vector, top bool) {
	switch {
	case v.Dict == nil:
		p.buf = append(p.buf, plainStrings)
		p.appendStrings(&v.Strings)
	case top && p.keepDictionaries:
		p.buf = appendNarrow(append(p.buf, keptDictionary), v.Codes)
		p.kept = append(p.kept, v.Dict)
	default:
		p.renumber(v)
		p.buf = appendNarrow(append(p.buf, ownDictionary), v.Codes)
		p.buf = binary.AppendVarint(p.buf, int64(p.entries.Len()))
		p.appendStrings(&p.entries)
	}
}

// renumber collects the dictionary entries that v uses, and changes its codes to index
// that shorter list.
func (p *packer) renumber(v *column.Vector) {
	p.entries.Reset()
	p.local = append(p.local[:0], make([]int32, v.Dict.Len())...)
	for i, code := range v.Codes {
		if v.IsNull(i) {
			continue
		}
		if p.local[code] == 0 {
			p.entries.Append(v.Dict.At(int(code)))
			p.local[code] = int32(p.entries.Len())
		}
		v.Codes[i] = p.local[code] - 1
	}
}

func (p *packer) appendStrings(s *column.Strings) {
	p.appendOffsets(s.Offsets)
	p.appendBytes(s.Data)
}

func (p *packer) appendOffsets(offsets []int32) {
	if len(offsets) == 0 {
		offsets = []int32{0}
	}
	p.buf = appendNarrow(p.buf, offsets)
}

func (p *packer) appendBytes(b []byte) {
	p.buf = append(binary.AppendVarint(p.buf, int64(len(b))), b...)
}
