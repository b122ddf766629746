package source

import (
	"bytes"
	"context"
	"io"

	"github.com/orcsmith/orcsmith/storage"
)

// handoff is what a section passes to the next when it is done. Waiting for it keeps line numbers,
// warnings and row numbers in file order.
type handoff struct {
	// unfinished is the start of a record that runs past the section.
	unfinished []byte
	// arrival is the position of the next row within the file: see shape.Chunk.Arrival.
	arrival int64
}

// section is a run of whole lines of a text, which one worker parses.
type section struct {
	*text
	// data has the lines if the text is a stream. For a stored file they are the lines that start at an
	// offset in [from, to).
	data     []byte
	from, to int64
	// digest, if set, hashes the stored bytes in [from, to).
	digest *digest
	// failure is what stopped the stream after data.
	failure         error
	isFirst, isLast bool
	before          <-chan handoff
	after           chan<- handoff
}

// nextSection cuts the next section, or returns nil after the last. The last is
// long enough to hold any trailer.
func (t *text) nextSection(w *worker) *section {
	if t.ended {
		return nil
	}
	next := make(chan handoff, 1)
	s := &section{text: t, isFirst: t.sections == 0, before: t.last, after: next}
	if t.stream != nil {
		t.cutStream(s, w)
	} else {
		t.cutRange(s)
	}
	t.last, t.ended = next, s.isLast || s.failure != nil
	t.sections++
	return s
}

func (t *text) cutRange(s *section) {
	origin, size := t.start, int64(t.chunkBytes())
	if t.hasBulkyKeys {
		// Keys take no memory, and chunks of fewer rows would cost more to sort.
		size *= 2
	}
	if t.file.hasher != nil {
		origin, size = origin/hashBlock*hashBlock, max(1, size/hashBlock)*hashBlock
	}
	from := origin + int64(t.sections)*size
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

func (t *text) cutStream(s *section, w *worker) {
	tail := int(t.tailBytes())
	buf := append(w.streamed[:0], t.readAhead...)
	cut := 0
	for size := t.chunkBytes(); cut == 0; size = doubled(size) {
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
	s.data, t.readAhead, w.streamed = buf[:cut], append(t.readAhead[:0], buf[cut:]...), buf
}

// open returns the section's lines.
func (s *section) open(ctx context.Context) io.ReadCloser {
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
	// at is the next offset to read. Reading ends with the first LF at or after stop, or at end.
	at, stop, end int64
	// skipping means that the current line started in the previous range.
	skipping bool
	// hashed is the section, if it has a digest.
	hashed *section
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
