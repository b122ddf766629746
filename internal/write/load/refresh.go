package load

import (
	"cmp"
	"context"
	"errors"
	"sync"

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
	// Exchange, which only an append has, changes earlier rows. It runs while the others are loaded.
	Exchange func(ctx context.Context) (*edit.Exchanged, error)
	// Erases is set if a source has erased values since the last refresh.
	Erases bool

	exchanged func() (*edit.Exchanged, error)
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
	if l.refresh = r; r.Exchange == nil {
		return r.load(ctx, l)
	}
	ctx, stop := context.WithCancelCause(ctx)
	r.exchanged = sync.OnceValues(func() (*edit.Exchanged, error) {
		exchanged, err := r.Exchange(ctx)
		if err != nil {
			stop(err)
		}
		return exchanged, err
	})
	var exchanging sync.WaitGroup
	defer exchanging.Wait()
	defer stop(nil)
	exchanging.Go(func() { _, _ = r.exchanged() }) // The load takes the outcome.
	result, err := r.load(ctx, l)
	if errors.Is(err, context.Canceled) && !errors.Is(err, commit.ErrUnknown) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

// takeExchange adds to the change what has become of the earlier rows.
func (r *Refresh) takeExchange(c *change, result *Result) error {
	exchanged, err := r.exchanged()
	if err != nil {
		return err
	}
	c.added, c.dropped, c.features = append(c.added, exchanged.Added...), exchanged.Dropped, append(c.features, exchanged.Features...)
	result.Rows, result.Replaced = result.Rows+exchanged.Inserted, exchanged.Deleted
	return nil
}

func (r *Refresh) load(ctx context.Context, l *Load) (*Result, error) {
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
