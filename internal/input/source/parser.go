package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
)

const (
	// blockBytes of text and their separators stay in the CPU's cache while each column is converted.
	blockBytes = 96 << 10
	// maxLineBytes allows for a line end after the longest record.
	maxLineBytes = dialect.MaxRecordBytes + 2
	// maxPending bounds the bad records and runs of skipped lines that a section collects before it must report them.
	maxPending = 4096
)

// errMisplaced means that a section turned out to start inside a record.
var errMisplaced = errors.New("the section starts inside a record")

// lineWarning is a warning with a line number in it. Only the first on a topic is shown.
type lineWarning struct {
	topic, before, after string
	line                 int64
}

// pending is what has been parsed but not yet reported or emitted. Its line numbers count from 0, as
// the lines before it may not be counted yet.
type pending struct {
	rows, lines int64
	Balance
	routing      routing
	bad          []quarantine.Record
	badBytes     int
	skips        []dialect.Skip
	lineWarnings []lineWarning
	notes        []string
	// advice says how the table could take some of the bad records.
	advice string
}

// parser turns one section after another into chunks.
type parser struct {
	worker *worker
	*section
	// columns has a builder for each column. For JSON, these are the keys that this worker has seen.
	columns []*textcol.Builder
	pending
	// received is the handoff from the previous section, or nil until that is done.
	received *handoff

	// buf holds a block, then the start of the next, then any values that had to be rewritten.
	buf       []byte
	block     block
	delimited delimitedParser
	json      jsonParser
	shaped    shapedJSON
	forms     []shape.Form
	vectors   []*column.Vector
}

func (w *worker) readSection(ctx context.Context, s *section) error {
	p := &w.parser
	if p.section == nil || p.text != s.text {
		p.columns = p.columns[:0]
		for _, spec := range s.specs {
			p.columns = append(p.columns, w.builder(spec))
		}
		w.keepOnly(p.columns)
		p.json.reset(p.columns)
	}
	p.section, p.received = s, nil
	select {
	case h := <-s.before:
		p.received = &h
	default:
	}
	known := len(p.columns)
	err := p.parseSection(ctx)
	if errors.Is(err, errMisplaced) {
		for _, b := range p.columns {
			b.Undo()
		}
		p.columns, p.pending = p.columns[:known], pending{}
		err = p.parseSection(ctx)
	}
	return err
}

func (p *parser) parseSection(ctx context.Context) error {
	body := p.open(ctx)
	defer body.Close()
	if p.buf = p.buf[:0]; p.received != nil && len(p.received.unfinished) > 0 {
		p.buf = p.received.unfinished
	}
	// The end of the file is kept back, to look for a trailer in it.
	keep := 0
	if p.isLast {
		keep = int(p.tailBytes())
	}
	parsedAll := p.isFirst && p.file.Offset == 0
	for ended := false; !ended; {
		var err error
		if p.buf, ended, err = readUpTo(body, p.reserve(keep), max(p.blockSize(), doubled(len(p.buf)-keep))+keep); err != nil {
			return p.file.blame(p.name, err)
		}
		if first, _ := p.Line(p.buf, 0); first > dialect.MaxRecordBytes {
			return p.fail(ctx, errEndlessLine)
		}
		n := len(p.buf)
		if !ended || p.isLast {
			n = p.WholeLines(p.buf[:max(0, n-keep)])
		}
		parsedAll = parsedAll && n == 0
		if err := p.parseLines(ctx, n, false); err != nil {
			return err
		}
	}
	return p.endSection(ctx, parsedAll)
}

// doubled returns the next size of a buffer that holds no whole record yet. It
// stops doubling where a record is over the limit.
func doubled(size int) int {
	if size < maxLineBytes/4 {
		return 2 * size
	}
	return max(size, maxLineBytes) + blockBytes
}

// reserve returns the buffer, with room for a block and for rewritten values.
func (p *parser) reserve(keep int) []byte {
	return slices.Grow(p.buf, max(0, 2*p.blockSize()+keep-len(p.buf)))
}

// parseLines parses the whole records in the buffer's first n bytes, and drops them from it.
func (p *parser) parseLines(ctx context.Context, n int, final bool) error {
	for n > 0 {
		filled, used := len(p.buf), 0
		if p.JSON {
			used = p.parseJSON(n)
		} else {
			used = p.parseDelimited(n, final)
		}
		p.buf, n = p.buf[:copy(p.buf, p.buf[used:filled])], n-used
		if err := ctx.Err(); err != nil || used == 0 {
			return err
		}
		if p.mustFlush() {
			if err := p.reportPending(ctx); err != nil {
				return err
			}
			if err := p.emitRows(p.takeRows()); err != nil {
				return err
			}
		}
	}
	return nil
}

// mustFlush reports whether what is pending has outgrown its memory, or may end the run.
func (p *parser) mustFlush() bool {
	// A value takes eight bytes or more, even if it was four or fewer in the input.
	run := p.worker.run
	return p.rows*int64(len(p.columns)) > int64(p.chunkBytes()/4) || p.badBytes > run.ChunkBytes/4 ||
		len(p.bad)+len(p.skips) > maxPending || run.MaxBadPercent == 0 && int64(len(p.bad)) > run.MaxBad
}

// endSection parses what is left in the buffer, sends the handoff, and emits the rows.
func (p *parser) endSection(ctx context.Context, isWholeFile bool) error {
	var trailer []byte
	if p.isLast {
		var err error
		if trailer, err = p.parseEnd(ctx, isWholeFile); err != nil {
			return err
		}
	}
	if p.failure != nil {
		return p.fail(ctx, func(line int64) error { return fmt.Errorf("line %d: %w", line, p.failure) })
	}
	if err := p.reportPending(ctx); err != nil {
		return err
	}
	rows, arrival := p.takeRows()
	if p.isLast {
		if err := p.endText(trailer); err != nil {
			return p.file.blame(p.name, err)
		}
	}
	if p.digest != nil {
		p.file.hasher.merge(p.digest)
	}
	next := handoff{arrival: p.received.arrival}
	if len(p.buf) > 0 {
		// The buffer is passed on, not copied, so that an unclosed quote grows one buffer and not every worker's.
		next.unfinished, p.buf = p.buf, nil
	}
	p.after <- next
	if p.stream == nil {
		p.file.advance(p.to - p.from)
	}
	if rows == 0 && !p.isFirst {
		return nil
	}
	return p.emitRows(rows, arrival)
}

// parseEnd parses the last records of a text, and returns its trailer.
func (p *parser) parseEnd(ctx context.Context, isWholeFile bool) ([]byte, error) {
	if !p.endsFile() {
		if err := p.parseLines(ctx, len(p.buf), false); err != nil || len(p.buf) == 0 {
			return nil, err
		}
		return nil, p.fail(ctx, func(line int64) error {
			return fault.Data("line %d: a quoted field runs past the place where the file was split: mend it, or read the file whole", line)
		})
	}
	found, err := p.FindTrailer(p.buf, isWholeFile)
	if err != nil {
		return nil, p.fail(ctx, func(int64) error { return err })
	}
	if err := p.parseLines(ctx, found.Start, true); err != nil {
		return nil, err
	}
	if found.Note != "" {
		p.notes = append(p.notes, found.Note)
	}
	for at := 0; at < len(p.buf); p.lines++ {
		p.skipLine(p.lines, found.Why)
		_, at = p.Line(p.buf, at)
	}
	trailer := p.buf
	p.buf = p.buf[:0]
	return trailer, nil
}

func (p *parser) endText(trailer []byte) error {
	if p.file.report.SkippedLines += p.skipCount; p.skipCount > 0 {
		p.warn(describeSkips(p.skipped, p.skipCount))
	}
	if p.worker.run.CheckTrailer {
		return dialect.CheckCount(trailer, p.records)
	}
	return nil
}

func (p *parser) skipLine(line int64, why string) {
	p.skips = dialect.AddSkip(p.skips, dialect.Skip{Line: line, Lines: 1, Why: why})
}

func (p *parser) reject(line int64, raw []byte, reason string) {
	p.bad = append(p.bad, quarantine.Record{File: p.name, Line: line, Reason: reason, Raw: slices.Clone(raw), Header: p.Header})
	p.badBytes += len(raw)
}

func (p *parser) warnAt(topic string, line int64, before, after string) {
	if !slices.ContainsFunc(p.lineWarnings, func(r lineWarning) bool { return r.topic == topic }) {
		p.lineWarnings = append(p.lineWarnings, lineWarning{topic, before, after, line})
	}
}

func (p *parser) note(note string) {
	if !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}
