package load

import (
	"context"
	"iter"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/storage"
)

// Batches loads rows from memory in one commit.
func Batches(ctx context.Context, store storage.Store, batches iter.Seq2[*column.Batch, error], settings Settings, events Events) (*Result, error) {
	l, err := Begin(ctx, store, settings, events)
	if err != nil {
		return nil, err
	}
	if l.readsEvents() {
		return nil, l.Txn.End(ctx, fault.Usage("a table of change events takes them as JSON Lines, and no batches of rows"))
	}
	intake := new(Intake)
	result, err := l.Run(ctx, func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		sieve, err := l.newSieve(ctx)
		if err != nil {
			return err
		}
		defer sieve.settle(intake, nil)
		feeder := batchFeeder{chunkBytes: l.Config.Budget.ChunkBytes(), emit: l.Related(sieve.before(ctx, emit))}
		for batch, err := range batches {
			if err == nil {
				err = ctx.Err()
			}
			if err == nil {
				err = checkBatch(batch)
			}
			if err == nil {
				err = feeder.add(batch)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, intake, Record{})
	return result, l.Txn.End(ctx, err)
}

// batchFeeder cuts batches into chunks that fit the budget.
type batchFeeder struct {
	chunkBytes int
	emit       func(int, shape.Chunk) error
	schema     *column.Schema
	shape      *shape.Shape
	arrival    int64
}

func (f *batchFeeder) add(batch *column.Batch) error {
	if f.schema == nil || !f.schema.Equal(batch.Schema) {
		f.schema, f.shape = batch.Schema, shape.Of(batch.Schema)
		f.shape.Origin, f.shape.First = "a batch", f.arrival
	}
	step := batch.Len/(extsort.Weight(batch.Columns)/f.chunkBytes+1) + 1
	for from := 0; from == 0 || from < batch.Len; from += step {
		part := batch.Slice(from, min(from+step, batch.Len))
		if err := f.emit(0, shape.Chunk{Shape: f.shape, Batch: part, Arrival: f.arrival}); err != nil {
			return err
		}
		f.arrival += int64(part.Len)
	}
	return nil
}

func checkBatch(batch *column.Batch) error {
	if batch == nil || batch.Schema == nil || len(batch.Columns) != len(batch.Schema.Fields) {
		return fault.Usage("a batch needs a schema, and a vector for each of its columns")
	}
	for i, field := range batch.Schema.Fields {
		if v := batch.Columns[i]; v == nil || v.Len != batch.Len || !v.Type.Equal(field.Type) {
			return fault.Usage("column %q of a batch does not hold %d values of type %s: set the batch's Len", field.Name, batch.Len, field.Type)
		}
		if clock.Marked(batch.Columns[i]) {
			return fault.Usage("column %q of a batch has a time whose nanoseconds are not from 0 to 999,999,999", field.Name)
		}
	}
	return nil
}
