package column

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/bitmap"
)

// AppendRows adds copies of the listed rows of src, which has an equal type.
// Codes stay codes for as long as all rows come from one dictionary.
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	if len(rows) == 0 {
		return
	}
	switch layout := v.Type.Layout(); layout {
	case LayoutInt:
		v.Ints = gather(v.Ints, src.Ints, rows)
	case LayoutFloat:
		v.Floats = gather(v.Floats, src.Floats, rows)
	case LayoutWide:
		v.Wide = gather(v.Wide, src.Wide, rows)
	case LayoutTime:
		v.Ints, v.Nanos = gather(v.Ints, src.Ints, rows), gather(v.Nanos, src.Nanos, rows)
	case LayoutBytes:
		v.gatherStrings(src, rows)
	case LayoutList:
		for _, row := range rows {
			for c, child := range v.Children {
				child.AppendRange(src.Children[c], int(src.Offsets[row]), int(src.Offsets[row+1]))
			}
			v.endList()
		}
	case LayoutStruct, LayoutUnion:
		if layout == LayoutUnion {
			v.Tags = gather(v.Tags, src.Tags, rows)
		}
		for c, child := range v.Children {
			child.AppendRows(src.Children[c], rows)
		}
	}
	v.Extend(len(rows))
	if len(src.Valid) > 0 {
		v.gatherNulls(src.Valid, rows)
	}
}

// gatherNulls sets the validity of the last len(rows) rows, without branching on it.
func (v *Vector) gatherNulls(valid []byte, rows []int32) {
	if len(v.Valid) == 0 {
		v.Valid = bitmap.Fill(v.Valid, 0, v.Len)
	}
	at := v.Len - len(rows)
	for len(rows) > 0 {
		shift := at & 7
		n := min(len(rows), 8-shift)
		var nulls byte
		for i, row := range rows[:n] {
			nulls |= (^valid[row>>3] >> (row & 7) & 1) << (i & 7)
		}
		v.Valid[at>>3] &^= nulls << shift
		at, rows = at+n, rows[n:]
	}
}

func (v *Vector) gatherStrings(src *Vector, rows []int32) {
	switch {
	case v.shareDictionary(src):
		v.Codes = gather(v.Codes, src.Codes, rows)
	case src.Dict == nil:
		v.Strings.gather(&src.Strings, rows)
	case len(src.Valid) == 0:
		var codes [256]int32
		for some := range slices.Chunk(rows, len(codes)) {
			v.Strings.gather(src.Dict, gather(codes[:0], src.Codes, some))
		}
	default:
		for _, row := range rows {
			v.Strings.Append(src.bytesOrEmpty(int(row)))
		}
	}
}

// shortString is the size of the fixed move that copies a short string: it
// costs far less than a call to copy.
const shortString = 32

// gather finds all places first, so that no copy waits for the one before it.
func (s *Strings) gather(src *Strings, rows []int32) {
	if len(s.Offsets) == 0 {
		s.Offsets = append(s.Offsets, 0)
	}
	var ends []int32
	s.Offsets, ends = grow(s.Offsets, len(rows))
	offsets, from, size := src.Offsets, src.Data, len(s.Data)
	ends = ends[:len(rows)]
	for i, row := range rows {
		size += int(offsets[row+1] - offsets[row])
		ends[i] = int32(size)
	}
	at := len(s.Data)
	data, _ := grow(s.Data, size-at+shortString)
	for i, row := range rows {
		start, end := int(offsets[row]), int(ends[i])
		if end-at <= shortString && start+shortString <= len(from) {
			to, short := (*[shortString]byte)(data[at:]), (*[shortString]byte)(from[start:])
			*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = *(*[16]byte)(short[:]), *(*[16]byte)(short[16:])
		} else {
			copy(data[at:end], from[start:])
		}
		at = end
	}
	s.Data = data[:size]
}

func gather[T any](dst, src []T, rows []int32) []T {
	dst, added := grow(dst, len(rows))
	added = added[:len(rows)]
	for i, row := range rows {
		added[i] = src[row]
	}
	return dst
}

// grow lengthens s by n elements of unknown value, and returns them too.
func grow[T any](s []T, n int) (all, added []T) {
	all = slices.Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}
