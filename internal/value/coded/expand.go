package coded

import (
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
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
	size := textBytes([]*column.Vector{v}, 0, v.Len)
	if size > math.MaxInt32 {
		return false
	}
	dst.Data = slices.Grow(dst.Data[:0], int(size))
	for i := range v.Len {
		if !v.IsNull(i) {
			dst.Data = append(dst.Data, v.Bytes(i)...)
		}
		dst.Offsets[i+1] = int32(len(dst.Data))
	}
	return true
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
