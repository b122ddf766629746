package column

import "github.com/orcsmith/orcsmith/internal/base/bitmap"

// Vector holds one column's values for consecutive rows. The type's [Layout]
// says which buffers are in use. Each has a slot for every row, and a null
// row's slot is zero or empty. A vector is not safe for concurrent change.
type Vector struct {
	Type *Type
	Len  int
	// Valid has bit i%8 of byte i/8 set if row i is not null. It is empty only
	// if no row is null. Bits past Len mean nothing.
	Valid []byte

	Ints   []int64
	Nanos  []int32 // from 0 to 999,999,999
	Floats []float64
	Wide   []Int128

	Strings Strings
	// Dict, if set, replaces Strings: row i is Dict.At(Codes[i]). A null row's
	// code is 0 and must not be looked up. Entries may repeat or go unused.
	// Between batches a producer may add entries, but it never changes one, so a
	// consumer may cache what it learns about them under this pointer.
	Dict  *Strings
	Codes []int32

	// Offsets is empty when Len is 0, and otherwise has Len+1 entries: row i is
	// rows Offsets[i] to Offsets[i+1] of the children.
	Offsets  []int32
	Tags     []uint8
	Children []*Vector
}

// NewVector returns an empty vector.
func NewVector(t *Type) *Vector {
	v := &Vector{Type: t}
	for _, f := range t.Fields {
		v.Children = append(v.Children, NewVector(f.Type))
	}
	return v
}

// Reset empties the vector and keeps its buffers.
func (v *Vector) Reset() {
	v.Len, v.Dict = 0, nil
	v.Valid, v.Ints, v.Nanos, v.Floats, v.Wide = v.Valid[:0], v.Ints[:0], v.Nanos[:0], v.Floats[:0], v.Wide[:0]
	v.Codes, v.Offsets, v.Tags = v.Codes[:0], v.Offsets[:0], v.Tags[:0]
	v.Strings.Reset()
	for _, child := range v.Children {
		child.Reset()
	}
}

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return len(v.Valid) > 0 && v.Valid[i>>3]&(1<<(i&7)) == 0 }

// Bytes returns row i of a string or binary vector, without a copy. The row
// must not be null.
func (v *Vector) Bytes(i int) []byte {
	if v.Dict != nil {
		return v.Dict.At(int(v.Codes[i]))
	}
	return v.Strings.At(i)
}

// Unscaled returns row i of a decimal vector, whatever its precision.
func (v *Vector) Unscaled(i int) Int128 {
	if v.Type.Precision > maxInt64Precision {
		return v.Wide[i]
	}
	return Int128Of(v.Ints[i])
}

// Extend adds n rows that are not null, whose values the caller has appended
// to the buffers.
func (v *Vector) Extend(n int) {
	if len(v.Valid) > 0 {
		v.Valid = bitmap.Fill(v.Valid, v.Len, v.Len+n)
	}
	v.Len += n
}

// SetNull marks row i as null. The caller leaves its slot zero or empty.
func (v *Vector) SetNull(i int) {
	if len(v.Valid) == 0 {
		v.Valid = bitmap.Fill(v.Valid, 0, v.Len)
	}
	v.Valid[i>>3] &^= 1 << (i & 7)
}

// Slice returns a read-only view of rows from to to, which shares v's values.
func (v *Vector) Slice(from, to int) *Vector {
	s := &Vector{Type: v.Type, Len: to - from, Children: v.Children}
	s.Valid = bitmap.CopyNulls(nil, s.Len, v.Valid, from, to)
	switch layout := v.Type.Layout(); layout {
	case LayoutInt:
		s.Ints = v.Ints[from:to]
	case LayoutFloat:
		s.Floats = v.Floats[from:to]
	case LayoutWide:
		s.Wide = v.Wide[from:to]
	case LayoutTime:
		s.Ints, s.Nanos = v.Ints[from:to], v.Nanos[from:to]
	case LayoutBytes:
		if v.Dict != nil {
			s.Dict, s.Codes = v.Dict, v.Codes[from:to]
		} else if to > from {
			s.Strings = Strings{Offsets: v.Strings.Offsets[from : to+1], Data: v.Strings.Data}
		}
	case LayoutList:
		if to > from {
			s.Offsets = v.Offsets[from : to+1]
		}
	case LayoutStruct, LayoutUnion:
		if layout == LayoutUnion {
			s.Tags = v.Tags[from:to]
		}
		s.Children = sliceAll(v.Children, from, to)
	}
	return s
}

func sliceAll(vectors []*Vector, from, to int) []*Vector {
	views := make([]*Vector, len(vectors))
	for i, v := range vectors {
		views[i] = v.Slice(from, to)
	}
	return views
}
