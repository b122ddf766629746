package zstdframe

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// The fields of a sequence, in the order of their tables in a block.
const (
	literalsField = iota
	offsetField
	matchField
)

var maxTableLogs = [3]int{9, 8, 9}

// sequence is some literals and then a match. Each field is a code, and extra
// bits that say which of the code's values is meant.
type sequence struct {
	extra     uint64
	extraBits uint8
	codes     [3]uint8
}

// recentOffsets are the last three offsets, newest first. They have short codes.
type recentOffsets [3]uint32

var initialOffsets = recentOffsets{1, 4, 8}

// use returns the number that stands for an offset, and makes it the newest. Which of the
// cases holds is a matter of chance, so they are written to need no branches.
func (r *recentOffsets) use(offset uint32, literals int) uint32 {
	var shift uint32
	if literals == 0 {
		shift = 1 // the newest would have continued the last match, so it has no code
	}
	newest, middle, oldest := r[0], r[1], r[2]
	value, second, third := offset+3, newest, middle
	if offset == oldest {
		value = 3 - shift
	}
	if offset == middle {
		value, third = 2-shift, oldest
	}
	if (offset^newest)|shift == 0 {
		value, second, third = 1, middle, oldest
	}
	r[0], r[1], r[2] = offset, second, third
	return value
}

// lengthCode is the code of a length, and the number of its extra bits.
type lengthCode struct{ code, extraBits uint8 }

// The codes of short lengths. Each longer one is a power of two.
var (
	literalCodes = lengthCodes(16, 1, 1, 1, 1, 2, 2, 3, 3, 4)
	matchCodes   = lengthCodes(32, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5)
)

func lengthCodes(exact int, extraBits ...uint8) (codes []lengthCode) {
	for code, n := range append(make([]uint8, exact), extraBits...) {
		for range 1 << n {
			codes = append(codes, lengthCode{uint8(code), n})
		}
	}
	return codes
}

// These are added to the logarithm of a long length, to give its code.
const longLiterals, longMatch = 19, 36

func codeOf(length int, short []lengthCode, firstLong uint8) lengthCode {
	if length < len(short) {
		return short[length]
	}
	n := uint8(bits.Len(uint(length)) - 1)
	return lengthCode{firstLong + n, n}
}

func (e *Encoder) addSequence(literals, match, offset int) {
	match -= minMatch
	l, m := codeOf(literals, literalCodes, longLiterals), codeOf(match, matchCodes, longMatch)
	value := e.recent.use(uint32(offset), literals)
	o := uint8(bits.Len32(value) - 1)
	extra := lowBits(uint64(value), o)<<(m.extraBits&63) | lowBits(uint64(match), m.extraBits)
	// A sequence that is built first and then copied is read back before its bytes are stored, which stalls.
	e.sequences = append(e.sequences, sequence{})
	s := &e.sequences[len(e.sequences)-1]
	s.extra, s.extraBits = extra<<(l.extraBits&63)|lowBits(uint64(literals), l.extraBits), l.extraBits+m.extraBits+o
	s.codes[literalsField], s.codes[offsetField], s.codes[matchField] = l.code, o, m.code
}

func lowBits(v uint64, n uint8) uint64 { return v & (1<<(n&63) - 1) }

// appendSequences appends a block's sequences section.
func (e *Encoder) appendSequences(dst []byte) []byte {
	const maxShortCount, maxMediumCount = 1<<7 - 1, 0x7f00 - 1
	switch n := len(e.sequences); {
	case n == 0:
		return append(dst, 0)
	case n <= maxShortCount:
		dst = append(dst, byte(n))
	case n <= maxMediumCount:
		dst = append(dst, byte(n>>8)|0x80, byte(n))
	default:
		n -= maxMediumCount + 1
		dst = append(dst, 0xff, byte(n), byte(n>>8))
	}

	// Some decoders want four bytes from the start of a table to the end of the
	// block. A table of 2^8 states takes two, and its first state two more.
	const usualLog, safeLog, minTail = 6, 8, 4 // 2^6 states give every code one
	out, tail := e.appendCoded(dst, usualLog)
	if tail < minTail {
		out, _ = e.appendCoded(dst, safeLog)
	}
	return out
}

func countCodes(sequences []sequence) (counts [3]histogram) {
	for i := range sequences {
		codes := &sequences[i].codes
		counts[0][codes[0]%maxCodes]++
		counts[1][codes[1]%maxCodes]++
		counts[2][codes[2]%maxCodes]++
	}
	return counts
}

// appendCoded appends the tables and the sequences. It also returns how many
// bytes it wrote from the last table of shares on, or in all if there is none.
func (e *Encoder) appendCoded(dst []byte, minLog int) (_ []byte, tail int) {
	counts := countCodes(e.sequences)
	modes, lastTable := len(dst), len(dst)
	dst = append(dst, 0)
	for field := range e.tables {
		out, mode := e.tables[field].describe(dst, &counts[field], len(e.sequences), minLog, maxTableLogs[field])
		if mode == sharesMode {
			lastTable = len(dst)
		}
		dst = out
		dst[modes] |= mode << (6 - 2*field)
	}
	dst = e.appendBitstream(dst)
	return dst, len(dst) - lastTable
}

// appendBitstream codes the sequences from last to first, as it is read backwards.
func (e *Encoder) appendBitstream(dst []byte) []byte {
	literals, offsets, matches := &e.tables[literalsField], &e.tables[offsetField], &e.tables[matchField]
	last := e.sequences[len(e.sequences)-1]
	l, o, m := literals.start(last.codes[literalsField]), offsets.start(last.codes[offsetField]), matches.start(last.codes[matchField])
	const mostBytes = 12 // of one sequence
	w := bitWriter{out: slices.Grow(dst, mostBytes*len(e.sequences)+2*word)}
	w.write(last.extra, last.extraBits)
	// The loop keeps the writer's fields in registers.
	out, at, pending, held := w.out[:cap(w.out)], len(w.out), w.bits, uint(w.held)
	for i := len(e.sequences) - 2; i >= 0; i-- {
		s := &e.sequences[i]
		o, pending, held = offsets.encode(o, s.codes[offsetField], pending, held)
		m, pending, held = matches.encode(m, s.codes[matchField], pending, held)
		l, pending, held = literals.encode(l, s.codes[literalsField], pending, held)
		if held+uint(s.extraBits) >= 64 {
			binary.LittleEndian.PutUint64(out[at:at+word], pending)
			at, pending, held = at+int(held/8), pending>>(held&56), held%8
		}
		pending, held = pending|s.extra<<(held&63), held+uint(s.extraBits)
		binary.LittleEndian.PutUint64(out[at:at+word], pending)
		at, pending, held = at+int(held/8), pending>>(held&56), held%8
	}
	w = bitWriter{out[:at], pending, uint8(held)}
	w.write(uint64(m), matches.log)
	w.write(uint64(o), offsets.log)
	w.write(uint64(l), literals.log)
	w.write(1, 1)
	return w.finish()
}
