package join

import (
	"context"
	"errors"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/query/spill"
)

const (
	minParts, maxParts = 16, 1024
	// partSlack allows for strings that are longer than the estimate takes them to be.
	partSlack = 8
)

var errOverBudget = errors.New("the rows exceed the budget")

// hash reads the whole build side into memory, and streams the other past it.
func (e *execution) hash(ctx context.Context, emit func(*column.Batch) error) error {
	smaller, larger := e.bySize()
	h, err := e.readBuildSide(ctx, smaller)
	if errors.Is(err, errOverBudget) && larger.filtered {
		h, err = e.readBuildSide(ctx, larger) // its filter may pass fewer rows than its stripes suggest
	}
	if errors.Is(err, errOverBudget) {
		return e.spilled(ctx, smaller, emit)
	}
	if err != nil {
		return err
	}
	stream := e.other(h.input)
	// The stream may be another join, which can use all that this one has left.
	request := scan.Request{Filter: stream.filter, Columns: stream.columns, Memory: max(e.Memory/4, e.Memory-h.size()), Threads: e.Threads}
	if keys := NewKeys(h.keyType, e.keyLimit()); e.mayRestrict(stream) && keys.Add(h.batch.Columns[0]) == nil {
		request.Filter = filter.AllOf(stream.among(keys), stream.filter)
	}
	p, err := e.newPairer(h, emit)
	if err != nil {
		return err
	}
	if err := stream.Run(ctx, request, p.pair); err != nil {
		return err
	}
	return p.finish()
}

func (e *execution) readBuildSide(ctx context.Context, in *input) (*buildSide, error) {
	h := newBuildSide(in)
	request := scan.Request{Filter: in.filter, Columns: in.columns, Memory: e.Memory / 4, Threads: e.Threads}
	err := in.Run(ctx, request, func(b *column.Batch) error {
		if h.batch.AppendRange(b, 0, b.Len); h.exceeds(e.Memory * 3 / 4) {
			return errOverBudget
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// spilled divides both sides into parts by the hash of their keys, and joins one part at a time.
func (e *execution) spilled(ctx context.Context, smaller *input, emit func(*column.Batch) error) error {
	wanted := min(max(partSlack*smaller.rows*smaller.rowBytes()/e.Memory, minParts), maxParts)
	var parts [2]*spill.Buckets
	for s, in := range e.inputs {
		parts[s] = spill.New(in.newBatch().Schema, spill.Fitting(e.Memory/4, int(wanted)), e.Memory/4, e.SpillDir)
		defer parts[s].Close()
		maker := e.newKeyMaker(in)
		err := in.Run(ctx, scan.Request{Filter: in.filter, Columns: in.columns, Memory: e.Memory / 2, Threads: e.Threads}, func(b *column.Batch) error {
			keys, err := maker.keys(b)
			if err != nil {
				return err
			}
			return parts[s].Scatter(b, []*column.Vector{keys}, 0)
		})
		if err != nil {
			return err
		}
	}
	for i := range parts[left].Len() {
		build := e.inputs[right]
		if parts[left].Rows(i)*e.inputs[left].rowBytes() < parts[right].Rows(i)*build.rowBytes() {
			build = e.inputs[left]
		}
		part := partJoin{execution: e, build: newBuildSide(build), budget: e.Memory / 2, emit: emit}
		part.read = func(in *input, emit func(*column.Batch) error) error { return parts[in.side].Read(ctx, i, emit) }
		if err := part.run(); err != nil {
			return err
		}
	}
	return nil
}
