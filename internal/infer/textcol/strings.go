package textcol

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/value/intern"
)

// A dictionary is given up past these sizes, where it no longer stays in the CPU's cache.
const (
	maxDictionaryEntries = 32 << 10
	maxDictionaryBytes   = 512 << 10
)

// dictionary adds text to vectors as codes, for as long as values are few.
type dictionary struct {
	table *intern.Table
	full  bool
	// recent remembers the codes of short values, by hash.
	recent []recentValue
}

// attach makes an empty vector use the dictionary, unless that is full.
func (d *dictionary) attach(v *column.Vector) {
	if v.Len > 0 || d.full {
		return
	}
	if d.table == nil {
		d.table = intern.New()
	}
	v.Dict = d.table.Dict()
}

func (d *dictionary) add(v *column.Vector, values Values) {
	if d.attach(v); v.Dict == nil {
		addPlain(&v.Strings, values)
		extend(v, values.Spans, values.HasNulls)
		return
	}
	v.Codes = slices.Grow(v.Codes, len(values.Spans))[:v.Len+len(values.Spans)]
	d.encode(v.Codes[v.Len:], values)
	extend(v, values.Spans, values.HasNulls)
	if v.Dict.Len() > maxDictionaryEntries || len(v.Dict.Data) > maxDictionaryBytes {
		*d = dictionary{full: true}
		expand(v)
	}
}

// recentBytes is the longest value that a recentValue holds.
const recentBytes = 24

type recentValue struct {
	a, b, c uint64
	// length is two more than the span's, so that no value matches an unused entry.
	length, code int32
}

// wordMasks, indexed by a span's length plus one, clear the bytes after the value.
var wordMasks = func() (masks [32][3]uint64) {
	for n := range recentBytes {
		masks[n+2] = masks[n+1]
		masks[n+2][n/8] |= 0xff << (n % 8 * 8)
	}
	return masks
}()

// encode finds the values' codes. Most are in recent, where looking takes no
// branch on a value's length, which would be mispredicted.
func (d *dictionary) encode(codes []int32, values Values) {
	// A table with thousands of columns has few rows to a block, and gets small caches.
	if size := max(1, min(16*d.table.Len(), 8*len(codes), 1024)); size >= len(d.recent) {
		d.recent = make([]recentValue, 1<<bits.Len(uint(size)))
	}
	spans, shift := values.Spans, uint(bits.LeadingZeros64(uint64(len(d.recent)-1)))
	for at := 0; at < len(spans); at++ {
		n, entry := takeRecent(codes[at:], spans[at:], values.Data, &d.recent[0], shift)
		if at += n; at == len(spans) {
			return
		}
		if codes[at] = 0; spans[at].Len != spelling.Null {
			codes[at] = d.table.Code(spans[at].Of(values.Data))
		}
		if entry != nil {
			entry.code = codes[at]
		}
	}
}

// takeRecent gives their codes to the leading spans that are in recent, a table of
// 1<<(64-shift) entries. If it stops at a short value, it returns that value's new
// entry, which lacks its code. It calls nothing, so that its loop stays in registers.
func takeRecent(codes []int32, spans []spelling.Span, data []byte, recent *recentValue, shift uint) (int, *recentValue) {
	codes = codes[:len(spans)]
	base, last := unsafe.Pointer(unsafe.SliceData(data)), len(data)-recentBytes
	for i, s := range spans {
		if s.Len > recentBytes || int(uint32(s.Start)) > last {
			return i, nil
		}
		text, mask := (*[recentBytes]byte)(unsafe.Add(base, uint32(s.Start))), &wordMasks[(s.Len+1)&31]
		a, b, c := binary.LittleEndian.Uint64(text[:])&mask[0], binary.LittleEndian.Uint64(text[8:])&mask[1], binary.LittleEndian.Uint64(text[16:])&mask[2]
		hash := (a + bits.RotateLeft64(b, 21) + bits.RotateLeft64(c, 43) + uint64(uint32(s.Len))) * 0x9e3779b97f4a7c15
		entry := (*recentValue)(unsafe.Add(unsafe.Pointer(recent), uintptr(hash>>(shift&63))*unsafe.Sizeof(*recent)))
		if entry.a != a || entry.b != b || entry.c != c || entry.length != s.Len+2 {
			entry.a, entry.b, entry.c, entry.length = a, b, c, s.Len+2
			return i, entry
		}
		codes[i] = entry.code
	}
	return len(spans), nil
}

// expand replaces a vector's codes with its strings.
func expand(v *column.Vector) {
	for i := range v.Len {
		if v.IsNull(i) {
			v.Strings.Append(nil)
		} else {
			v.Strings.Append(v.Bytes(i))
		}
	}
	v.Dict, v.Codes = nil, nil
}

func addPlain(dst *column.Strings, values Values) {
	// A short value is copied with what follows it, in fixed moves.
	const move = 32
	total := move
	for _, s := range values.Spans {
		total += int(max(s.Len, 0))
	}
	if len(dst.Offsets) == 0 {
		dst.Offsets = append(dst.Offsets, 0)
	}
	first, end := len(dst.Offsets), int32(len(dst.Data))
	dst.Offsets = slices.Grow(dst.Offsets, len(values.Spans))[:first+len(values.Spans)]
	offsets, data := dst.Offsets[first:], slices.Grow(dst.Data, total)[:len(dst.Data)+total]
	for i, s := range values.Spans {
		if s.Len <= move {
			to, from := (*[move]byte)(data[end:]), (*[move]byte)(values.Data[s.Start:])
			*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]) = *(*[16]byte)(from[:]), *(*[16]byte)(from[16:])
		} else {
			copy(data[end:], s.Of(values.Data))
		}
		end += max(s.Len, 0)
		offsets[i] = end
	}
	dst.Data = data[:end]
}
