package optimize

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
)

// trial is the result of rewriting some of a sample's rows.
type trial struct {
	rows, keys, bytes float64
	// fields has the bytes of each field's values.
	fields []float64
}

// model gives the cost of rewriting any number of rows that are like a sample's.
type model struct {
	// key is the number of the field that the rows are sorted by, or -1.
	key  int
	keys *keyGrowth
	// trials are of all of the sample, of its first half, of its first quarter, and so on.
	trials []trial
	// perRow and perKey are the bytes that one more row and one more distinct key add.
	perRow, perKey float64
	// elapsed is the time to rewrite and prove all of the sample.
	elapsed time.Duration
}

// measure rewrites a sample, which is in the rewriter's store, at several sizes.
func (w rewriter) measure(ctx context.Context, g *group) (*model, error) {
	const fewestRows = 32
	all := g.firstRows(w.store, math.MaxInt64)
	def, planned := fitPlan(w.plan, g.schema)
	if !planned {
		own, err := pipeline.Choose(ctx, all, pipeline.Config{Table: def, Budget: w.budget})
		if err != nil {
			return nil, err
		}
		w.plan.Key, w.plan.Sort, w.plan.Bloom = own.Key, own.Sort, own.Bloom
	}
	m := &model{key: g.schema.Index(w.plan.Key)}
	staged, began := new(staging), time.Now()
	read, err := w.write(ctx, g, staged)
	if err == nil {
		err = w.prove(ctx, g, read, staged.files)
	}
	m.elapsed = time.Since(began)
	if err != nil {
		return nil, err
	}
	m.keys = new(keyGrowth)
	count := m.keys.counter(max(m.key, 0))
	if err := all(ctx, func(_ int, chunk shape.Chunk) error { return count(chunk.Batch) }); err != nil {
		return nil, err
	}
	whole, err := w.weigh(ctx, g, staged, m.keys)
	if err != nil {
		return nil, err
	}
	m.trials = []trial{whole}
	for rows := g.rows / 2; rows >= fewestRows; rows /= 2 {
		t, err := w.try(ctx, g, m.key, rows, func(uint64) bool { return true })
		if err != nil {
			return nil, err
		}
		m.trials = append(m.trials, t)
	}
	// Half of the keys have about as many rows as the first half has, but fewer keys. That sets the two costs apart.
	dense, err := w.try(ctx, g, m.key, g.rows, func(key uint64) bool { return mix(key, nullCode)&(1<<32) == 0 })
	m.fit(dense)
	return m, err
}

// try rewrites those of the first rows that keep chooses by the hash of their key.
func (w rewriter) try(ctx context.Context, g *group, key int, first int64, keep func(key uint64) bool) (trial, error) {
	key = max(key, 0)
	keys, kept := new(keyGrowth), column.NewBatch(g.schema)
	count := keys.counter(key)
	var hasher vectorHasher
	var rows []int32
	feed := func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		return unlessEnough(g.firstRows(w.store, math.MaxInt64)(ctx, func(worker int, chunk shape.Chunk) error {
			if chunk.Arrival >= first {
				return errEnough
			}
			rows = rows[:0]
			for i, hash := range hasher.members(chunk.Batch.Columns[key:key+1], chunk.Batch.Len) {
				if chunk.Arrival+int64(i) < first && keep(hash) {
					rows = append(rows, int32(i))
				}
			}
			if len(rows) == 0 {
				return nil
			}
			kept.Reset()
			kept.AppendRows(chunk.Batch, rows)
			chunk.Batch = kept
			return errors.Join(count(kept), emit(worker, chunk))
		}))
	}
	staged := new(staging)
	if _, err := pipeline.Run(ctx, w.store, feed, w.config(g, staged)); err != nil {
		return trial{}, err
	}
	return w.weigh(ctx, g, staged, keys)
}

// weigh describes the files of a trial, and deletes them.
func (w rewriter) weigh(ctx context.Context, g *group, staged *staging, keys *keyGrowth) (trial, error) {
	last := keys.marks[len(keys.marks)-1]
	t := trial{rows: last.rows, keys: last.keys, bytes: float64(sizeOf(staged.files)), fields: make([]float64, len(g.schema.Fields))}
	for _, f := range staged.files {
		o, err := readOutline(ctx, w.store, f)
		if err != nil {
			return t, err
		}
		for field, width := range o.widths {
			t.fields[field] += width * float64(o.rows)
		}
	}
	return t, commit.ForEach(ctx, staged.names, w.store.Delete)
}

// fit finds the two costs from what the whole sample adds to each of its halves.
func (m *model) fit(dense trial) {
	whole := m.trials[0]
	if len(m.trials) < 2 {
		m.perRow = whole.bytes / whole.rows
		return
	}
	first := m.trials[1]
	rows, keys, bytes := whole.rows-first.rows, whole.keys-first.keys, whole.bytes-first.bytes
	rows2, keys2, bytes2 := whole.rows-dense.rows, whole.keys-dense.keys, whole.bytes-dense.bytes
	// A few keys cannot be halved fairly, and cost next to nothing.
	const fewKeys = 100
	if apart := rows*keys2 - rows2*keys; apart > 0 && whole.keys-2*keys > fewKeys {
		m.perKey = min(max(0, (rows*bytes2-rows2*bytes)/apart), bytes/(keys+1))
	}
	m.perRow = max(0, bytes-m.perKey*keys) / rows
}

// bytes returns the size of so many rows, whose keys grow as given.
func (m *model) bytes(rows float64, keys *keyGrowth) float64 {
	whole := m.trials[0]
	if rows >= whole.rows {
		return whole.bytes + m.perRow*(rows-whole.rows) + m.perKey*(keys.at(rows)-whole.keys)
	}
	i := slices.IndexFunc(m.trials, func(t trial) bool { return t.rows <= rows })
	if i < 0 {
		return m.trials[len(m.trials)-1].bytes
	}
	low, high := m.trials[i], m.trials[i-1]
	between := low.bytes * math.Pow(high.bytes/low.bytes, math.Log(rows/low.rows)/math.Log(high.rows/low.rows))
	return between + m.perKey*(keys.at(rows)-m.keys.at(rows))
}
