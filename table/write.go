package table

import (
	"context"
	"iter"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// Write is [Rewrite] for rows that the caller holds. It reads the batches once, and
// keeps no reference to one after asking for the next. They may differ in schema,
// as source files may. With [Append] and a Token, a retry after any error is harmless.
func Write(ctx context.Context, store storage.Store, batches iter.Seq2[*column.Batch, error], options RewriteOptions) (*RewriteReport, error) {
	start := time.Now()
	settings, err := options.settings()
	if err != nil {
		return nil, err
	}
	result, err := load.Batches(ctx, store, batches, settings, options.events())
	if err != nil {
		return nil, err
	}
	report := new(RewriteReport)
	report.add(result, start)
	return report, nil
}

// Batches returns the sequence of the given batches, for [Write].
func Batches(batches ...*column.Batch) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
}
