package server

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// asOfLatest asks for a check of the store, so that a query sees a load that has just ended.
const asOfLatest = "latest"

// served is one table of a server.
type served struct {
	*table.Table
	name  string
	store *storage.Counter
	log   *slog.Logger
	// discovered is set if the table was found in a folder, and so may go again.
	discovered bool
	// stale is set while checks for a newer snapshot fail.
	stale atomic.Bool
	// exports lets the Iceberg catalog's requests share one.
	exports singleflight.Group

	// checking is held during a check. It guards when the last one began, and its error.
	checking   chan struct{}
	checkBegan time.Time
	checkError error
}

func (s *Server) newServed(name string, store storage.Store, discovered bool) *served {
	return &served{
		name: name, store: storage.NewCounter(s.background.Watch(name, store)), log: s.options.Log.With("table", name),
		discovered: discovered, checking: make(chan struct{}, 1),
	}
}

func (t *served) index() *prune.Handle { return (*prune.Handle)(t.Cache()) }

// refresh checks for a newer snapshot. Callers that arrive during one check share the next.
func (t *served) refresh(ctx context.Context) error {
	arrival := time.Now()
	select {
	case t.checking <- struct{}{}:
		defer func() { <-t.checking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if t.checkBegan.After(arrival) {
		return t.checkError
	}
	began, before := time.Now(), t.Snapshot()
	err := t.Refresh(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.checkBegan, t.checkError = began, err
	if wasStale := t.stale.Swap(err != nil); err != nil && !wasStale {
		t.log.Warn("cannot check for a newer snapshot", "error", err)
	}
	if t.Snapshot() != before {
		t.log.Info("new snapshot", "snapshot", t.Snapshot())
	}
	return err
}

func (t *served) view(ctx context.Context, asOf string) (*prune.View, error) {
	chosen, err := t.at(ctx, asOf)
	if err != nil {
		return nil, err
	}
	return (*prune.Handle)(chosen.Cache()).View(), nil
}

// at returns the table at a snapshot. asOf is its number, a time, "latest", or empty for the newest
// that the server has seen.
func (t *served) at(ctx context.Context, asOf string) (*table.Table, error) {
	var chosen table.Options
	if asOf != asOfLatest && locate.ParseAsOf(asOf, &chosen) != nil {
		return nil, fault.Usage("%.40q is no snapshot: give its number, from 1, or a time such as 2026-03-02T10:00:00Z", asOf)
	}
	// Another server may have told the client of a snapshot that this one has yet to see.
	known := t.index().View().Snapshot
	mayBeNewer := asOf == asOfLatest || chosen.Snapshot > known.Number || chosen.Time.After(known.Time)
	if mayBeNewer && !snapshot.SeemsNewest(ctx, t.store, known) {
		if err := t.refresh(ctx); err != nil {
			return nil, err
		}
	}
	return t.At(ctx, chosen.Snapshot, chosen.Time)
}
