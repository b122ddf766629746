package join

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
)

// pairsPerBatch bounds a joined batch, however hot its key, unless it is as long as the streamed one.
const pairsPerBatch = 4096

// pairer joins streamed batches with the build side's rows.
type pairer struct {
	*execution
	// ctx is checked at each batch, as a hot key may give billions of rows between two reads.
	ctx   context.Context
	build *buildSide
	emit  func(*column.Batch) error
	// buildMatched marks the build side's rows that found a partner, if the others are kept.
	buildMatched []bool
	// If the build side does not fit in memory, it comes in parts, and the other side is
	// read once for each. everMatched marks the streamed rows that matched in an earlier part.
	everMatched *bitSet
	lastPart    bool
	streamed    int64

	sources    [2]*column.Batch
	streamKeys *keyMaker
	found      []span
	pairs      [2][]int32
	// oneEach is set if the pairs have every streamed row in turn, and so do not list them.
	oneEach bool
	// counted is the pairs so far, if only their number is wanted.
	counted   int
	batch     *column.Batch
	passed    *column.Batch
	evaluator filter.Evaluator
}

type bitSet []uint64

func (s *bitSet) set(i int64) {
	for int64(len(*s)) <= i>>6 {
		*s = append(*s, 0)
	}
	(*s)[i>>6] |= 1 << (i & 63)
}

func (s *bitSet) has(i int64) bool {
	return s != nil && i>>6 < int64(len(*s)) && (*s)[i>>6]&(1<<(i&63)) != 0
}

func (e *execution) newPairer(ctx context.Context, h *buildSide, emit func(*column.Batch) error) (*pairer, error) {
	p := &pairer{
		execution: e, ctx: ctx, build: h, emit: emit, lastPart: true,
		streamKeys: e.newKeyMaker(e.other(h.input)), batch: column.NewBatch(e.joined), passed: column.NewBatch(e.output),
	}
	if p.sources[h.side] = h.batch; h.keep {
		p.buildMatched = make([]bool, h.batch.Len)
	}
	return p, h.arrange(e.Join)
}

// pair joins one streamed batch.
func (p *pairer) pair(b *column.Batch) error {
	keys, err := p.streamKeys.keys(b)
	if err != nil {
		return err
	}
	stream := p.other(p.build.input)
	p.sources[stream.side] = b
	p.found = slices.Grow(p.found[:0], b.Len)[:b.Len]
	p.build.index.find(keys, p.found)
	if p.pairOneEach(stream.keep) {
		p.streamed += int64(b.Len)
		return p.flush()
	}
	for i, found := range p.found {
		partners := p.build.order[found.from:found.to]
		switch row := p.streamed + int64(i); {
		case len(partners) == 0 && stream.keep && p.lastPart && !p.everMatched.has(row):
			err = p.add(int32(i), []int32{p.build.nullRow()})
		case len(partners) > 0 && stream.keep && !p.lastPart:
			p.everMatched.set(row)
			fallthrough
		default:
			err = p.add(int32(i), partners)
		}
		if err != nil {
			return err
		}
	}
	p.streamed += int64(b.Len)
	return p.flush()
}

// pairOneEach is the quick way for the usual batch, in which each row gives just one joined row. It reports whether this is one.
func (p *pairer) pairOneEach(keep bool) bool {
	if p.everMatched != nil && keep && (!p.lastPart || len(*p.everMatched) > 0) {
		return false
	}
	rows, order, null := slices.Grow(p.pairs[p.build.side], len(p.found))[:len(p.found)], p.build.order, p.build.nullRow()
	for i, found := range p.found {
		switch {
		case found.to-found.from == 1:
			rows[i] = order[found.from]
		case found.to == found.from && keep:
			rows[i] = null
		default:
			return false
		}
	}
	for i := 0; i < len(rows) && p.buildMatched != nil; i++ {
		p.buildMatched[rows[i]] = true
	}
	p.pairs[p.build.side], p.oneEach = rows, true
	return true
}

func (p *pairer) add(streamRow int32, partners []int32) error {
	if p.onlyCounts() {
		p.count(partners)
		return nil
	}
	buildRows, streamRows := &p.pairs[p.build.side], &p.pairs[1-p.build.side]
	for _, row := range partners {
		*buildRows, *streamRows = append(*buildRows, row), append(*streamRows, streamRow)
		if p.buildMatched != nil {
			p.buildMatched[row] = true
		}
		if len(*buildRows) == pairsPerBatch {
			if err := p.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pairer) onlyCounts() bool { return len(p.origins) == 0 }

// count takes no time for each pair, however many a hot key makes.
func (p *pairer) count(partners []int32) {
	p.counted += len(partners)
	// A key's rows are all marked at once.
	if p.buildMatched != nil && len(partners) > 0 && !p.buildMatched[partners[0]] {
		for _, row := range partners {
			p.buildMatched[row] = true
		}
	}
}

// finish emits, for an outer join, the build side's rows that found no partner.
func (p *pairer) finish() error {
	stream := p.other(p.build.input)
	nulls := stream.newBatch()
	for _, v := range nulls.Columns {
		v.AppendNulls(1)
	}
	p.sources[stream.side] = nulls
	for row, matched := range p.buildMatched {
		if matched {
			continue
		}
		if err := p.add(0, []int32{int32(row)}); err != nil {
			return err
		}
	}
	return p.flush()
}

func (p *pairer) flush() error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	p.batch.Reset()
	p.batch.Len, p.counted = len(p.pairs[p.build.side])+p.counted, 0
	for i, o := range p.origins {
		if source := p.sources[o.side].Columns[o.index]; p.oneEach && o.side != p.build.side {
			p.batch.Columns[i].AppendRange(source, 0, p.batch.Len)
		} else {
			p.batch.Columns[i].AppendRows(source, p.pairs[o.side])
		}
	}
	p.pairs[left], p.pairs[right], p.oneEach = p.pairs[left][:0], p.pairs[right][:0], false
	result := p.batch
	if p.residual != filter.All && result.Len > 0 {
		result = p.passed
		result.Reset()
		result.AppendRows(p.batch, p.evaluator.Select(p.residual, p.batch.Columns, p.batch.Len))
	}
	if result.Len == 0 {
		return nil
	}
	return p.emit(result)
}
