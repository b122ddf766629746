// Package zstdframe writes standard ZSTD frames (RFC 8878), with ways to find matches
// that suit columns and that no ZSTD encoder offers.
//
// Many of the matches that a general encoder finds in a column arise by chance. They cost
// more than they save, and looking for them takes most of the time.
package zstdframe

import (
	"encoding/binary"
	"iter"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"
)

// Constants of the format.
const (
	frameMagic       = 0xfd2fb528
	singleSegment    = 1 << 5
	hasChecksum      = 1 << 2
	maxBlock         = 128 << 10
	blockHeaderSize  = 3
	rawBlock         = 0
	compressedBlock  = 2
	huffmanLiterals  = 2
	longRawLiterals  = 3 << 2
	maxSingleStream  = 1<<10 - 1
	maxShortLiterals = 1<<14 - 1
)

// Matches says which matches a frame has.
type Matches uint8

// The kinds of matches, from fast to slow.
const (
	// None codes each byte by its frequency.
	None Matches = iota
	// Repeats point just back, as in a run of equal or similar values.
	Repeats
	// Values point to the last occurrence of a value, or of several narrow ones, where
	// that is cheaper than spelling it.
	Values
)

// Search says how to find a frame's matches.
type Search struct {
	Matches Matches
	// Longest is the longest value whose [Repeats] are sought.
	Longest int
	// Spans say where [Values] lie. They are in order, and any widths give a correct frame.
	Spans []Span
	// Optimal takes those matches only as a first guess at what each code costs, and then
	// weighs all matches at every byte. It is some fifty times slower.
	Optimal bool
}

// Encoder holds the scratch space of one goroutine. The zero value is ready.
// Its frames have a checksum and a content size, and need no dictionary.
type Encoder struct {
	huffman             huff0.Scratch
	literals            []byte
	sequences           []sequence
	recent              recentOffsets
	tables              [3]fseTable
	longKeys, shortKeys valueTable
	optimal             optimalParser
}

// block is the part src[from:to] of a frame.
type block struct {
	from, to int
	literals []byte
	// recent is what the offsets were before it.
	recent recentOffsets
}

// parseBlocks yields each block, while e.sequences has its sequences.
func (e *Encoder) parseBlocks(src []byte, search Search) iter.Seq[block] {
	return func(yield func(block) bool) {
		e.recent = initialOffsets
		if search.Matches == Values {
			values := countValues(search.Spans)
			e.longKeys.startFrame(values)
			e.shortKeys.startFrame(values)
		}
		// Blocks are equal, as a short last one would not repay its code tables.
		most := maxBlock
		if search.Optimal {
			most = optimalBlock
		}
		size := len(src)/(len(src)/most+1) + 1
		for from := 0; from < len(src); from += size {
			b := block{from: from, to: min(from+size, len(src)), recent: e.recent}
			e.sequences, b.literals = e.sequences[:0], src[from:b.to]
			switch search.Matches {
			case Repeats:
				b.literals = e.findRepeats(src[:b.to], from, search.Longest)
			case Values:
				b.literals = e.findValues(src[:b.to], from, search.Spans)
			}
			if search.Optimal {
				b.literals = e.improve(src[:b.to], b)
			}
			if !yield(b) {
				return
			}
		}
	}
}

// addLiterals adds src[from:to] to the literals.
func (e *Encoder) addLiterals(src []byte, from, to int) {
	const short = 16 // most are, and a copy of fixed size needs no call
	if n := len(e.literals); to-from <= short && from+short <= len(src) && n+short <= cap(e.literals) {
		*(*[short]byte)(e.literals[n : n+short]) = [short]byte(src[from:])
		e.literals = e.literals[:n+to-from]
		return
	}
	e.literals = append(e.literals, src[from:to]...)
}

// Append appends src, which must not be empty, as one frame.
func (e *Encoder) Append(dst, src []byte, search Search) []byte {
	dst = appendFrameHeader(dst, len(src))
	for b := range e.parseBlocks(src, search) {
		start := len(dst) + blockHeaderSize
		dst = e.appendSequences(e.appendLiteralSection(append(dst, 0, 0, 0), b.literals))
		header := compressedBlock << 1
		if len(dst)-start >= b.to-b.from {
			dst, header, e.recent = append(dst[:start], src[b.from:b.to]...), rawBlock<<1, b.recent
		}
		if header |= (len(dst) - start) << 3; b.to == len(src) {
			header |= 1
		}
		dst[start-3], dst[start-2], dst[start-1] = byte(header), byte(header>>8), byte(header>>16)
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(xxhash.Sum64(src)))
}

func appendFrameHeader(dst []byte, size int) []byte {
	const flags = singleSegment | hasChecksum
	dst = binary.LittleEndian.AppendUint32(dst, frameMagic)
	switch {
	case size < 256:
		return append(dst, flags, byte(size))
	case size < 256+1<<16:
		return binary.LittleEndian.AppendUint16(append(dst, 1<<6|flags), uint16(size-256))
	default:
		return binary.LittleEndian.AppendUint32(append(dst, 2<<6|flags), uint32(size))
	}
}

func (e *Encoder) appendLiteralSection(dst, literals []byte) []byte {
	// The header gives both sizes in 10, 14 or 18 bits.
	compress, format, sizeBits := huff0.Compress4X, 3, 18
	if len(literals) <= maxSingleStream {
		compress, format, sizeBits = huff0.Compress1X, 0, 10
	} else if len(literals) <= maxShortLiterals {
		format, sizeBits = 2, 14
	}
	e.huffman.Reuse = huff0.ReusePolicyNone
	coded, _, err := compress(literals, &e.huffman)
	if err != nil || len(coded) >= len(literals) { // an error means "not worth it"
		header := longRawLiterals | len(literals)<<4
		return append(append(dst, byte(header), byte(header>>8), byte(header>>16)), literals...)
	}
	header := huffmanLiterals | uint64(format)<<2 | uint64(len(literals))<<4 | uint64(len(coded))<<(4+sizeBits)
	return append(binary.LittleEndian.AppendUint64(dst, header)[:len(dst)+(4+2*sizeBits)/8], coded...)
}
