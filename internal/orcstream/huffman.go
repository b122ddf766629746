package orcstream

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/huff0"
)

// Constants of the ZSTD format, RFC 8878.
const (
	frameMagic       = 0xfd2fb528
	singleSegment    = 1 << 5
	hasChecksum      = 1 << 2
	maxZstdBlock     = 128 << 10
	rawBlock         = 0
	compressedBlock  = 2
	huffmanLiterals  = 2
	maxSingleStream  = 1<<10 - 1
	maxShortLiterals = 1<<14 - 1
	// literalOverhead is the most that a block adds to its coded literals.
	literalOverhead = 6
)

// appendHuffmanFrame appends a ZSTD frame that codes each byte of src by its
// frequency and has no matches. In noisy data matches arise only by chance and
// cost more than they save, but no ZSTD encoder offers to leave them out.
func appendHuffmanFrame(dst, src []byte, scratch *huff0.Scratch) []byte {
	dst = appendFrameHeader(dst, len(src))
	left := len(src)
	for block := range slices.Chunk(src, maxZstdBlock) {
		left -= len(block)
		dst = appendHuffmanBlock(dst, block, left == 0, scratch)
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

func appendHuffmanBlock(dst, block []byte, last bool, scratch *huff0.Scratch) []byte {
	// The header gives both sizes in 10, 14 or 18 bits.
	compress, format, sizeBits := huff0.Compress4X, 3, 18
	if len(block) <= maxSingleStream {
		compress, format, sizeBits = huff0.Compress1X, 0, 10
	} else if len(block) <= maxShortLiterals {
		format, sizeBits = 2, 14
	}
	scratch.Reuse = huff0.ReusePolicyNone
	coded, _, err := compress(block, scratch)
	if err != nil || len(coded)+literalOverhead >= len(block) { // an error means "not worth it"
		return append(appendBlockHeader(dst, rawBlock, len(block), last), block...)
	}
	header := huffmanLiterals | uint64(format)<<2 | uint64(len(block))<<4 | uint64(len(coded))<<(4+sizeBits)
	headerSize := (4 + 2*sizeBits) / 8
	dst = appendBlockHeader(dst, compressedBlock, headerSize+len(coded)+1, last)
	dst = binary.LittleEndian.AppendUint64(dst, header)[:len(dst)+headerSize]
	return append(append(dst, coded...), 0) // no sequences
}

func appendBlockHeader(dst []byte, kind, size int, last bool) []byte {
	header := size<<3 | kind<<1
	if last {
		header |= 1
	}
	return append(dst, byte(header), byte(header>>8), byte(header>>16))
}
