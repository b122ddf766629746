package column

import "github.com/orcsmith/orcsmith/internal/base/bitmap"

// AppendInt adds a row to a vector of [LayoutInt].
func (v *Vector) AppendInt(n int64) {
	v.Ints = append(v.Ints, n)
	v.Extend(1)
}

// AppendFloat adds a row to a float or double vector.
func (v *Vector) AppendFloat(f float64) {
	v.Floats = append(v.Floats, f)
	v.Extend(1)
}

// AppendUnscaled adds a row to a decimal vector. The value must fit its precision.
func (v *Vector) AppendUnscaled(n Int128) {
	if v.Type.Layout() == LayoutInt {
		v.AppendInt(int64(n.Lo))
		return
	}
	v.Wide = append(v.Wide, n)
	v.Extend(1)
}

// AppendTime adds a row to a vector of [LayoutTime].
func (v *Vector) AppendTime(seconds int64, nanos int32) {
	v.Ints, v.Nanos = append(v.Ints, seconds), append(v.Nanos, nanos)
	v.Extend(1)
}

// AppendBytes adds a copy of b to a string or binary vector.
func (v *Vector) AppendBytes(b []byte) {
	v.dropDictionary()
	v.Strings.Append(b)
	v.Extend(1)
}

// AppendNulls adds n null rows.
func (v *Vector) AppendNulls(n int) {
	switch layout := v.Type.Layout(); layout {
	case LayoutInt:
		v.Ints = appendZeros(v.Ints, n)
	case LayoutFloat:
		v.Floats = appendZeros(v.Floats, n)
	case LayoutWide:
		v.Wide = appendZeros(v.Wide, n)
	case LayoutTime:
		v.Ints, v.Nanos = appendZeros(v.Ints, n), appendZeros(v.Nanos, n)
	case LayoutBytes:
		if v.Dict != nil {
			v.Codes = appendZeros(v.Codes, n)
			break
		}
		for range n {
			v.Strings.Append(nil)
		}
	case LayoutList:
		for range n {
			v.endList()
		}
	case LayoutStruct, LayoutUnion:
		if layout == LayoutUnion {
			v.Tags = appendZeros(v.Tags, n)
		}
		for _, child := range v.Children {
			child.AppendNulls(n)
		}
	}
	v.Extend(n)
	for i := v.Len - n; i < v.Len; i++ {
		v.SetNull(i)
	}
}

// AppendRange adds copies of rows from to to of src, which has an equal type.
// Codes stay codes for as long as all rows come from one dictionary.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	if from == to {
		return
	}
	switch layout := v.Type.Layout(); layout {
	case LayoutInt:
		v.Ints = append(v.Ints, src.Ints[from:to]...)
	case LayoutFloat:
		v.Floats = append(v.Floats, src.Floats[from:to]...)
	case LayoutWide:
		v.Wide = append(v.Wide, src.Wide[from:to]...)
	case LayoutTime:
		v.Ints, v.Nanos = append(v.Ints, src.Ints[from:to]...), append(v.Nanos, src.Nanos[from:to]...)
	case LayoutBytes:
		v.appendStringRange(src, from, to)
	case LayoutList:
		v.Offsets = appendOffsets(v.Offsets, src.Offsets[from:to+1])
		for c, child := range v.Children {
			child.AppendRange(src.Children[c], int(src.Offsets[from]), int(src.Offsets[to]))
		}
	case LayoutStruct, LayoutUnion:
		if layout == LayoutUnion {
			v.Tags = append(v.Tags, src.Tags[from:to]...)
		}
		for c, child := range v.Children {
			child.AppendRange(src.Children[c], from, to)
		}
	}
	v.Extend(to - from)
	v.Valid = bitmap.CopyNulls(v.Valid, v.Len, src.Valid, from, to)
}

func (v *Vector) appendStringRange(src *Vector, from, to int) {
	switch {
	case v.shareDictionary(src):
		v.Codes = append(v.Codes, src.Codes[from:to]...)
	case src.Dict == nil:
		offsets := src.Strings.Offsets[from : to+1]
		v.Strings.Offsets = appendOffsets(v.Strings.Offsets, offsets)
		v.Strings.Data = append(v.Strings.Data, src.Strings.Data[offsets[0]:offsets[to-from]]...)
	default:
		for i := from; i < to; i++ {
			v.Strings.Append(src.bytesOrEmpty(i))
		}
	}
}

// shareDictionary reports whether v can take src's codes as they are. If not,
// it leaves v holding plain strings.
func (v *Vector) shareDictionary(src *Vector) bool {
	if v.Len == 0 {
		v.Dict = src.Dict
	}
	if v.Dict != src.Dict {
		v.dropDictionary()
	}
	return v.Dict != nil
}

func (v *Vector) dropDictionary() {
	if v.Dict == nil {
		return
	}
	v.Strings.Reset()
	for i := range v.Len {
		v.Strings.Append(v.bytesOrEmpty(i))
	}
	v.Dict, v.Codes = nil, v.Codes[:0]
}

func (v *Vector) bytesOrEmpty(i int) []byte {
	if v.IsNull(i) {
		return nil
	}
	return v.Bytes(i)
}

// endList closes a list row at the children's current length.
func (v *Vector) endList() {
	if len(v.Offsets) == 0 {
		v.Offsets = append(v.Offsets, 0)
	}
	v.Offsets = append(v.Offsets, int32(v.Children[0].Len))
}

func appendZeros[T any](s []T, n int) []T { return append(s, make([]T, n)...) }

// appendOffsets continues dst with the lengths that src describes.
func appendOffsets(dst, src []int32) []int32 {
	if len(dst) == 0 {
		dst = append(dst, 0)
	}
	shift := dst[len(dst)-1] - src[0]
	dst, added := grow(dst, len(src)-1)
	for i, offset := range src[1:] {
		added[i] = offset + shift
	}
	return dst
}
