package join

import (
	"cmp"
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// leastMemory keeps the joins deep in a chain from spilling a few rows.
const leastMemory = 4 << 20

// hash keeps one side's rows in a hash table, and streams the other past it. If the side that it reads first
// grows too large, it turns to the other, and if that does too, to the disk.
//
// Each side is run once. It may be a join itself, and a second run would double at each step of a chain.
func (e *execution) hash(ctx context.Context, emit func(*column.Batch) error) error {
	smaller, _ := e.bySize()
	first := e.gather(cmp.Or(e.selective, smaller), e.Memory*3/4)
	defer first.close()
	second := e.gather(e.other(first.input), e.Memory*3/8)
	defer second.close()
	memory := e.Memory / 4
	if first.Table == nil {
		first.budget, memory = e.Memory/2, max(e.Memory/2, min(e.Memory, leastMemory))
	}
	var turned bool
	var streaming *pairer
	err := first.Run(ctx, e.request(first.input, memory), func(b *column.Batch) (err error) {
		if streaming != nil {
			return streaming.pair(b)
		}
		outgrown := first.input != smaller && int64(first.batch.Len) > second.rows
		if err := first.add(b); err != nil || turned || first.parts == nil && !outgrown {
			return err
		}
		turned = true
		streaming, err = e.turn(ctx, first, second, emit)
		return err
	})
	switch {
	case err != nil:
		return err
	case streaming != nil:
		return streaming.finish()
	case !turned:
		return e.streamPast(ctx, first.buildSide, emit)
	}
	if err := first.spill(); err != nil {
		return err
	}
	return e.joinParts(ctx, first, second, emit)
}

func (e *execution) request(in *input, memory int64) scan.Request {
	return scan.Request{Filter: in.filter, Columns: in.columns, Memory: max(1, memory), Threads: e.Threads}
}

// streamPast runs the other side, pruned by the keys of the one in memory.
func (e *execution) streamPast(ctx context.Context, h *buildSide, emit func(*column.Batch) error) error {
	stream := e.other(h.input)
	// The stream may be another join, which can use all that this one has left.
	request := e.request(stream, max(e.Memory/4, e.Memory-h.size()))
	if keys := NewKeys(h.keyType, e.keyLimit()); e.mayRestrict(stream) && keys.Add(h.batch.Columns[0]) == nil {
		request.Filter = filter.AllOf(stream.among(keys), stream.filter)
	}
	p, err := e.newPairer(ctx, h, emit)
	if err != nil {
		return err
	}
	if err := stream.Run(ctx, request, p.pair); err != nil {
		return err
	}
	return p.finish()
}

// turn reads the second side. If that fits, it joins the first side's rows so far, and returns what joins the rest.
func (e *execution) turn(ctx context.Context, first, second *gathered, emit func(*column.Batch) error) (*pairer, error) {
	if first.size() > e.Memory/8 {
		if err := first.spill(); err != nil {
			return nil, err
		}
	}
	if err := second.Run(ctx, e.request(second.input, e.Memory/8), second.add); err != nil || second.parts != nil {
		return nil, err
	}
	p, err := e.newPairer(ctx, second.buildSide, emit)
	if err != nil {
		return nil, err
	}
	return p, first.drain(ctx, p.pair)
}

// joinParts joins the rows that both sides have spilled, one part at a time.
func (e *execution) joinParts(ctx context.Context, a, b *gathered, emit func(*column.Batch) error) error {
	for i := range a.parts.Len() {
		build := b.input
		if a.parts.Rows(i)*a.rowBytes() < b.parts.Rows(i)*b.rowBytes() {
			build = a.input
		}
		part := partJoin{execution: e, build: newBuildSide(build), budget: e.Memory / 2, emit: emit}
		part.read = func(in *input, emit func(*column.Batch) error) error {
			if in == a.input {
				return a.parts.Read(ctx, i, emit)
			}
			return b.parts.Read(ctx, i, emit)
		}
		if err := part.run(ctx); err != nil {
			return err
		}
	}
	return nil
}
