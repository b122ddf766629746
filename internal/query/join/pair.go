package join

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// pairsPerBatch bounds a joined batch, however hot its key.
const pairsPerBatch = 4096

// pairer joins streamed batches with held rows.
type pairer struct {
	*execution
	held *held
	emit func(*column.Batch) error
	// heldMatched marks the held rows that found a partner, if the others are kept.
	heldMatched []bool
	// When the held rows are only part of their side, the stream is read once for
	// each part. everMatched then remembers its rows' luck, until the last part.
	everMatched *bitSet
	lastPart    bool
	streamed    int64

	sources   [2]*column.Batch
	pairs     [2][]int32
	spareKeys *column.Vector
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

func (e *execution) newPairer(h *held, emit func(*column.Batch) error) (*pairer, error) {
	p := &pairer{
		execution: e, held: h, emit: emit, lastPart: true,
		spareKeys: column.NewVector(e.keyType), batch: column.NewBatch(e.joined), passed: column.NewBatch(e.output),
	}
	if p.sources[h.side] = h.batch; h.keep {
		p.heldMatched = make([]bool, h.batch.Len)
	}
	return p, h.arrange(e.Join)
}

// pair joins one streamed batch.
func (p *pairer) pair(b *column.Batch) error {
	keys, err := p.comparableKeys(b.Columns[0], p.spareKeys)
	if err != nil {
		return err
	}
	stream := p.other(p.held.input)
	p.sources[stream.side] = b
	var partners []int32
	for i := range b.Len {
		if keys.IsNull(i) {
			partners = nil
		} else if i == 0 || sortkey.Compare(keys, i, keys, i-1) != 0 {
			from, to := p.held.index.find(keys, i)
			partners = p.held.order[from:to]
		}
		switch row := p.streamed + int64(i); {
		case len(partners) == 0 && stream.keep && p.lastPart && !p.everMatched.has(row):
			err = p.add(int32(i), []int32{p.held.nullRow()})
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

func (p *pairer) add(streamRow int32, partners []int32) error {
	heldRows, streamRows := &p.pairs[p.held.side], &p.pairs[1-p.held.side]
	for _, row := range partners {
		*heldRows, *streamRows = append(*heldRows, row), append(*streamRows, streamRow)
		if p.heldMatched != nil {
			p.heldMatched[row] = true
		}
		if len(*heldRows) == pairsPerBatch {
			if err := p.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish joins the held rows that are kept without a partner with a row of nulls.
func (p *pairer) finish() error {
	stream := p.other(p.held.input)
	nulls := stream.newBatch()
	for _, v := range nulls.Columns {
		v.AppendNulls(1)
	}
	p.sources[stream.side] = nulls
	for row, matched := range p.heldMatched {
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
	p.batch.Reset()
	p.batch.Len = len(p.pairs[left])
	for i, o := range p.origins {
		p.batch.Columns[i].AppendRows(p.sources[o.side].Columns[o.index], p.pairs[o.side])
	}
	p.pairs[left], p.pairs[right] = p.pairs[left][:0], p.pairs[right][:0]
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
