// Package zstdframe writes standard ZSTD frames (RFC 8878) in two ways that no
// ZSTD encoder offers: with no matches, and with only those of a value that
// repeats the one before it.
//
// In sorted columns the other matches mostly arise by chance. They cost more than
// they save, and looking for them takes most of the time.
package zstdframe

import (
	"encoding/binary"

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

// Encoder holds the scratch space of one goroutine. The zero value is ready.
// Its frames have a checksum and a content size, and need no dictionary.
type Encoder struct {
	huffman   huff0.Scratch
	literals  []byte
	sequences []sequence
	recent    recentOffsets
	tables    [3]fseTable
	repeated  int
}

// AppendLiterals appends a frame that codes each byte of src by its frequency.
// src must not be empty.
func (e *Encoder) AppendLiterals(dst, src []byte) []byte { return e.appendFrame(dst, src, false) }

// AppendRepeats is like AppendLiterals, but has matches where bytes repeat those
// just before them, as in a run of equal or similar values.
func (e *Encoder) AppendRepeats(dst, src []byte) []byte { return e.appendFrame(dst, src, true) }

// Repeated returns how many bytes of the last frame were found to be repeats.
func (e *Encoder) Repeated() int { return e.repeated }

func (e *Encoder) appendFrame(dst, src []byte, repeats bool) []byte {
	dst, e.recent, e.repeated = appendFrameHeader(dst, len(src)), initialOffsets, 0
	// Blocks are equal, as a short last one would not repay its code tables.
	size := len(src)/(len(src)/maxBlock+1) + 1
	for from := 0; from < len(src); from += size {
		to := min(from+size, len(src))
		literals, recent := src[from:to], e.recent
		if e.sequences = e.sequences[:0]; repeats {
			literals = e.findRepeats(src[:to], from)
			e.repeated += to - from - len(literals)
		}
		start := len(dst) + blockHeaderSize
		dst = e.appendSequences(e.appendLiteralSection(append(dst, 0, 0, 0), literals))
		header := compressedBlock << 1
		if len(dst)-start >= to-from {
			dst, header, e.recent = append(dst[:start], src[from:to]...), rawBlock<<1, recent
		}
		if header |= (len(dst) - start) << 3; to == len(src) {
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
