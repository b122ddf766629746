package codec

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/unsnappy"
)

var errOverBlockSize = errors.New("it expands beyond the block size")

// Decompress returns the content of a whole series of chunks, which may not
// exceed limit bytes. Without a codec the result is src itself.
func (c Codec) Decompress(src []byte, limit int) ([]byte, error) {
	var all, buf []byte
	if c.Kind == None {
		all, src = src, nil
	}
	for len(src) > 0 && len(all) <= limit {
		data, rest, err := c.Next(&buf, src)
		if err != nil {
			return nil, err
		}
		all, src = append(all, data...), rest
	}
	if len(all) > limit {
		return nil, fault.Data("it holds more than the limit of %d bytes", limit)
	}
	return all, nil
}

// Next decompresses the chunk at the start of src, and returns its content and
// the rest of src. The content lies in *buf, which grows as needed, or in src
// if the chunk is raw. The kind must not be None.
func (c Codec) Next(buf *[]byte, src []byte) (data, rest []byte, err error) {
	if len(src) < HeaderSize {
		return nil, nil, fault.Data("a chunk header is cut short")
	}
	size, raw := ChunkSize(src), src[0]&1 != 0
	switch {
	case size-HeaderSize > c.BlockSize:
		return nil, nil, fault.Data("a chunk of %d bytes exceeds the block size of %d", size-HeaderSize, c.BlockSize)
	case size > len(src):
		return nil, nil, fault.Data("a chunk of %d bytes is cut short at %d", size, len(src))
	case c.RefuseRaw && (raw || size == HeaderSize):
		return nil, nil, fault.Data("a chunk has no checksum, though this file's writer always adds one")
	case raw:
		return src[HeaderSize:size], src[size:], nil
	}
	data, err = c.decode((*buf)[:0], src[HeaderSize:size])
	if err == nil && len(data) > c.BlockSize {
		err = errOverBlockSize
	}
	if err != nil {
		// Not wrapped: a cut chunk must not pass for io.EOF.
		return nil, nil, fault.Data("a %v chunk is damaged: %v", c.Kind, err.Error())
	}
	*buf = data
	return data, src[size:], nil
}

func (c Codec) decode(dst, src []byte) ([]byte, error) {
	switch c.Kind {
	case Zstd:
		return decodeZstd(dst, src, c.BlockSize)
	case Snappy:
		return decodeSnappy(dst, src, c.BlockSize)
	case LZ4:
		return decodeLZ4(dst, src, c.BlockSize)
	case LZO:
		return decodeLZO(dst, src, c.BlockSize)
	case Zlib:
		return inflate(dst, src, c.BlockSize)
	case Brotli:
		return readAll(dst, brotli.NewReader(bytes.NewReader(src)), c.BlockSize)
	default:
		return nil, errors.New("the codec is unknown")
	}
}

var zstdDecoders = sync.Pool{New: func() any {
	return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)))
}}

func decodeZstd(dst, src []byte, limit int) ([]byte, error) {
	// With this much room to spare the library uses its fastest copy loops.
	const spare = 64
	var header zstd.Header
	if err := header.Decode(src); err != nil {
		return nil, err
	}
	size := limit
	if header.HasFCS && header.FrameContentSize < uint64(limit) {
		size = int(header.FrameContentSize)
	}
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	data, err := decoder.DecodeAll(src, slices.Grow(dst, size+spare))
	if size < limit && errors.Is(err, zstd.ErrDecoderSizeExceeded) { // more frames follow the first
		return decoder.DecodeAll(src, slices.Grow(dst, limit+spare))
	}
	return data, err
}

func decodeSnappy(dst, src []byte, limit int) ([]byte, error) {
	size, err := s2.DecodedLen(src)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, errOverBlockSize
	}
	if dst = slices.Grow(dst, size)[:size]; unsnappy.IsFast && unsnappy.Expand(dst, src) {
		return dst, nil
	}
	return s2.Decode(dst, src)
}

func decodeLZ4(dst, src []byte, limit int) ([]byte, error) {
	const maxExpansion = 255
	size := min(limit, maxExpansion*len(src))
	dst = slices.Grow(dst, size)[:size]
	n, err := lz4.UncompressBlock(src, dst)
	if err != nil {
		return nil, err
	}
	return dst[:n], nil
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}

func inflate(dst, src []byte, limit int) ([]byte, error) {
	r := inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(src), nil); err != nil {
		return nil, err
	}
	return readAll(dst, r, limit)
}

func readAll(dst []byte, r io.Reader, limit int) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	_, err := out.ReadFrom(io.LimitReader(r, int64(limit)+1))
	return out.Bytes(), err
}
