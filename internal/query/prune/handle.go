package prune

import (
	"context"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Handle is an open table: a cache, and the snapshot that it follows or stays
// on. A stripecache.Cache is one, so a table.Table prunes and scans from one cache.
type Handle struct {
	store storage.Store
	cache *Cache
	// pinned is set if the handle stays on one snapshot.
	pinned   *View
	outdated bool
}

// OpenHandle opens the snapshot of a number, the last one by a time or, given
// neither, the newest. The caller must close the handle.
func OpenHandle(ctx context.Context, store storage.Store, options Options, number int64, at time.Time) (*Handle, error) {
	if number != 0 && !at.IsZero() {
		return nil, fault.Usage("choose a snapshot by number or by time, not both")
	}
	cache, err := New(store, options)
	if err != nil {
		return nil, err
	}
	h := &Handle{store: store, cache: cache}
	if number == 0 && at.IsZero() {
		err = h.Refresh(ctx)
	} else {
		err = h.pin(ctx, number, at)
	}
	if err != nil {
		cache.Close()
		return nil, err
	}
	return h, nil
}

func (h *Handle) pin(ctx context.Context, number int64, at time.Time) error {
	latest, err := snapshot.Latest(ctx, h.store)
	if err != nil {
		return err
	}
	var s *snapshot.Snapshot
	if number != 0 {
		s, err = snapshot.At(ctx, h.store, latest, number)
	} else {
		s, err = snapshot.AtTime(ctx, h.store, latest, at)
	}
	if err != nil {
		return err
	}
	h.outdated = s.Number < latest.Number && (!s.Definition.Adopted || slices.Contains(latest.Features, snapshot.FeatureSwaps))
	h.pinned, err = h.cache.Open(ctx, s)
	return err
}

// View returns the snapshot that a new query should read.
func (h *Handle) View() *View {
	if h.pinned != nil {
		return h.pinned
	}
	return h.cache.Current()
}

// Refresh moves to the newest snapshot, unless the handle stays on one.
func (h *Handle) Refresh(ctx context.Context) error {
	if h.pinned != nil {
		return nil
	}
	_, err := h.cache.Refresh(ctx)
	return err
}

// Outdated reports whether later commits may have moved the view's files.
func (h *Handle) Outdated() bool { return h.outdated }

// Store returns the table's store, which does not look for moved files.
func (h *Handle) Store() storage.Store { return h.store }

// Close frees the cache's memory.
func (h *Handle) Close() { h.cache.Close() }
