// Package intern gives byte strings dense codes, in order of first appearance.
package intern

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
)

const (
	// inlineBytes is the longest string that a slot holds whole, so that finding
	// it touches one cache line.
	inlineBytes  = 24
	initialSlots = 16
	sparseSlots  = 4096
	slotBytes    = int(unsafe.Sizeof(slot{}))
)

// slot holds a short string, padded with zeros, or a long one's hash.
type slot struct {
	a, b, c uint64
	// size is the string's length plus one; 0 marks an empty slot.
	size, code int32
}

// Table is a hash table of strings. It is not safe for concurrent use.
type Table struct {
	dict  *column.Strings
	slots []slot
	// sparseBelow is the number of slots below which the table stays nearly empty.
	sparseBelow int
	// unordered says that [Table.CodeAscending] has had to fill the slots.
	unordered bool
}

// New returns an empty table.
func New() *Table {
	t := NewDense()
	t.sparseBelow = sparseSlots
	return t
}

// NewDense returns a table that is slower and smaller while it has few strings, for
// those who keep thousands of tables.
func NewDense() *Table { return &Table{dict: &column.Strings{}, slots: make([]slot, initialSlots)} }

// Dict returns the strings by code. The pointer stays the same until Reset.
func (t *Table) Dict() *column.Strings { return t.dict }

// Len returns the number of strings.
func (t *Table) Len() int { return t.dict.Len() }

// Memory returns the bytes that the table holds.
func (t *Table) Memory() int {
	return len(t.slots)*slotBytes + cap(t.dict.Data) + 4*cap(t.dict.Offsets)
}

// Reset empties the table. The old dictionary stays valid for whoever holds it.
func (t *Table) Reset() {
	t.dict, t.unordered = &column.Strings{}, false
	clear(t.slots)
}

// Code returns the code of text, adding a copy of it if it is new.
func (t *Table) Code(text []byte) int32 { return t.lookUp(text, true) }

// Find returns the code of text, if the table has it.
func (t *Table) Find(text []byte) (code int32, ok bool) {
	code = t.lookUp(text, false)
	return code, code >= 0
}

func (t *Table) lookUp(text []byte, add bool) int32 {
	var a, b, c uint64
	switch n := len(text); {
	case n > inlineBytes:
		a = xxh3.Hash(text)
	case n > 16:
		a, b, c = binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:]), lastWord(text)
	case n > 8:
		a, b = binary.LittleEndian.Uint64(text), lastWord(text)
	case n >= 4:
		a = uint64(binary.LittleEndian.Uint32(text)) | uint64(binary.LittleEndian.Uint32(text[n-4:]))<<(8*(n-4)&63)
	case n > 0:
		a = uint64(text[0]) | uint64(text[n>>1])<<(8*(n>>1)&63) | uint64(text[n-1])<<(8*(n-1)&63)
	}
	size, mask := int32(len(text))+1, uint64(len(t.slots)-1)
	for i := mix(a, b, c) & mask; ; i = (i + 1) & mask {
		s := &t.slots[i]
		if s.a == a && s.b == b && s.c == c && s.size == size &&
			(len(text) <= inlineBytes || bytes.Equal(t.dict.At(int(s.code)), text)) {
			return s.code
		}
		if s.size == 0 && add {
			return t.add(s, slot{a: a, b: b, c: c, size: size}, text)
		} else if s.size == 0 {
			return -1
		}
	}
}

// lastWord returns the one to eight bytes that follow the text's last multiple of eight.
func lastWord(text []byte) uint64 {
	return binary.LittleEndian.Uint64(text[len(text)-8:]) >> (-8 * len(text) & 63)
}

func mix(a, b, c uint64) uint64 {
	hi, lo := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xc2b2ae3d27d4eb4f)
	hi, lo = bits.Mul64(hi^lo^c, 0xff51afd7ed558ccd)
	return hi ^ lo
}

func (t *Table) add(at *slot, s slot, text []byte) int32 {
	s.code = int32(t.dict.Len())
	t.dict.Append(text)
	*at = s
	// A small table stays nearly empty: a collision there is a second look
	// for many rows, and the memory is nothing.
	if n := t.dict.Len(); 2*n > len(t.slots) || len(t.slots) < t.sparseBelow && 16*n > len(t.slots) {
		t.grow()
	}
	return s.code
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	// Fresh memory that is read before it is written takes two page faults, and the
	// second interrupts every other core.
	clear(t.slots)
	mask := uint64(len(t.slots) - 1)
	for _, s := range old {
		if s.size == 0 {
			continue
		}
		i := mix(s.a, s.b, s.c) & mask
		for t.slots[i].size != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = s
	}
}
