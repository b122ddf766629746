package encode

import (
	"io"
	"slices"

	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/zstdframe"
)

const (
	// chunkTarget is the compressed size at which a chunk is ended at the next row
	// group. Each chunk costs some 100 bytes in headers and code tables.
	chunkTarget = 8 << 10
	// A stream's target grows, up to maxChunkTarget, while a chunk is smaller than its two
	// halves by the share doublingSaving.
	maxChunkTarget = 56 << 10
	doublingSaving = 0.05
	// thoroughSaving replaces it in a thorough format, where only the buffer limits a chunk.
	thoroughSaving = 0.007
	// frameOverhead is what a chunk costs however little it holds.
	frameOverhead = 13
)

// Format is how the streams of one file are compressed.
type Format struct {
	Codec codec.Codec
	// Buffer is the most bytes that a stream holds uncompressed, up to
	// Codec.MaxChunk.
	Buffer int
	// Levels are the ZSTD levels to choose among for text, fastest first. There is at
	// least one, whatever the codec.
	Levels []int
	// RawBytesPerByte accounts for the time to compress a stream, and to decompress it
	// on every read: when encodings are compared, this many uncompressed bytes cost as
	// much as one stored byte.
	RawBytesPerByte int
	// Thorough tries every method and encoding, even those unlikely to win.
	Thorough bool
}

// mark is a place in a stream: a chunk's offset, and an offset in its content.
type mark struct{ chunk, offset int }

// chunkedStream is one stream of the open stripe. It is compressed as it is written,
// and records where each row group starts.
//
// Chunks end where row groups do, as soon as they are large enough to compress
// well. Reading one row group then takes little more than its own bytes.
type chunkedStream struct {
	// buf holds the bytes not yet compressed. Append to it, then call compressFull.
	buf []byte

	format *Format
	holds  content
	chunks [][]byte
	size   int
	marks  []mark
	end    mark // of the last chunk's content

	// The fields below are kept from one stripe to the next.
	method   method
	trials   schedule
	drifts   drifts
	target   int
	ratio    float64 // of the last chunk, or 0
	measured struct{ raw, stored int }
}

// newChunkedStream returns an empty stream.
func newChunkedStream(format *Format, holds content) *chunkedStream {
	return &chunkedStream{format: format, holds: holds, target: chunkTarget}
}

// compressFull compresses a chunk for each whole Format.Buffer of bytes in buf.
func (s *chunkedStream) compressFull(c *compressor) {
	done, limit := 0, s.format.Buffer
	for len(s.buf)-done >= limit {
		raw := s.holds.wholeValues(s.buf[done : done+limit])
		if n := len(s.marks); n > 0 && s.marks[n-1].chunk == s.size && s.marks[n-1].offset >= len(raw) {
			raw = s.buf[done : done+limit] // the chunk must hold the start of the last row group
		}
		s.addChunk(c, raw)
		done += len(raw)
	}
	if done > 0 {
		s.buf = s.buf[:copy(s.buf, s.buf[done:])]
	}
}

// markGroup records that a row group starts here, after ending the open chunk if it
// is large enough or the group would probably overflow it.
func (s *chunkedStream) markGroup(c *compressor) {
	ratio, lastGroup := s.ratio, len(s.buf)
	if ratio == 0 {
		ratio = 1
	}
	if n := len(s.marks); n > 0 && s.marks[n-1].chunk == s.size {
		lastGroup -= s.marks[n-1].offset
	}
	if float64(len(s.buf))*ratio >= float64(s.target) || len(s.buf)+lastGroup*9/8 > s.format.Buffer {
		s.flush(c)
	}
	s.marks = append(s.marks, mark{s.size, len(s.buf)})
}

// newPricer returns a pricer for trial encodings of the stream's next values.
func (s *chunkedStream) newPricer(c *compressor) *pricer {
	return &pricer{format: s.format, holds: s.holds, compressor: c}
}

// retune makes the next chunk try every method of compression. Call it when the
// encoding changes.
func (s *chunkedStream) retune() { s.trials, s.ratio = schedule{}, 0 }

func (s *chunkedStream) flush(c *compressor) {
	if len(s.buf) > 0 {
		s.addChunk(c, s.buf)
		s.buf = s.buf[:0]
	}
}

// addChunk compresses the next bytes of the stream. If the chunk comes out far above
// its target, it is split in two at the start of a row group.
func (s *chunkedStream) addChunk(c *compressor, raw []byte) {
	var chunk []byte
	if !s.trials.due() {
		chunk = c.compress(s.format, s.holds, raw, s.method)
	}
	if chunk == nil || s.ratio > 0 && float64(len(chunk)) > 1.5*s.ratio*float64(len(raw))+chunkTarget/4 && s.drifts.add() {
		before := s.method
		chunk, s.method = c.best(s.format, s.holds, raw)
		s.trials.tried(s.method != before)
		s.fitTarget(c, raw, len(chunk))
	}
	if len(chunk) > max(4*chunkTarget, 2*s.target) {
		if first := s.middleMark(len(raw)); first >= 0 {
			s.splitChunk(c, raw, first)
			return
		}
	}
	s.chunks = append(s.chunks, slices.Clone(chunk))
	s.end = mark{s.size, len(raw)}
	s.size += len(chunk)
	s.ratio = float64(len(chunk)) / float64(len(raw))
	s.measured.raw = 0
}

// fitTarget lengthens chunks if they gain much by it. Each spells out a value before it can
// point to it, which for thousands of recurring values takes much of a short chunk.
func (s *chunkedStream) fitTarget(c *compressor, raw []byte, size int) {
	if s.method.matches != zstdframe.Values && !s.method.optimal {
		s.target = chunkTarget
		return
	}
	if size < chunkTarget/2 {
		return
	}
	enough, longer := doublingSaving, min(size*3/2, maxChunkTarget)
	if s.format.Thorough {
		enough, longer = thoroughSaving, 6*size
	}
	estimate := func(part []byte) float64 { return float64(c.estimate(s.holds, part, zstdframe.Values)) }
	first := s.holds.wholeValues(raw[:len(raw)/2])
	switch saving := 1 - estimate(raw)/(estimate(first)+estimate(raw[len(first):])); {
	case saving < enough/2:
		s.target = max(min(s.target, size)/2, chunkTarget)
	case saving > enough && longer > s.target:
		s.target, s.trials = longer, schedule{}
	}
}

// middleMark returns the middle one of the marks inside the open chunk, or -1.
func (s *chunkedStream) middleMark(length int) int {
	from, to := len(s.marks), len(s.marks)
	for ; from > 0 && s.marks[from-1].chunk == s.size && s.marks[from-1].offset > 0; from-- {
		if s.marks[from-1].offset >= length {
			to = from - 1
		}
	}
	if from == to {
		return -1
	}
	return (from + to) / 2
}

// splitChunk compresses raw as two parts, the second from the given mark on.
func (s *chunkedStream) splitChunk(c *compressor, raw []byte, first int) {
	at, later := s.marks[first].offset, slices.Clone(s.marks[first:])
	s.marks = s.marks[:first]
	s.addChunk(c, raw[:at])
	for _, m := range later {
		s.marks = append(s.marks, mark{s.size, m.offset - at})
	}
	s.addChunk(c, raw[at:])
}

// finish compresses the rest of the stream.
func (s *chunkedStream) finish(c *compressor) {
	s.flush(c)
	// Java and Trino cannot seek to a chunk that was never written.
	for i := len(s.marks) - 1; i >= 0 && s.marks[i].chunk == s.size; i-- {
		s.marks[i] = s.end
	}
}

// appendPosition appends the row index's numbers for the start of a row group.
func (s *chunkedStream) appendPosition(dst []uint64, group int) []uint64 {
	m := s.marks[group]
	if s.format.Codec.Kind == codec.None {
		return append(dst, uint64(m.chunk+m.offset))
	}
	return append(dst, uint64(m.chunk), uint64(m.offset))
}

// Size returns the bytes compressed so far, which after finish are all of them.
func (s *chunkedStream) Size() int { return s.size }

// measure returns the size that finish would give now.
func (s *chunkedStream) measure(c *compressor) int {
	if len(s.buf) == 0 {
		return s.size
	}
	return s.size + s.newPricer(c).size(s.buf)
}

// estimate is like measure, but compresses only when it has no recent ratio.
func (s *chunkedStream) estimate(c *compressor) int {
	m := &s.measured
	switch {
	case len(s.buf) == 0:
		return s.size
	case s.size > 0 && s.ratio > 0:
		return s.size + int(float64(len(s.buf))*s.ratio)
	case m.raw == 0 || len(s.buf) > 2*m.raw:
		m.raw, m.stored = len(s.buf), s.newPricer(c).size(s.buf)
	}
	return s.size + m.stored + int(int64(max(m.stored-frameOverhead, 0))*int64(len(s.buf)-m.raw)/int64(m.raw))
}

// uncompressed returns all bytes of the stream.
func (s *chunkedStream) uncompressed() ([]byte, error) {
	raw, err := s.format.Codec.Decompress(slices.Concat(s.chunks...), len(s.chunks)*s.format.Buffer)
	return append(raw, s.buf...), err
}

// WriteTo writes the finished stream.
func (s *chunkedStream) WriteTo(w io.Writer) (int64, error) {
	var total int64
	for _, chunk := range s.chunks {
		n, err := w.Write(chunk)
		if total += int64(n); err != nil {
			return total, err
		}
	}
	return total, nil
}

// reset empties the stream for the next stripe, and keeps its choice of compression.
func (s *chunkedStream) reset() {
	s.buf, s.chunks, s.marks = s.buf[:0], nil, s.marks[:0]
	s.size, s.end, s.measured.raw = 0, mark{}, 0
}
