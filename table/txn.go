package table

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// beginOnTable begins a transaction on a table that must exist.
func beginOnTable(ctx context.Context, store storage.Store, operation string, warn func(string)) (*commit.Txn, error) {
	txn, err := commit.Begin(ctx, store, operation, warn)
	if err == nil && txn.Base == nil {
		return nil, fmt.Errorf("%w at %s", snapshot.ErrNoTable, store.Location())
	}
	return txn, err
}

// inTxn does some work in a transaction on such a table, and again while other writers overtake it.
func inTxn[T any](ctx context.Context, store storage.Store, operation string, warn func(string), work func(*commit.Txn) (T, error)) (result T, err error) {
	err = commit.Restarting(ctx, func() error {
		txn, err := beginOnTable(ctx, store, operation, warn)
		if err != nil {
			return err
		}
		result, err = work(txn)
		return txn.End(ctx, err)
	})
	return result, err
}

// onNewest does some work on the newest snapshot, and again if other writers overtake it or vacuum what it reads.
func onNewest(ctx context.Context, store storage.Store, work func(*snapshot.Snapshot) error) error {
	return commit.Restarting(ctx, func() error {
		newest, err := snapshot.Latest(ctx, store)
		if err == nil {
			err = work(newest)
		}
		return commit.Explain(ctx, store, newest, err)
	})
}
