// Package codec compresses and decompresses the chunks of ORC streams.
//
// In a compressed file every stream, footer and index is a series of
// independent chunks. Each has a three-byte little-endian header: twice its
// stored length, plus one if it is stored raw. A file without a codec has no
// chunks and no headers.
package codec

import (
	"fmt"
)

// Kind is a compression method, numbered as in an ORC postscript.
type Kind uint8

// The kinds. LZO is only read.
const (
	None Kind = iota
	Zlib
	Snappy
	LZO
	LZ4
	Zstd
	Brotli
)

var kindNames = [...]string{"none", "zlib", "snappy", "lzo", "lz4", "zstd", "brotli"}

// String returns the kind's name in lower case.
func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return fmt.Sprintf("codec %d", uint8(k))
}

const (
	// HeaderSize is the length of a chunk's header.
	HeaderSize = 3
	// MaxBlockSize is the largest length that a header can state.
	MaxBlockSize = 1<<23 - 1
)

// Codec is a file's compression. Its methods are safe for concurrent use.
type Codec struct {
	Kind Kind
	// BlockSize is the most bytes that a chunk holds, stored or decompressed.
	BlockSize int
	// Level is ZSTD's effort when compressing, on zstd's own scale of 1 to 22.
	// Zero means the fastest.
	Level int
	// RefuseRaw makes a raw chunk an error. Our ZSTD files have none, so there
	// it means a flipped header bit that would bypass the checksum.
	RefuseRaw bool
}

// ChunkSize returns the stored length, header included, of the chunk that
// starts with the given header.
func ChunkSize(header []byte) int {
	return HeaderSize + (int(header[0])|int(header[1])<<8|int(header[2])<<16)>>1
}

func putHeader(header []byte, length int, raw bool) {
	n := length << 1
	if raw {
		n |= 1
	}
	header[0], header[1], header[2] = byte(n), byte(n>>8), byte(n>>16)
}
