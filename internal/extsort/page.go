package extsort

import (
	"encoding/binary"
	"math"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
	"github.com/orcsmith/orcsmith/internal/base/simd"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

var arrivalType = &column.Type{Kind: column.BigInt}

// page is sorted rows in packed form. It never changes. Its vectors are the
// shape's columns and then each row's arrival number.
type page struct {
	shape   *shape.Shape
	rows    int
	vectors []packed
	// rowWeight is a row's unpacked bytes, apart from the vectors in varying.
	rowWeight int
	varying   []*packed
}

// packed is one vector of a page, as views of the page's bytes.
type packed struct {
	typ   *column.Type
	valid []byte
	// first holds values, codes, offsets or tags; second, nanos or high words.
	first, second narrow
	data          []byte
	dict          *column.Strings
	digits        bool // strings, held as the two words of digitsType
	children      []packed
}

// pageReader reads bytes that a packer wrote and that have passed their checksum.
type pageReader struct {
	rest []byte
	kept []*column.Strings
}

func (r *pageReader) varint() int64 {
	n, size := binary.Varint(r.rest)
	r.rest = r.rest[size:]
	return n
}

func (r *pageReader) bytes(n int) []byte {
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func openPage(s *shape.Shape, rows int, data []byte, kept []*column.Strings) *page {
	r := pageReader{rest: data, kept: kept}
	p := &page{shape: s, rows: rows, vectors: make([]packed, len(s.Forms)+1)}
	for i := range p.vectors {
		v := &p.vectors[i]
		r.vector(v, typeAt(s, i))
		if v.typ.Nested() || v.typ.Layout() == column.LayoutBytes && v.dict == nil && !v.digits && v.first.width > 0 {
			p.varying = append(p.varying, v)
		} else {
			p.rowWeight += v.weight(0, 1)
		}
	}
	return p
}

// typeAt returns the type of a page's vector i.
func typeAt(s *shape.Shape, i int) *column.Type {
	if i == len(s.Forms) {
		return arrivalType
	}
	return s.Forms[i].Type
}

func (r *pageReader) vector(v *packed, t *column.Type) {
	rows := int(r.varint())
	v.typ, v.valid = t, r.bytes(int(r.varint()))
	switch t.Layout() {
	case column.LayoutInt, column.LayoutFloat, column.LayoutUnion:
		v.first = r.narrow(rows)
	case column.LayoutTime, column.LayoutWide:
		v.first, v.second = r.narrow(rows), r.narrow(rows)
	case column.LayoutBytes:
		r.text(v, rows)
	case column.LayoutList:
		v.first = r.narrow(rows + 1)
	}
	v.children = make([]packed, len(t.Fields))
	for i, f := range t.Fields {
		r.vector(&v.children[i], f.Type)
	}
}

func (r *pageReader) text(v *packed, rows int) {
	switch r.bytes(1)[0] {
	case plainStrings:
		v.first, v.data = r.narrow(rows+1), r.bytes(int(r.varint()))
	case digitStrings:
		v.first, v.second, v.digits = r.narrow(rows), r.narrow(rows), true
	case keptDictionary:
		v.first, v.dict, r.kept = r.narrow(rows), r.kept[0], r.kept[1:]
	case ownDictionary:
		v.first = r.narrow(rows)
		entries := int(r.varint())
		offsets := r.narrow(entries + 1)
		v.dict = &column.Strings{Offsets: appendWide[int32](nil, &offsets, 0, entries+1, 0), Data: r.bytes(int(r.varint()))}
	}
}

// weight estimates the bytes that rows from to to take once unpacked.
func (p *page) weight(from, to int) int {
	weight := p.rowWeight * (to - from)
	for _, v := range p.varying {
		weight += v.weight(from, to)
	}
	return weight
}

func (v *packed) weight(from, to int) int {
	weight := slotWeight(v.typ) * (to - from)
	switch {
	case v.dict != nil:
		// Codes become strings if they are merged with a page that has no dictionary.
		weight += len(v.dict.Data) / max(1, v.dict.Len()) * (to - from)
	case v.digits:
		weight += maxDigits * (to - from)
	case v.typ.Layout() == column.LayoutBytes:
		weight += int(v.first.at(to) - v.first.at(from))
	case v.typ.Layout() == column.LayoutList:
		from, to = int(v.first.at(from)), int(v.first.at(to))
	}
	for i := range v.children {
		weight += v.children[i].weight(from, to)
	}
	return weight
}

func slotWeight(t *column.Type) int {
	switch t.Layout() {
	case column.LayoutInt, column.LayoutFloat:
		return 8
	case column.LayoutTime, column.LayoutWide:
		return 16
	default:
		return 4
	}
}

// prefetch starts to bring rows from to to into the cache. It leaves out the
// bytes of plain strings, as finding those means waiting for their offsets.
func (v *packed) prefetch(from, to int) {
	v.first.prefetch(from, to)
	v.second.prefetch(from, to)
	if len(v.valid) > 0 {
		simd.Prefetch(v.valid[from>>3 : (to+7)>>3])
	}
}

func (v *packed) prefetchStrings(from, to int) {
	if len(v.data) > 0 {
		simd.Prefetch(v.data[v.first.at(from):v.first.at(to)])
	}
}

// unpack appends rows from to to. If v has a dictionary, dst is empty or has
// the same one; otherwise dst has none. Digits stay digits if dst is of that type.
func (v *packed) unpack(dst *column.Vector, from, to int) {
	first, last := from, to
	switch dst.Type.Layout() {
	case column.LayoutInt:
		dst.Ints = appendWide(dst.Ints, &v.first, from, to, 0)
	case column.LayoutTime:
		dst.Ints, dst.Nanos = appendWide(dst.Ints, &v.first, from, to, 0), appendWide(dst.Nanos, &v.second, from, to, 0)
	case column.LayoutFloat:
		for i := from; i < to; i++ {
			dst.Floats = append(dst.Floats, math.Float64frombits(uint64(v.first.at(i))))
		}
	case column.LayoutWide:
		for i := from; i < to; i++ {
			dst.Wide = append(dst.Wide, column.Int128{Lo: uint64(v.first.at(i)), Hi: v.second.at(i)})
		}
	case column.LayoutBytes:
		v.unpackText(dst, from, to)
	case column.LayoutList:
		first, last = int(v.first.at(from)), int(v.first.at(to))
		dst.Offsets = v.appendOffsets(dst.Offsets, from, to, dst.Children[0].Len-first)
	case column.LayoutUnion:
		dst.Tags = appendWide(dst.Tags, &v.first, from, to, 0)
	}
	for i := range v.children {
		v.children[i].unpackAny(dst.Children[i], first, last)
	}
	v.extend(dst, from, to)
}

// unpackAny is like unpack, but accepts a dst with any dictionary or none.
func (v *packed) unpackAny(dst *column.Vector, from, to int) {
	switch {
	case from == to:
	case v.dict == dst.Dict:
		v.unpack(dst, from, to)
	default:
		rows := column.NewVector(v.typ)
		v.unpack(rows, from, to)
		dst.AppendRange(rows, 0, rows.Len)
	}
}

// extend counts in dst the rows from to to, whose values have been appended.
func (v *packed) extend(dst *column.Vector, from, to int) {
	dst.Extend(to - from)
	dst.Valid = bitmap.CopyNulls(dst.Valid, dst.Len, v.valid, from, to)
}

func (v *packed) unpackText(dst *column.Vector, from, to int) {
	if v.dict != nil {
		dst.Dict, dst.Codes = v.dict, appendWide(dst.Codes, &v.first, from, to, 0)
		return
	}
	if v.digits {
		v.unpackDigits(&dst.Strings, from, to)
		return
	}
	start, end := int(v.first.at(from)), int(v.first.at(to))
	dst.Strings.Offsets = v.appendOffsets(dst.Strings.Offsets, from, to, len(dst.Strings.Data)-start)
	dst.Strings.Data = append(dst.Strings.Data, v.data[start:end]...)
}

func (v *packed) appendOffsets(dst []int32, from, to, shift int) []int32 {
	if len(dst) == 0 {
		dst = append(dst, 0)
	}
	return appendWide(dst, &v.first, from+1, to+1, int64(shift))
}
