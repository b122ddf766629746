package codec

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// MaxChunk returns the most bytes that [Codec.AppendChunk] takes. For ZSTD it
// is a little under the block size, so that even a frame of noise fits.
func (c Codec) MaxChunk() int {
	if c.Kind == Zstd {
		const frameOverhead, bytesPerBlockHeader = 32, 4096
		return c.BlockSize - frameOverhead - c.BlockSize/bytesPerBlockHeader
	}
	return c.BlockSize
}

// Compress appends src to dst in as many chunks as it needs.
func (c Codec) Compress(dst, src []byte) []byte {
	if c.Kind == None {
		return append(dst, src...)
	}
	for chunk := range slices.Chunk(src, c.MaxChunk()) {
		dst = c.AppendChunk(dst, chunk)
	}
	return dst
}

// AppendRaw is [Codec.Compress] with every chunk stored raw.
func (c Codec) AppendRaw(dst, src []byte) []byte {
	if c.Kind == None {
		return append(dst, src...)
	}
	for chunk := range slices.Chunk(src, c.BlockSize) {
		dst = append(dst, 0, 0, 0)
		putHeader(dst[len(dst)-HeaderSize:], len(chunk), true)
		dst = append(dst, chunk...)
	}
	return dst
}

// AppendChunk appends src, of at most [Codec.MaxChunk] bytes, to dst as one
// chunk. An empty src adds nothing, and without a codec src is copied bare.
//
// A ZSTD chunk is always one frame with a checksum and its content size, which
// Trino needs. Other kinds are stored raw if compression does not shrink them.
func (c Codec) AppendChunk(dst, src []byte) []byte {
	if c.Kind == None || len(src) == 0 {
		return append(dst, src...)
	}
	start := len(dst) + HeaderSize
	dst = c.encode(append(dst, 0, 0, 0), src)
	raw := c.Kind != Zstd && (len(dst) == start || len(dst)-start >= len(src))
	if raw {
		dst = append(dst[:start], src...)
	}
	putHeader(dst[start-HeaderSize:], len(dst)-start, raw)
	return dst
}

// encode appends the compressed form of src, or nothing if there is none.
func (c Codec) encode(dst, src []byte) []byte {
	switch c.Kind {
	case Zstd:
		return encodeZstd(dst, src, zstd.EncoderLevelFromZstd(c.Level))
	case Snappy:
		dst = slices.Grow(dst, s2.MaxEncodedLen(len(src)))
		return dst[:len(dst)+len(s2.EncodeSnappy(dst[len(dst):cap(dst)], src))]
	case LZ4:
		dst = slices.Grow(dst, lz4.CompressBlockBound(len(src)))
		n, err := lz4.CompressBlock(src, dst[len(dst):cap(dst)], nil)
		if err != nil {
			return dst
		}
		return dst[:len(dst)+n]
	case Zlib:
		return encodeStream(dst, src, &deflaters)
	case Brotli:
		return encodeStream(dst, src, &brotliWriters)
	default:
		return dst
	}
}

// zstdWindow covers a usual block, and keeps an encoder under 3 MiB.
const zstdWindow = 256 << 10

var zstdEncoders [zstd.SpeedBestCompression + 1]sync.Pool

func encodeZstd(dst, src []byte, level zstd.EncoderLevel) []byte {
	pool := &zstdEncoders[level]
	encoder, ok := pool.Get().(*zstd.Encoder)
	if !ok {
		encoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(zstdWindow), zstd.WithSingleSegment(true), zstd.WithEncoderCRC(true),
			zstd.WithAllLitEntropyCompression(true)))
	}
	defer pool.Put(encoder)
	return encoder.EncodeAll(src, dst)
}

type streamWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

var (
	deflaters     = sync.Pool{New: func() any { return must(flate.NewWriter(nil, flate.DefaultCompression)) }}
	brotliWriters = sync.Pool{New: func() any { return brotli.NewWriter(nil) }}
)

func encodeStream(dst, src []byte, pool *sync.Pool) []byte {
	w := pool.Get().(streamWriter)
	defer pool.Put(w)
	out := bytes.NewBuffer(dst)
	w.Reset(out)
	if _, err := w.Write(src); err != nil || w.Close() != nil {
		return dst
	}
	return out.Bytes()
}

// must unwraps a constructor that fails only on options, which here are constants.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
