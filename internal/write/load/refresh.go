package load

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/storage"
)

// Refresh is one commit of a fact.
type Refresh struct {
	Schema *column.Schema
	// Rows emits those to add. Their times are in the fact's zone, and know their pass.
	Rows func(ctx context.Context, emit func(*column.Batch) error) error
	// Removed has been worked out from the transaction's base. Only an append has it.
	Removed edit.Removed
}

// BeginRefresh starts the one kind of transaction that may change a fact's rows.
func BeginRefresh(ctx context.Context, store storage.Store, events Events) (*commit.Txn, error) {
	return begin(ctx, store, snapshot.Refresh, events)
}

// Commit publishes the rows with the settings' positions, which replace the fact's. It fails with a
// conflict if another writer has changed those. The caller must end the transaction.
func (r *Refresh) Commit(ctx context.Context, txn *commit.Txn, settings Settings, events Events) (*Result, error) {
	settings.Force = true // The query decides which partitions there are.
	l, err := newLoad(txn, settings, nil, events)
	if err != nil {
		return nil, err
	}
	l.refresh = r
	return l.Run(ctx, func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		feeder := batchFeeder{chunkBytes: l.Config.Budget.ChunkBytes(), emit: emit}
		// Even no rows have columns.
		if err := feeder.add(column.NewBatch(r.Schema)); err != nil {
			return err
		}
		return r.Rows(ctx, func(b *column.Batch) error {
			return feeder.add(&column.Batch{Schema: r.Schema, Len: b.Len, Columns: b.Columns})
		})
	}, new(Intake), Record{})
}
