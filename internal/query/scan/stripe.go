package scan

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const (
	// A batch aims at batchBytes, which stays in the processor's cache. The
	// first of a stripe is short, as the rows may turn out to be huge.
	batchBytes     = 1 << 20
	firstBatchRows = 256
	// A batch of a wide table is larger, as each of its columns has a fixed cost.
	batchBytesPerColumn = 1 << 10
	maxBatchRows        = 8192
	// columnMemory allows for a column's decompressed chunks and decoded values.
	columnMemory = 192 << 10
	// limitGrowth is how fast a scan with a limit widens its reads.
	limitGrowth = 8
)

var decoders = sync.Pool{New: func() any { return new(decode.Decoder) }}

// stripeReader reads one stripe.
type stripeReader struct {
	*scanner
	stripe Stripe
	orc    decode.Stripe
	// fields has the position in the file of each column of the table, or -1.
	fields  []int
	indexes map[int]*meta.RowIndex
	indexed map[int]bool // the fields whose row indexes have been asked for
	// dictionaries are the streams that are worth caching, if they decode.
	dictionaries []decode.Range

	// reading is nil until rows are to be read.
	*reading
}

// reading is what the stripes of one task share.
type reading struct {
	fetcher   *fetcher
	decoder   *decode.Decoder
	batchRows int
	out       *Output
	// wanted is the most rows still to be sent.
	wanted int64
}

func (s *scanner) startReading(f *fetcher, out *Output) *reading {
	r := &reading{fetcher: f, decoder: decoders.Get().(*decode.Decoder), batchRows: firstBatchRows, out: out, wanted: math.MaxInt64}
	if r.decoder.Zone = s.Definition.Clock(); s.Limit > 0 {
		r.wanted = s.Limit
	}
	return r
}

func (r *reading) end() { decoders.Put(r.decoder) }

func (s *scanner) readStripe(ctx context.Context, stripe Stripe, out *Output) error {
	r, err := s.openStripe(ctx, stripe)
	if err != nil {
		return err
	}
	groups, err := r.chooseGroups(ctx)
	if err != nil || len(groups) == 0 {
		return err
	}
	step, memory := r.planSteps(len(groups))
	if err := out.Reserve(ctx, memory); err != nil {
		return err
	}
	r.reading = s.startReading(s.newFetcher(stripe.File), out)
	defer r.end()
	take := step
	if s.Limit > 0 {
		take = int(min(int64(step), 1+(s.Limit-1)/r.stride()))
	}
	for ; len(groups) > 0 && r.wanted > 0; take = min(step, take*limitGrowth) {
		take = min(take, len(groups))
		r.recallDictionaries()
		if err := r.readGroups(ctx, groups[:take]); err != nil {
			return err
		}
		r.keepDictionaries()
		r.fetcher.reset()
		groups, r.dictionaries = groups[take:], nil
	}
	return nil
}

func sendCount(out *Output, rows int64) error {
	b := out.Batch()
	b.Len = int(rows)
	return out.Send(b)
}

func (s *scanner) openStripe(ctx context.Context, stripe Stripe) (*stripeReader, error) {
	orc, err := stripe.Metadata.Open(ctx)
	if err != nil {
		return nil, err
	}
	fields, known := s.fields.Load(orc.Layout)
	if !known {
		fields = matchFields(s.Definition, s.schema, orc.Layout.Schema)
		s.fields.Store(orc.Layout, fields)
	}
	return &stripeReader{
		scanner: s, stripe: stripe, orc: orc, fields: fields.([]int),
		indexes: map[int]*meta.RowIndex{}, indexed: map[int]bool{},
	}, nil
}

func (r *stripeReader) groupCount() int { return r.orc.Layout.Groups(r.orc.Info.Rows) }

func (r *stripeReader) stride() int64 {
	if r.orc.Layout.Stride == 0 {
		return r.orc.Info.Rows
	}
	return int64(r.orc.Layout.Stride)
}

func (r *stripeReader) groupRows(g int) int64 {
	return min(r.stride(), r.orc.Info.Rows-int64(g)*r.stride())
}

// planSteps returns how many groups to read at a time, and the memory for that.
// Only a stripe that is large for the budget takes more than one step.
func (r *stripeReader) planSteps(groups int) (step int, memory int64) {
	layout := r.orc.Layout
	needed := make([]bool, len(layout.Columns))
	for _, field := range r.storedFields(append(r.stripe.Filter.Columns(), r.Columns...)) {
		for id := layout.FieldIDs[field]; id < layout.Columns[layout.FieldIDs[field]].End; id++ {
			needed[id], memory = true, memory+columnMemory
		}
	}
	var data int64
	for _, stream := range r.orc.Footer.Streams {
		switch {
		case stream.Kind > meta.StreamSecondary || !needed[stream.Column]:
		case stream.Kind == meta.StreamDictionaryData:
			memory += 5 * stream.Length // as stored, and decompressed
		default:
			data += stream.Length
		}
	}
	perGroup := 1 + data/int64(r.groupCount())
	if r.stripe.Filter != filter.All || r.stripe.File.Deleted != nil {
		perGroup += 4 * r.stride() // the numbers of the matching rows
	}
	step = int(min(int64(groups), max(1, r.Memory/4/perGroup)))
	return step, memory + int64(step)*perGroup
}

// storedFields returns the file's fields for those of the columns that it stores.
func (r *stripeReader) storedFields(columns []int) []int {
	var fields []int
	for _, c := range columns {
		if r.fields[c] >= 0 {
			fields = append(fields, r.fields[c])
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

func (r *stripeReader) loadIndexes(ctx context.Context, fields []int) error {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f int) bool { return r.indexed[f] })
	if len(fields) == 0 || r.orc.Layout.Stride == 0 {
		return nil
	}
	loaded, err := r.stripe.Metadata.RowIndexes(ctx, r.orc, fields)
	for id, index := range loaded {
		r.indexes[id] = index
	}
	for _, f := range fields {
		r.indexed[f] = true
	}
	return err
}

// start fetches some groups of some columns, and readies the decoder for them.
func (r *stripeReader) start(ctx context.Context, columns, groups []int) (*projection, error) {
	p, err := r.project(columns)
	if err != nil {
		return nil, err
	}
	plan, err := r.plan(ctx, p.fields, groups)
	if err != nil {
		return nil, err
	}
	if len(p.fields) > 0 {
		r.Tally.read(r.stripe, groups)
	}
	r.noteDictionaries(plan)
	r.decoder.BatchBytes = max(batchBytes, batchBytesPerColumn*len(p.fields))
	r.decoder.Reset(plan, &r.fetcher.Fetched)
	return p, r.fetcher.fetch(ctx, plan.Ranges())
}

func (r *stripeReader) plan(ctx context.Context, fields, groups []int) (*decode.Plan, error) {
	if len(groups) < r.groupCount() {
		if err := r.loadIndexes(ctx, fields); err != nil {
			return nil, err
		}
	}
	return decode.NewPlan(r.orc, decode.Selection{Fields: fields, Groups: groups, Indexes: r.indexes})
}

// next skips some rows, and then decodes up to limit rows into dst.
func (r *stripeReader) next(ctx context.Context, p *projection, dst *column.Batch, skip, limit int64) error {
	return withSlot(ctx, r.cores, func() error {
		if err := r.decoder.Skip(skip); err != nil {
			return err
		}
		if err := r.decoder.Next(p.stored, int(min(limit, int64(r.batchRows)))); err != nil {
			return err
		}
		r.batchRows = int(min(int64(r.BatchRows), 1+int64(r.decoder.BatchBytes)*int64(p.stored.Len)/Size(p.stored)))
		if err := p.deliver(dst); err != nil {
			return r.orc.Wrap(err)
		}
		return nil
	})
}

func (r *stripeReader) send(b *column.Batch) error {
	r.wanted -= int64(b.Len)
	return r.out.Send(b)
}

func (r *stripeReader) readGroups(ctx context.Context, groups []group) error {
	var all, undecided []int
	byRow := r.finding != nil
	for _, g := range groups {
		byRow = byRow || r.deletedIn(g.number) > 0
		if all = append(all, g.number); !g.matchesWhole {
			undecided = append(undecided, g.number)
		}
	}
	if len(undecided) == 0 && byRow {
		return r.sendMatches(ctx, r.runsOf(groups, nil))
	}
	if len(undecided) == 0 {
		return r.sendGroups(ctx, all)
	}
	if r.isLookup(groups) && len(r.Columns) > 0 {
		if err := r.prefetch(ctx, all); err != nil {
			return err
		}
	}
	matches, err := r.findMatches(ctx, undecided)
	if err != nil {
		return err
	}
	return r.sendMatches(ctx, r.runsOf(groups, matches))
}

// isLookup reports whether the groups very likely have a match, and are either next to
// each other or no more than the stripe's Guesses.
func (r *stripeReader) isLookup(groups []group) bool {
	oneRun := groups[len(groups)-1].number-groups[0].number <= 1
	return (oneRun || r.isRemote() && len(groups) <= r.stripe.Guesses) && !slices.ContainsFunc(groups, func(g group) bool { return !g.likely })
}

// prefetch saves a lookup a round trip, by fetching the output together with the
// filter's columns where a match is almost sure.
func (r *stripeReader) prefetch(ctx context.Context, groups []int) error {
	plan, err := r.plan(ctx, r.storedFields(append(r.stripe.Filter.Columns(), r.Columns...)), groups)
	if err != nil {
		return err
	}
	return r.fetcher.fetch(ctx, plan.Ranges())
}

// sendGroups sends every row of the groups.
func (r *stripeReader) sendGroups(ctx context.Context, groups []int) error {
	p, err := r.start(ctx, r.Columns, groups)
	for err == nil && r.wanted > 0 {
		b := r.out.Batch()
		if err = r.next(ctx, p, b, 0, r.wanted); err == nil {
			err = r.send(b)
		}
	}
	return ignoreEnd(err)
}

// ignoreEnd drops the decoder's bare io.EOF, and not a failed read that wraps one.
func ignoreEnd(err error) error {
	if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
		return nil
	}
	return err
}
