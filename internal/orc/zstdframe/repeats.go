package zstdframe

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const (
	minMatch = 3
	// periodProof is how many bytes must repeat before a new period is accepted.
	periodProof = 6
	word        = 8
)

// findRepeats sets the sequences of the block src[from:], and returns its literals. A
// match's offset is a run's period: the length of the value that repeats. The match
// extends into the next value for as long as that starts with the same bytes.
func (e *Encoder) findRepeats(src []byte, from, maxPeriod int) []byte {
	e.literals = e.literals[:0]
	for at := from; at+2*word <= len(src); {
		period := int(e.recent[0])
		start := nextRepeat(src, max(at, period), min(at+period+word, len(src)-2*word), period)
		if start < 0 {
			period = 1 + bytes.Index(src[at+1:min(at+maxPeriod+periodProof, len(src))], src[at:at+periodProof])
			if period == 0 {
				at += periodProof + (at-from)/16 // hurry through data that has no runs
				continue
			}
			start = at + period
		} else if shorter := int(e.recent[1]); shorter < period && difference(src, start, shorter) == 0 {
			period = shorter // its multiples match too, but leave more literals
		}
		for start > max(from, period) && src[start-1] == src[start-1-period] {
			start--
		}
		length := commonPrefix(src[start:], src[start-period:])
		e.addLiterals(src, from, start)
		e.addSequence(start-from, length, period)
		from = start + length
		at = from
	}
	e.literals = append(e.literals, src[from:]...)
	return e.literals
}

// nextRepeat returns the first place, from at to about limit, where minMatch
// bytes equal those a period earlier, or -1.
func nextRepeat(src []byte, at, limit, period int) int {
	for ; at <= limit; at += word - minMatch + 1 {
		if three := equalThrees(difference(src, at, period)); three != 0 {
			return at + bits.TrailingZeros64(three)/8
		}
	}
	return -1
}

// equalThrees has a bit in each byte of a difference from which three bytes are zero.
func equalThrees(diff uint64) uint64 {
	const low, high = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	same := ^(diff&low + low | diff) & high
	return same & (same >> 8) & (same >> 16)
}

// difference compares a word with the one a period earlier.
func difference(src []byte, at, period int) uint64 {
	return binary.LittleEndian.Uint64(src[at:at+word]) ^ binary.LittleEndian.Uint64(src[at-period:at-period+word])
}

// commonPrefix counts the leading bytes that a shares with b, which is no shorter.
func commonPrefix(a, b []byte) int {
	n := 0
	for b = b[:len(a)]; n+word <= len(a); n += word {
		if diff := binary.LittleEndian.Uint64(a[n:n+word]) ^ binary.LittleEndian.Uint64(b[n:n+word]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}
