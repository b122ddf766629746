package join

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/spill"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

const (
	minParts, maxParts = 16, 1024
	// partSlack allows for strings that are longer than the estimate takes them to be.
	partSlack = 8
)

// gathered is one side's rows so far: in memory or, once they pass a budget, in parts by the hash of their keys.
type gathered struct {
	*buildSide
	run    *execution
	budget int64
	parts  *spill.Buckets
	keys   *keyMaker
}

func (e *execution) gather(in *input, budget int64) *gathered {
	return &gathered{buildSide: newBuildSide(in), run: e, budget: budget, keys: e.newKeyMaker(in)}
}

func (g *gathered) add(b *column.Batch) error {
	return coded.InPieces(b, func(b *column.Batch) error {
		if g.parts != nil {
			return g.scatter(b)
		}
		if g.batch.AppendRange(b, 0, b.Len); g.exceeds(g.budget) {
			return g.spill()
		}
		return nil
	})
}

func (g *gathered) scatter(b *column.Batch) error {
	keys, err := g.keys.keys(b)
	if err != nil {
		return err
	}
	return g.parts.Scatter(b, []*column.Vector{keys}, 0)
}

// spill moves the rows to their parts, of which both sides have as many.
func (g *gathered) spill() error {
	if g.parts != nil {
		return nil
	}
	e := g.run
	smaller, _ := e.bySize()
	wanted := min(max(partSlack*smaller.rows*smaller.rowBytes()/e.Memory, minParts), maxParts)
	g.parts = spill.New(g.batch.Schema, spill.Fitting(e.Memory/8, int(wanted)), e.Memory/8, e.SpillDir)
	return g.drainMemory(func(b *column.Batch) error { return coded.InPieces(b, g.scatter) })
}

func (g *gathered) drainMemory(emit func(*column.Batch) error) (err error) {
	rows := g.batch
	g.batch = g.newBatch()
	for from := 0; from < rows.Len && err == nil; from += keysAtOnce {
		err = emit(rows.Slice(from, min(from+keysAtOnce, rows.Len)))
	}
	return err
}

// drain emits the rows, and frees those in memory.
func (g *gathered) drain(ctx context.Context, emit func(*column.Batch) error) error {
	err := g.drainMemory(emit)
	for i := 0; g.parts != nil && i < g.parts.Len() && err == nil; i++ {
		err = g.parts.Read(ctx, i, emit)
	}
	return err
}

func (g *gathered) close() { g.parts.Close() }
