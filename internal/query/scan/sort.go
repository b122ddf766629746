package scan

import (
	"context"
	"errors"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

const (
	// With a limit of up to maxTopRows, only the best rows so far are kept.
	maxTopRows = 10_000
	// sortChunkBytes gathers small batches, which would each become a run.
	sortChunkBytes = 4 << 20
)

// Order is one level of a sort.
type Order struct {
	Column     int
	Descending bool
}

// Sort orders rows within a budget. Rows that tie keep their order.
type Sort struct {
	Schema *column.Schema
	By     []Order
	// Limit, if positive, is the most rows wanted.
	Limit    int64
	Memory   int64
	SpillDir string
}

// Run calls feed to add the rows, and then emit with them in order.
func (s Sort) Run(ctx context.Context, feed func(add func(*column.Batch) error) error, emit func(*column.Batch) error) (err error) {
	numbered, options := s.forSorter()
	sorter, form := extsort.New(options), shape.Of(numbered)
	defer func() { err = errors.Join(err, sorter.Close()) }()
	pending, chunkBytes := column.NewBatch(numbered), min(sortChunkBytes, s.Memory/8)
	var arrival int64
	flush := func() error {
		chunk := shape.Chunk{Shape: form, Batch: pending, Arrival: arrival}
		arrival += int64(pending.Len)
		defer pending.Reset()
		return sorter.Add(ctx, 0, chunk)
	}
	err = feed(func(b *column.Batch) error {
		if pending.AppendRange(b, 0, b.Len); Size(pending) < chunkBytes {
			return nil
		}
		if pending = s.top(pending); Size(pending) < chunkBytes/2 {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err != nil || arrival == 0 {
		return err
	}
	return Limit(s.Limit, emit, func(emit func(*column.Batch) error) error { return sorter.Emit(ctx, form, emit) })
}

// forSorter names the columns by position, as a result may repeat a name.
func (s Sort) forSorter() (*column.Schema, extsort.Options) {
	numbered := &column.Schema{}
	for i, f := range s.Schema.Fields {
		numbered.Fields = append(numbered.Fields, column.Field{Name: strconv.Itoa(i), Type: f.Type})
	}
	options := extsort.Options{Memory: s.Memory, SpillDir: s.SpillDir}
	for _, o := range s.By {
		options.By = append(options.By, extsort.Key{Column: strconv.Itoa(o.Column), Descending: o.Descending})
	}
	return numbered, options
}

// top drops the rows of b that a small limit rules out.
func (s Sort) top(b *column.Batch) *column.Batch {
	if s.Limit <= 0 || s.Limit > maxTopRows || int64(b.Len) <= s.Limit {
		return b
	}
	by := make([]sortkey.Column, len(s.By))
	for i, o := range s.By {
		by[i] = sortkey.Column{Vector: b.Columns[o.Column], Descending: o.Descending}
	}
	best := column.NewBatch(b.Schema)
	best.AppendRows(b, new(sortkey.Sorter).Sort(nil, b.Len, by)[:s.Limit])
	return best
}
