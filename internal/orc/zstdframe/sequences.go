package zstdframe

import "math/bits"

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

// use returns the number that stands for an offset, and makes it the newest.
func (r *recentOffsets) use(offset uint32, literals int) uint32 {
	var shift uint32
	if literals == 0 {
		shift = 1 // the newest would have continued the last match, so it has no code
	}
	value := offset + 3
	switch {
	case offset == r[0] && shift == 0:
		return 1
	case offset == r[1]:
		r[0], r[1] = offset, r[0]
		return 2 - shift
	case offset == r[2]:
		value = 3 - shift
	}
	*r = recentOffsets{offset, r[0], r[1]}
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
	e.sequences = append(e.sequences, sequence{
		extra:     extra<<(l.extraBits&63) | lowBits(uint64(literals), l.extraBits),
		extraBits: l.extraBits + m.extraBits + o,
		codes:     [3]uint8{l.code, o, m.code},
	})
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
	w := bitWriter{out: dst}
	w.write(last.extra, last.extraBits)
	for i := len(e.sequences) - 2; i >= 0; i-- {
		s := &e.sequences[i]
		o = offsets.encode(&w, o, s.codes[offsetField])
		m = matches.encode(&w, m, s.codes[matchField])
		l = literals.encode(&w, l, s.codes[literalsField])
		if w.flush(); s.extraBits > 0 {
			w.write(s.extra, s.extraBits)
		}
	}
	w.write(uint64(m), matches.log)
	w.write(uint64(o), offsets.log)
	w.write(uint64(l), literals.log)
	w.write(1, 1)
	return w.finish()
}
