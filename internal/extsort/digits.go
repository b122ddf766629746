package extsort

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/simd"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// Most string columns with too many values for a dictionary hold digits: SIM and phone
// numbers, and addresses. Packed at four bits a character they take half the memory,
// and move as cheaply as integers.
const (
	// firstDigit is the first of the sixteen characters that can be packed:
	// +,-./0123456789:
	firstDigit = '+'
	maxDigits  = 22
	lengthBits = 5
	// Strings shorter than this on average take less memory unpacked, and the budget
	// counts their unpacked size.
	leastMeanDigits = 8
	// digitWindow is the bytes that are read or written for each string.
	digitWindow = 24

	eachByte   = 0x0101010101010101
	lowNibbles = 0x0f * eachByte
)

// digitsType marks a vector of packed strings. It borrows the buffers of a timestamp:
// Ints has the first sixteen characters, and Nanos has the rest, shifted above the
// length.
var digitsType = &column.Type{Kind: column.Timestamp}

// digitMasks keep the bytes of a string of each length.
var digitMasks = func() (masks [maxDigits + 1][3]uint64) {
	for n := range maxDigits {
		masks[n+1] = masks[n]
		masks[n+1][n/8] |= 0xff << (n % 8 * 8)
	}
	return masks
}()

// packDigits replaces dst with the strings of src, packed. It reports whether all of
// them could be.
func packDigits(dst, src *column.Vector) bool {
	texts := src.Strings
	if src.Dict != nil {
		texts = coded.SpellOut(dst, src).Strings // their bytes outlast the reset below
	}
	reuse(dst, digitsType)
	offsets, data := texts.Offsets, texts.Data
	heads, tails := slices.Grow(dst.Ints, src.Len)[:src.Len], slices.Grow(dst.Nanos, src.Len)[:src.Len]
	var last [digitWindow]byte
	for i := range heads {
		start, length := int(offsets[i]), int(offsets[i+1]-offsets[i])
		if uint(length) > maxDigits {
			return false
		}
		text, mask := &last, &digitMasks[length]
		if start+digitWindow <= len(data) {
			text = (*[digitWindow]byte)(data[start:])
		} else {
			copy(last[:], data[start:])
		}
		// A byte below firstDigit borrows from its neighbour, but then fails the test
		// below anyway.
		a := (binary.LittleEndian.Uint64(text[:]) - firstDigit*eachByte) & mask[0]
		b := (binary.LittleEndian.Uint64(text[8:]) - firstDigit*eachByte) & mask[1]
		c := (binary.LittleEndian.Uint64(text[16:]) - firstDigit*eachByte) & mask[2]
		if (a|b|c)&^lowNibbles != 0 {
			return false
		}
		heads[i], tails[i] = int64(a|b<<4), int32((c|c>>20)&0xffffff)<<lengthBits|int32(length)
	}
	dst.Ints, dst.Nanos, dst.Len, dst.Valid = heads, tails, src.Len, append(dst.Valid, src.Valid...)
	return true
}

// appendDigits appends the strings that the two words of each row stand for.
func appendDigits(dst *column.Strings, heads []int64, tails []int32) {
	if len(dst.Offsets) == 0 {
		dst.Offsets = append(dst.Offsets, 0)
	}
	first, end := len(dst.Offsets), len(dst.Data)
	dst.Offsets = slices.Grow(dst.Offsets, len(heads))[:first+len(heads)]
	data := slices.Grow(dst.Data, len(heads)*maxDigits+digitWindow)
	data, ends, tails := data[:cap(data)], dst.Offsets[first:][:len(heads)], tails[:len(heads)]
	for i, head := range heads {
		text := (*[digitWindow]byte)(data[end:])
		binary.LittleEndian.PutUint64(text[:], uint64(head)&lowNibbles+firstDigit*eachByte)
		binary.LittleEndian.PutUint64(text[8:], uint64(head)>>4&lowNibbles+firstDigit*eachByte)
		binary.LittleEndian.PutUint64(text[16:], lastDigits(tails[i])+firstDigit*eachByte)
		end += int(tails[i] & (1<<lengthBits - 1))
		ends[i] = int32(end)
	}
	dst.Data = data[:end]
}

// spellDigits turns a vector of digits into one of strings, of type t.
func spellDigits(v *column.Vector, t *column.Type) {
	appendDigits(&v.Strings, v.Ints, v.Nanos)
	v.Type, v.Ints, v.Nanos = t, v.Ints[:0], v.Nanos[:0]
}

// rankDigits replaces dst with numbers that are in the order of v's strings. A string's
// padding counts as the least character, so the length breaks ties.
func rankDigits(dst, v *column.Vector) *column.Vector {
	reuse(dst, digitsType)
	heads, tails := slices.Grow(dst.Ints, v.Len)[:v.Len], slices.Grow(dst.Nanos, v.Len)[:v.Len]
	for i, head := range v.Ints[:v.Len] {
		heads[i] = int64((joinNibbles(uint64(head))<<32 | joinNibbles(uint64(head)>>4)) ^ 1<<63)
	}
	for i, tail := range v.Nanos[:v.Len] {
		if tails[i] = tail; tail >= 1<<lengthBits {
			tails[i] = int32(joinNibbles(lastDigits(tail))>>8)<<lengthBits | tail&(1<<lengthBits-1)
		}
	}
	dst.Ints, dst.Nanos, dst.Len, dst.Valid = heads, tails, v.Len, append(dst.Valid, v.Valid...)
	return dst
}

// joinNibbles returns the low halves of a word's bytes, with the first as the highest.
func joinNibbles(word uint64) uint64 { return sortkey.JoinNibbles(bits.ReverseBytes64(word)) }

// lastDigits returns the characters after the sixteenth, one in each byte.
func lastDigits(tail int32) uint64 {
	rest := uint64(tail) >> lengthBits
	return rest&0x0f0f0f | (rest&0xf0f0f0)<<20
}

// unpackDigits appends rows from to to as strings.
func (v *packed) unpackDigits(dst *column.Strings, from, to int) {
	const step = 64
	var heads [step + simd.Slack]int64
	var tails [step + simd.Slack]int32
	for ; from < to; from += step {
		end := min(from+step, to)
		appendDigits(dst, appendWide(heads[:0], &v.first, from, end, 0), appendWide(tails[:0], &v.second, from, end, 0))
	}
}
