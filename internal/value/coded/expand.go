package coded

import (
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
)

// stride is how many bytes are copied for any shorter string. A copy of a fixed size needs no call and no branch.
const stride = 32

// Expand replaces dst with the strings that v's codes stand for, and nulls with empty ones.
// It reports whether they fit in 2 GiB.
func Expand(dst *column.Strings, v *column.Vector) bool {
	dst.Offsets = slices.Grow(dst.Offsets[:0], v.Len+1)[:v.Len+1]
	dst.Offsets[0] = 0
	if longest := longestEntry(v); longest <= stride && v.Len < math.MaxInt32/stride {
		expandShort(dst, v, longest)
		return true
	}
	if textBytes([]*column.Vector{v}, 0, v.Len) > math.MaxInt32 {
		return false
	}
	plain := column.Vector{Strings: *dst}
	*dst = SpellOut(&plain, v).Strings
	return true
}

// SpellOut replaces the rows of dst with the strings that v has as codes, and returns it. They must fit in 2 GiB.
func SpellOut(dst, v *column.Vector) *column.Vector {
	dst.Reset()
	dst.Type, dst.Strings.Offsets = v.Type, append(dst.Strings.Offsets, 0)
	entries := column.Vector{Type: v.Type, Len: v.Dict.Len(), Strings: *v.Dict}
	if len(v.Valid) == 0 {
		dst.AppendRows(&entries, v.Codes[:v.Len])
		return dst
	}
	var codes [512]int32
	for row := 0; row < v.Len; {
		n := 0
		for end := min(row+len(codes), v.Len); row < end; row++ {
			codes[n] = v.Codes[row]
			n += int(v.Valid[row>>3] >> (row & 7) & 1)
		}
		dst.AppendRows(&entries, codes[:n])
	}
	dst.Strings.Offsets = slices.Grow(dst.Strings.Offsets, v.Len-dst.Len)[:v.Len+1]
	bitmap.SpreadEnds(dst.Strings.Offsets, v.Valid, dst.Len)
	dst.Len, dst.Valid = v.Len, append(dst.Valid, v.Valid...)
	return dst
}

// DropDictionary replaces v's codes, if it has any, with their strings. They must fit in 2 GiB.
func DropDictionary(v *column.Vector) {
	if v.Dict != nil {
		*v = *SpellOut(&column.Vector{Type: v.Type, Strings: v.Strings}, v)
	}
}

// longestEntry returns the length of the longest string in v's dictionary. If it is quicker to look at
// each row instead, it returns the most that a string can have.
func longestEntry(v *column.Vector) int {
	if v.Dict.Len() == 0 || v.Dict.Len() > v.Len {
		return math.MaxInt32
	}
	var longest int32
	for i, end := range v.Dict.Offsets[1:] {
		longest = max(longest, end-v.Dict.Offsets[i])
	}
	return int(longest)
}

// entry is a short string of a dictionary.
type entry struct {
	text [stride]byte
	size int
}

func expandShort(dst *column.Strings, v *column.Vector, longest int) {
	entries := make([]entry, v.Dict.Len())
	for i := range entries {
		entries[i].size = copy(entries[i].text[:], v.Dict.At(i))
	}
	room := v.Len*longest + stride
	data, ends := slices.Grow(dst.Data[:0], room)[:room], dst.Offsets[1:]
	if len(v.Valid) == 0 {
		dst.Data = data[:copyEntries(data, ends, v.Codes, entries)]
		return
	}
	end := 0
	for i, code := range v.Codes[:len(ends)] {
		e := &entries[code]
		*(*[stride]byte)(data[end:]) = e.text
		end += e.size * int(v.Valid[i>>3]>>(i&7)&1)
		ends[i] = int32(end)
	}
	dst.Data = data[:end]
}

// copyEntries is the loop for a column without nulls. Most entries need only half a stride.
func copyEntries(data []byte, ends, codes []int32, entries []entry) (end int) {
	codes = codes[:len(ends)]
	for i, code := range codes {
		e := &entries[code]
		to := data[end : end+stride : end+stride]
		*(*[stride / 2]byte)(to) = [stride / 2]byte(e.text[:])
		if e.size > stride/2 {
			*(*[stride / 2]byte)(to[stride/2:]) = [stride / 2]byte(e.text[stride/2:])
		}
		end += e.size
		ends[i] = int32(end)
	}
	return end
}

// DropDictionaries is [DropDictionary] for some vectors, at any depth.
func DropDictionaries(vectors []*column.Vector) {
	for _, v := range vectors {
		DropDictionary(v)
		DropDictionaries(v.Children)
	}
}
