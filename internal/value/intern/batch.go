package intern

import (
	"encoding/binary"
	"unsafe"
)

// span locates a string in a buffer. A length of -1 stands for null.
type span = struct{ Start, Len int32 }

// batchRows is how many strings are looked for at once.
const batchRows = 256

// Codes sets the code of each of the strings in data, and 0 for a null. It is several
// times as fast as [Table.Code] if some spare bytes follow the last string.
func Codes[S ~span](t *Table, codes []int32, data []byte, spans []S) {
	t.codes(codes, data, unsafe.Slice((*span)(unsafe.Pointer(unsafe.SliceData(spans))), len(spans)))
}

func (t *Table) codes(codes []int32, data []byte, spans []span) {
	var missed [batchRows]uint8
	for n := 0; len(spans) > 0; codes, spans = codes[n:], spans[n:] {
		if n = min(len(spans), batchRows); firstLook(codes[:n], t.slots, data, spans[:n]) >= 0 {
			continue
		}
		misses := 0
		for i, code := range codes[:n] {
			missed[uint8(misses)] = uint8(i)
			misses += int(uint32(code) >> 31)
		}
		for _, i := range missed[:misses] {
			if s := spans[i]; s.Len >= 0 {
				codes[i] = t.Code(data[s.Start : s.Start+s.Len])
			} else {
				codes[i] = 0
			}
		}
	}
}

// stencil turns the bytes at the start of a string of one length into its slot.
type stencil struct {
	// keep clears the bytes after the string.
	keep slot
	// set has the size. Its code is all ones, except for a null.
	set slot
}

// stencils are indexed by a string's length plus one.
var stencils = func() (all [inlineBytes + 2]stencil) {
	var ones [inlineBytes]byte
	for n := range inlineBytes + 1 {
		s := &all[n+1]
		s.keep.a, s.keep.b, s.keep.c = words(ones[:])
		s.set.size, s.set.code = int32(n+1), -1
		if n < inlineBytes {
			ones[n] = 0xff
		}
	}
	return all
}()

func words(text []byte) (a, b, c uint64) {
	return binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:]), binary.LittleEndian.Uint64(text[16:])
}

// firstLookPortable gives their codes to the short strings that are in their first slot,
// and -1 to the others. It returns all codes ORed. It does not branch on what it finds,
// so the processor waits for many slots at once.
func firstLookPortable(codes []int32, slots []slot, data []byte, spans []span) (all int32) {
	codes = codes[:len(spans)]
	for i, s := range spans {
		if s.Len > inlineBytes || int64(uint32(s.Start)) > int64(len(data)-slotBytes) {
			codes[i], all = -1, -1
			continue
		}
		stencil := &stencils[s.Len+1]
		a, b, c := words(data[s.Start:][:inlineBytes])
		a, b, c = a&stencil.keep.a, b&stencil.keep.b, c&stencil.keep.c
		found := &slots[mix(a, b, c)&uint64(len(slots)-1)]
		differs := (found.a ^ a) | (found.b ^ b) | (found.c ^ c) | uint64(found.size^stencil.set.size)
		code := (found.code | int32(int64(differs|-differs)>>63)) & stencil.set.code
		codes[i], all = code, all|code
	}
	return all
}
