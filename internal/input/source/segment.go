package source

import (
	"bytes"
	"context"
	"io"

	"github.com/orcsmith/orcsmith/storage"
)

// relay is what a segment hands to the next.
type relay struct {
	// open is the start of a record that the segment could not finish.
	open []byte
	// arrival is that of the next row, within the file.
	arrival int64
}

// segment is a run of whole lines of a text.
type segment struct {
	*text
	// data holds the lines of a stream. Otherwise they are those of the stored file
	// that start from one offset up to another.
	data     []byte
	from, to int64
	// digest, if set, is that of the stored bytes between the offsets.
	digest *digest
	// failure is what stopped the stream after data.
	failure         error
	isFirst, isLast bool
	before          <-chan relay
	after           chan<- relay
}

// nextSegment cuts the next segment, or returns nil after the last. The last is
// long enough to hold any trailer.
func (t *text) nextSegment(w *worker) *segment {
	if t.ended {
		return nil
	}
	next := make(chan relay, 1)
	s := &segment{text: t, isFirst: t.segments == 0, before: t.last, after: next}
	if t.stream != nil {
		t.cutStream(s, w)
	} else {
		t.cutRange(s)
	}
	t.last, t.ended = next, s.isLast || s.failure != nil
	t.segments++
	return s
}

func (t *text) cutRange(s *segment) {
	origin, size := t.start, int64(t.file.run.ChunkBytes)
	if t.file.hasher != nil {
		origin, size = origin/hashBlock*hashBlock, max(1, size/hashBlock)*hashBlock
	}
	from := origin + int64(t.segments)*size
	if s.from, s.to = max(from, t.start), from+size; t.end-s.to < t.tailBytes() {
		s.to, s.isLast = t.end, true
	}
}

// tailBytes is how much of the end is kept together, to look for a trailer.
func (t *text) tailBytes() int64 {
	if !t.endsFile() {
		return 1
	}
	return int64(t.TailBytes())
}

func (t *text) endsFile() bool { return t.stream != nil || t.end == t.file.Size }

func (t *text) cutStream(s *segment, w *worker) {
	tail := int(t.tailBytes())
	buf := append(w.streamed[:0], t.held...)
	cut := 0
	for size := t.file.run.ChunkBytes; cut == 0; size = doubled(size) {
		if buf, s.isLast, s.failure = readUpTo(t.stream, buf, size+tail); s.isLast {
			cut = len(buf)
			break
		}
		if s.failure != nil {
			cut = t.WholeLines(buf)
			break
		}
		if cut = t.WholeLines(buf[:len(buf)-tail]); cut == 0 && len(buf)-tail > maxLineBytes {
			// The parser refuses the line, and knows its number.
			cut = len(buf)
		}
	}
	s.data, t.held, w.streamed = buf[:cut], append(t.held[:0], buf[cut:]...), buf
}

// open returns the segment's lines.
func (s *segment) open(ctx context.Context) io.ReadCloser {
	if s.stream != nil {
		return io.NopCloser(bytes.NewReader(s.data))
	}
	r := &lineRange{ctx: ctx, file: s.file, at: s.from, stop: s.to - 1, end: s.end}
	if !s.isFirst {
		r.at, r.skipping = s.from-1, true
	}
	if s.file.hasher != nil {
		s.digest = &digest{block: s.from / hashBlock}
		if r.hashed = s; s.isFirst {
			s.digest.block = 0
			_, _ = s.digest.Write(s.preamble)
		}
	}
	return r
}

// lineRange reads the lines that start in a range of a file.
type lineRange struct {
	ctx  context.Context
	file *file
	body io.ReadCloser
	// at is the next offset to read. The first LF from stop on is the last byte.
	at, stop, end int64
	// skipping means that the line under way belongs to the range before.
	skipping bool
	// hashed is the segment, if it has a digest.
	hashed *segment
}

func (r *lineRange) Read(p []byte) (int, error) {
	if r.at >= r.end || r.skipping && r.at > r.stop {
		return 0, io.EOF
	}
	n, err := r.readStored(p)
	start := r.at
	r.at += int64(n)
	if s := r.hashed; s != nil && max(start, s.from) < min(r.at, s.to) {
		_, _ = s.digest.Write(p[max(start, s.from)-start : min(r.at, s.to)-start])
	}
	if from := max(0, r.stop-start); from < int64(n) {
		if i := bytes.IndexByte(p[from:n], '\n'); i >= 0 {
			n, r.end = int(from)+i+1, 0
		}
	}
	if r.skipping {
		i := bytes.IndexByte(p[:n], '\n')
		if r.skipping = i < 0 || start+int64(i) >= r.stop; r.skipping {
			return 0, err
		}
		n = copy(p, p[i+1:n])
	}
	return n, err
}

func (r *lineRange) readStored(p []byte) (int, error) {
	// Little more than the range is asked for, so that a connection can be used again.
	const overshoot = 4 << 10
	if r.body == nil {
		length := r.stop - r.at + overshoot
		if r.at > r.stop {
			length = headBytes
		}
		var err error
		wanted := storage.Range{Offset: r.at, Length: min(length, r.end-r.at), Version: r.file.Version}
		if r.body, _, err = r.file.store.Get(r.ctx, r.file.object, wanted); err != nil {
			return 0, err
		}
	}
	n, err := r.body.Read(p)
	if err == io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		err = r.Close()
	}
	return n, err
}

func (r *lineRange) Close() error {
	if r.body == nil {
		return nil
	}
	defer func() { r.body = nil }()
	return r.body.Close()
}
