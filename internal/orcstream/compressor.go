package orcstream

import (
	"github.com/klauspost/compress/huff0"

	"github.com/orcsmith/orcsmith/internal/codec"
)

// method is an index into Format.Levels, or huffmanOnly.
type method int

const huffmanOnly method = -1

// Compressor holds the scratch space of one goroutine. The zero value is ready.
type Compressor struct {
	huffman    huff0.Scratch
	out, spare []byte
}

// compress returns raw as one chunk, valid until the next call.
func (c *Compressor) compress(f *Format, raw []byte, m method) []byte {
	if m == huffmanOnly {
		c.out = appendHuffmanFrame(append(c.out[:0], 0, 0, 0), raw, &c.huffman)
		header := (len(c.out) - codec.HeaderSize) << 1
		c.out[0], c.out[1], c.out[2] = byte(header), byte(header>>8), byte(header>>16)
		return c.out
	}
	leveled := f.Codec
	leveled.Level = f.Levels[m]
	c.out = leveled.AppendChunk(c.out[:0], raw)
	return c.out
}

// best returns the smallest chunk that any method makes of raw. A slower method
// must win by a margin.
func (c *Compressor) best(f *Format, raw []byte) (chunk []byte, winner method) {
	if f.Codec.Kind != codec.Zstd {
		return c.compress(f, raw, 0), 0
	}
	for m := huffmanOnly; int(m) < len(f.Levels); m++ {
		size := len(c.compress(f, raw, m))
		margin := size / 128
		if m > 0 {
			margin += len(raw) / f.RawBytesPerByte
		}
		if m == huffmanOnly || size+margin < len(chunk) {
			chunk, winner = c.out, m
			c.out, c.spare = c.spare, c.out
		}
	}
	return chunk, winner
}

// Size returns the bytes that raw takes as one chunk, by the quick methods.
func (c *Compressor) Size(f *Format, raw []byte) int {
	if f.Codec.Kind == codec.None {
		return len(raw)
	}
	size := len(c.compress(f, raw, 0))
	// Huffman codes have at least one bit.
	if f.Codec.Kind == codec.Zstd && size > len(raw)/8 {
		size = min(size, len(c.compress(f, raw, huffmanOnly)))
	}
	return size
}
