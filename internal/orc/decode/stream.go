package decode

import (
	"encoding/binary"
	"io"
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// stream reads the decompressed bytes of one stream, a chunk at a time. It
// remembers its first error and yields zeros from then on, so that callers
// check once for many values.
type stream struct {
	// data is what is left of the current chunk.
	data []byte
	err  error

	plan   *streamPlan
	codec  codec.Codec
	source io.ReaderAt
	window int

	// stored holds the file's bytes from offset; none at or after end may be read.
	stored      []byte
	offset, end int64
	// chunk is the whole current chunk, and chunkOffset its place in the file or -1.
	chunk       []byte
	chunkOffset int64

	runState
	*buffers
}

// buffers outlive a stream, so that the next stripe allocates little.
type buffers struct {
	input, output, joined, bytesAhead []byte
	ints, intsAhead                   []int64
	bytes                             [maxByteRun]byte
}

func (s *stream) fail(format string, args ...any) { s.failWith(fault.Data(format, args...)) }

func (s *stream) failWith(err error) {
	if s.err == nil {
		s.err = err
	}
	s.data = nil
}

// seek moves to the start of an extent.
func (s *stream) seek(e extent) {
	offset := s.plan.Offset + e.start.chunk
	s.end = s.plan.Offset + e.end
	switch ahead := offset - s.offset; {
	case offset == s.chunkOffset:
		s.data = s.chunk
	case ahead >= 0 && ahead < int64(len(s.stored)):
		s.stored, s.offset, s.data, s.chunkOffset = s.stored[ahead:], offset, nil, -1
	default:
		s.stored, s.offset, s.data, s.chunkOffset = nil, offset, nil, -1
	}
	for n := int(e.start.inner); n > 0 && s.err == nil; {
		n -= len(s.some(n))
	}
	s.skipValues(e.start)
}

// fill makes data not empty, unless the stream has failed.
func (s *stream) fill() bool {
	for len(s.data) == 0 && s.err == nil {
		if s.codec.Kind != codec.None {
			s.nextChunk()
		} else if s.fetch(1) {
			s.data, s.stored, s.offset = s.stored, nil, s.offset+int64(len(s.stored))
		}
	}
	return s.err == nil
}

func (s *stream) nextChunk() {
	if !s.fetch(codec.HeaderSize) {
		return
	}
	size := codec.ChunkSize(s.stored)
	if !s.fetch(size) {
		return
	}
	data, rest, err := s.codec.Next(&s.output, s.stored)
	if err != nil {
		s.failWith(err)
		return
	}
	s.data, s.chunk, s.chunkOffset = data, data, s.offset
	s.stored, s.offset = rest, s.offset+int64(size)
}

// fetch makes stored hold at least n bytes.
func (s *stream) fetch(n int) bool {
	if len(s.stored) >= n {
		return true
	}
	left := s.end - s.offset
	if int64(n) > left {
		s.fail("it ends before its last value")
		return false
	}
	if fetched, ok := s.source.(*Fetched); ok {
		if data := fetched.from(s.offset); len(data) >= n {
			s.stored = data[:min(int64(len(data)), left)]
			return true
		}
	}
	have, size := len(s.stored), int(min(left, int64(max(n+codec.HeaderSize, s.window))))
	s.input = slices.Grow(append(s.input[:0], s.stored...), size-have)[:size]
	s.stored = s.input
	if err := meta.ReadFull(s.source, s.input[have:], s.offset+int64(have)); err != nil {
		s.failWith(err)
	}
	return s.err == nil
}

// some returns from 1 to n bytes, or none after a failure.
func (s *stream) some(n int) []byte {
	if !s.fill() {
		return nil
	}
	n = min(n, len(s.data))
	data := s.data[:n]
	s.data = s.data[n:]
	return data
}

// appendTo grows dst only as bytes arrive, so a corrupt n cannot cause a large
// allocation.
func (s *stream) appendTo(dst []byte, n int) []byte {
	for n > 0 && s.err == nil {
		data := s.some(n)
		dst, n = append(dst, data...), n-len(data)
	}
	return dst
}

// padding is how far a word load may reach beyond the last byte that it needs.
const padding = 8

// take consumes n bytes, and returns them followed by padding. n must be small.
func (s *stream) take(n int) []byte {
	if len(s.data) < n+padding {
		return s.join(n)
	}
	data := s.data
	s.data = data[n:]
	return data
}

func (s *stream) join(n int) []byte {
	s.joined = s.appendTo(slices.Grow(s.joined[:0], n+padding), n)[:n+padding]
	return s.joined
}

func (s *stream) byte() byte {
	if len(s.data) == 0 && !s.fill() {
		return 0
	}
	b := s.data[0]
	s.data = s.data[1:]
	return b
}

// bigEndian reads a number of 1 to 8 bytes.
func (s *stream) bigEndian(n int) uint64 {
	return binary.BigEndian.Uint64(s.take(n)) >> ((64 - 8*n) & 63)
}

func (s *stream) uvarint() uint64 {
	if len(s.data) >= 8 {
		if n, size := shortVarint(binary.LittleEndian.Uint64(s.data)); size <= 8 {
			s.data = s.data[size:]
			return n
		}
	}
	var n uint64
	for shift := 0; shift < 64; shift += 7 {
		b := s.byte()
		n |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return n
		}
	}
	s.fail("a number is longer than 64 bits")
	return 0
}

// shortVarint decodes, without a branch, the varint that starts a little-endian
// word. Its size is 9 if it does not end there.
func shortVarint(word uint64) (n uint64, size int) {
	const continues = 0x8080808080808080
	stops := ^word & continues
	n = word & (stops ^ (stops - 1)) &^ continues
	n = n&0x007f007f007f007f | n&0x7f007f007f007f00>>1
	n = n&0x00003fff00003fff | n&0x3fff00003fff0000>>2
	return n&0x000000000fffffff | n&0x0fffffff00000000>>4, bits.TrailingZeros64(stops)>>3 + 1
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }
