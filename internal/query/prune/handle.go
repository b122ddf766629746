package prune

import (
	"context"
	"slices"
	"sync"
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
	// borrowed is set if the cache is another handle's.
	borrowed bool

	// earlier has views that [Handle.At] opened while base was the newest. It is an
	// array, as stripecache.Cache is promised to be comparable.
	mu      sync.Mutex
	base    *View
	earlier [keptViews]*View
}

// keptViews allows for a few queries that run on different earlier snapshots.
const keptViews = 4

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
	s, err := h.find(ctx, latest, number, at)
	if err != nil {
		return err
	}
	h.outdated = mayHaveMoved(s, latest)
	h.pinned, err = h.cache.Open(ctx, s)
	return err
}

func mayHaveMoved(s, latest *snapshot.Snapshot) bool {
	return s.Number < latest.Number && (!s.Definition.Adopted || slices.Contains(latest.Features, snapshot.FeatureSwaps))
}

// Staying returns a handle that stays on a view from [Handle.At], and shares the cache.
func (h *Handle) Staying(v *View) *Handle {
	return &Handle{store: h.store, cache: h.cache, pinned: v, outdated: h.outdated || mayHaveMoved(v.Snapshot, h.View().Snapshot), borrowed: true}
}

func (h *Handle) find(ctx context.Context, latest *snapshot.Snapshot, number int64, at time.Time) (*snapshot.Snapshot, error) {
	if number != 0 {
		return snapshot.At(ctx, h.store, latest, number)
	}
	return snapshot.AtTime(ctx, h.store, latest, at)
}

// At returns the snapshot of a number, the last one by a time or, given neither, [Handle.View].
// It knows of none later than that.
func (h *Handle) At(ctx context.Context, number int64, at time.Time) (*View, error) {
	newest := h.View()
	if number == newest.Snapshot.Number || number == 0 && at.IsZero() {
		return newest, nil
	}
	if v := h.recall(newest, number); v != nil {
		return v, nil
	}
	s, err := h.find(ctx, newest.Snapshot, number, at)
	if err != nil {
		return nil, err
	}
	v, err := h.cache.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.base == newest {
		copy(h.earlier[1:], h.earlier[:])
		h.earlier[0] = v
	}
	return v, nil
}

// recall forgets every view when there is a new snapshot, which may have expired them.
func (h *Handle) recall(newest *View, number int64) *View {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.base != newest {
		h.base, h.earlier = newest, [keptViews]*View{}
	}
	for _, v := range h.earlier {
		if v != nil && v.Snapshot.Number == number {
			return v
		}
	}
	return nil
}

// Resize changes the cache's budget of memory.
func (h *Handle) Resize(bytes int64) { h.cache.memory.UpdateMaxCost(bytes) }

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
func (h *Handle) Close() {
	if !h.borrowed {
		h.cache.Close()
	}
}
