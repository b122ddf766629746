package decode

import (
	"cmp"
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// Limits on decoded data, beside those of package meta.
const (
	// MaxBatchBytes bounds the strings and list elements of one batch.
	MaxBatchBytes = 1 << 30
	// MaxDictionaryBytes bounds one column's dictionary in one stripe.
	MaxDictionaryBytes = 1 << 30
)

const (
	defaultWindow = 128 << 10
	// skipStep is how many unwanted rows are decoded at a time.
	skipStep = 1024
)

// Decoder decodes one plan after another, and keeps its buffers between them.
// The zero value is ready for Reset. It is not safe for concurrent use.
type Decoder struct {
	// Window is how many bytes of a stream are read at once, unless a chunk is
	// longer or the source is [Fetched]. Zero means 128 KiB.
	Window int
	// BatchBytes, if set, ends a batch early where strings and lists
	// would take more than about this much.
	BatchBytes int
	// Threads, with BatchBytes, is how many fields the next batch may decode at once.
	// The source must then be safe for concurrent use.
	Threads int
	// Zone, if set, asks for [clock.SecondPass] on top-level timestamps. A stripe can
	// give it only if it was written in that zone.
	Zone *clock.Zone
	// AsStored, if set, asks for dates and times as they are stored: days in the file's calendar,
	// and timestamps as instants. Every stripe must then have this timekeeping.
	AsStored *meta.Timekeeping

	plan   *Plan
	source io.ReaderAt
	root   *columnReader
	fields []*columnReader
	// discards take the rows that are decoded only to get past them.
	discards      []*column.Vector
	streams       []*stream
	buffers       []*buffers
	scratch       scratch
	threadScratch []scratch
	passes        []secondPass
	err           error

	// span is the current span, row the next row to decode, and batchRow the
	// first row of the last batch.
	span          int
	row, batchRow int64
}

// scratch is working space that the column readers share.
type scratch struct {
	ints  []int64
	bytes []byte
	// room is what is left of MaxBatchBytes.
	room int64
}

func (s *scratch) readInts(from *stream, n int) []int64 {
	s.ints = resize(s.ints, n)
	from.readInts(s.ints)
	return s.ints
}

// Reset starts on a plan. source holds the stripe's file, or at least the
// plan's ranges of it; nothing is read until Next.
func (d *Decoder) Reset(plan *Plan, source io.ReaderAt) {
	d.plan, d.source, d.err = plan, source, nil
	d.span, d.row, d.batchRow = -1, 0, 0
	d.streams, d.fields, d.discards = d.streams[:0], d.fields[:0], nil
	d.root = d.newColumnReader(plan.root)
	for _, f := range plan.fields {
		d.fields = append(d.fields, d.newTreeReader(f.columns))
	}
	if d.findPasses(); d.AsStored != nil {
		d.checkTimekeeping()
	}
}

func (d *Decoder) newStream(plan *streamPlan, encoding meta.EncodingKind) *stream {
	if len(d.streams) == len(d.buffers) {
		d.buffers = append(d.buffers, new(buffers))
	}
	s := &stream{
		plan: plan, codec: d.plan.stripe.Layout.Codec, source: d.source, window: cmp.Or(d.Window, defaultWindow),
		offset: plan.Offset, end: plan.End(), chunkOffset: -1, buffers: d.buffers[len(d.streams)],
	}
	s.signed = plan.coding == codingSigned
	s.version2 = encoding == meta.DirectV2 || encoding == meta.DictionaryV2
	d.streams = append(d.streams, s)
	return s
}

// Next replaces the content of batch with from 1 to maxRows consecutive rows,
// or returns io.EOF after the last. batch has a vector of the right type for
// each selected field. A batch never spans a gap between chosen row groups.
//
// A dictionary is new for each Reset and is never overwritten. Any other error
// names the file, the stripe and the column, and is final.
func (d *Decoder) Next(batch *column.Batch, maxRows int) error {
	batch.Reset()
	n := int(d.available(int64(max(maxRows, 1))))
	if d.err == nil {
		d.batchRow, n = d.row, d.fitting(n)
		if d.mayUseThreads(n) {
			d.decodeOnThreads(batch.Columns, n)
		} else {
			d.decode(batch.Columns, n, false)
		}
	}
	if d.err != nil {
		batch.Reset()
		return d.err
	}
	batch.Len = n
	d.markPasses(batch)
	return nil
}

// Row returns the number, within the stripe, of the first row of the last batch.
func (d *Decoder) Row() int64 { return d.batchRow }

// Skip passes over n selected rows. It returns io.EOF if fewer are left.
func (d *Decoder) Skip(n int64) error {
	for n > 0 && d.err == nil {
		step := d.available(n)
		// The next span starts with a seek, so the end of this one is as good as a gap.
		d.discard(step, d.err == nil && d.row+step == d.plan.spans[d.span].endRow)
		n -= step
	}
	return d.err
}

// available moves to the next span if need be, and returns how many of the n
// rows wanted are in the current one.
func (d *Decoder) available(n int64) int64 {
	if d.err == nil && (d.span < 0 || d.row == d.plan.spans[d.span].endRow) {
		d.nextSpan()
	}
	if d.err != nil {
		return 0
	}
	return min(n, d.plan.spans[d.span].endRow-d.row)
}

func (d *Decoder) nextSpan() {
	if d.span+1 == len(d.plan.spans) {
		d.err = io.EOF
		return
	}
	d.span++
	d.discard(d.plan.spans[d.span].firstRow-d.row, true)
	for _, s := range d.streams {
		if s.plan.extents != nil {
			s.seek(s.plan.extents[d.span])
		}
	}
}

func (d *Decoder) discard(n int64, gap bool) {
	if n > 0 && d.discards == nil {
		d.discards = column.NewBatch(d.plan.schema).Columns
	}
	for n > 0 && d.err == nil {
		step := int(min(n, skipStep))
		if !gap {
			step = d.fitting(step)
		}
		d.decode(d.discards, step, gap)
		n -= int64(step)
	}
}

// decode reads n rows into vectors. In a gap between spans it reads only the
// fields that cannot seek.
func (d *Decoder) decode(vectors []*column.Vector, n int, gap bool) {
	d.scratch.room = MaxBatchBytes
	d.row += int64(n)
	parent := d.root.presence.read(allRows(n))
	err := d.root.check()
	for i, field := range d.fields {
		if err == nil && (!gap || d.plan.fields[i].seekError != nil) {
			vectors[i].Reset()
			err = field.read(vectors[i], parent)
		}
	}
	if err != nil {
		d.err = d.plan.stripe.Wrap(err)
	}
}
