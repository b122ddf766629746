package optimize

import (
	"bytes"
	"context"
	"errors"
	"math"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

// This file rewrites parts of a sample for real, in memory.

// trial is the result of rewriting some of a sample's rows.
type trial struct {
	rows, bytes, seconds float64
	keys                 *keyGrowth
	// fields has the bytes of each field's values.
	fields []float64
}

// visitor is given batches in order, and may not keep them.
type visitor func(*column.Batch) error

// storeRows returns a group like g, whose one new file has the rows that fill gives.
func storeRows(ctx context.Context, store storage.Store, g *group, compression orcwriter.Compression, fill func(visitor) error) (*group, error) {
	const stripeSize = 2 << 20
	var stored bytes.Buffer
	writer, err := orcwriter.New(&stored, g.schema,
		orcwriter.Options{Compression: compression, Effort: orcwriter.EffortFast, StripeSize: stripeSize, AsStored: &g.timekeeping})
	if err != nil {
		return nil, err
	}
	rows := &group{schema: g.schema, timekeeping: g.timekeeping}
	err = fill(func(batch *column.Batch) error {
		rows.rows += int64(batch.Len)
		return writer.Write(batch)
	})
	if err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	rows.files = []segment.Source{{Path: snapshot.NewID(), Size: int64(stored.Len())}}
	return rows, store.Put(ctx, rows.files[0].Path, stored.Bytes())
}

// visitRows ends after so many rows.
func (g *group) visitRows(ctx context.Context, store storage.Store, rows int64, visit visitor) error {
	return unlessEnough(g.firstRows(store, math.MaxInt64)(ctx, func(_ int, chunk shape.Chunk) error {
		if chunk.Arrival >= rows {
			return errEnough
		}
		return visit(chunk.Batch.Slice(0, int(min(int64(chunk.Batch.Len), rows-chunk.Arrival))))
	}))
}

// bench runs trials on a sample in the rewriter's store.
type bench struct {
	rewriter
	sample *group
	// compression makes a trial's input about as slow to read as the originals.
	compression orcwriter.Compression
	// key is the number of the field that the rows are sorted by.
	key int
}

func (b bench) measure(ctx context.Context) (*model, error) {
	const fewestRows, mostHashes = 32, 1 << 21
	if def, planned := fitPlan(b.plan, b.sample.schema); !planned {
		own, err := pipeline.Choose(ctx, b.sample.firstRows(b.store, math.MaxInt64), pipeline.Config{Table: def, Budget: b.budget})
		if err != nil {
			return nil, err
		}
		b.plan.Key, b.plan.Sort, b.plan.Bloom = own.Key, own.Sort, own.Bloom
	}
	b.key = max(0, b.sample.schema.Index(b.plan.Key))
	// This one comes first, so that the timed ones find their buffers made.
	halfOfKeys, _, err := b.try(ctx, b.sample.rows, func(key uint64) bool { return mix(key, nullCode)&(1<<32) == 0 })
	if err != nil {
		return nil, err
	}
	m := &model{fineValues: new(keyGrowth)}
	for rows := b.sample.rows; len(m.trials) == 0 || rows >= fewestRows; rows /= 2 {
		t, sorted, err := b.try(ctx, rows, func(uint64) bool { return true })
		if err != nil {
			return nil, err
		}
		if m.trials = append(m.trials, t); rows == b.sample.rows {
			hashes, err := sorted.hashFirstRows(ctx, b.store, min(mostHashes, b.budget.Memory/256))
			if err != nil {
				return nil, err
			}
			m.key, m.fine = hashes.entities(b.key, t)
		}
	}
	if err := b.sample.visitRows(ctx, b.store, b.sample.rows, m.fineValues.counter(m.fine.field)); err != nil {
		return nil, err
	}
	m.fit(halfOfKeys)
	return m, nil
}

// try rewrites and proves those of the first rows that keep chooses by the hash of their key.
func (b bench) try(ctx context.Context, first int64, keep func(key uint64) bool) (_ trial, sorted *group, _ error) {
	t := trial{keys: new(keyGrowth), fields: make([]float64, len(b.sample.schema.Fields))}
	count, kept := t.keys.counter(b.key), column.NewBatch(b.sample.schema)
	var hasher vectorHasher
	var rows []int32
	input, err := storeRows(ctx, b.store, b.sample, b.compression, func(write visitor) error {
		return b.sample.visitRows(ctx, b.store, first, func(batch *column.Batch) error {
			rows = rows[:0]
			for i, hash := range hasher.members(batch.Columns[b.key:b.key+1], batch.Len) {
				if keep(hash) {
					rows = append(rows, int32(i))
				}
			}
			kept.Reset()
			kept.AppendRows(batch, rows)
			return errors.Join(count(kept), write(kept))
		})
	})
	if err != nil {
		return t, nil, err
	}
	staged, began := new(staging), time.Now()
	if err := b.rewriteInto(ctx, staged, input.files, new(rewritten)); err != nil {
		return t, nil, err
	}
	t.rows, t.bytes, t.seconds = float64(input.rows), float64(sizeOf(staged.files)), time.Since(began).Seconds()
	for _, f := range staged.files {
		o, err := readOutline(ctx, b.store, f)
		if err != nil {
			return t, nil, err
		}
		for field, width := range o.widths {
			t.fields[field] += width * float64(o.rows)
		}
	}
	return t, &group{schema: input.schema, timekeeping: input.timekeeping, files: staged.files}, b.store.Delete(ctx, input.files[0].Path)
}
