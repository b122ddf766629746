package ingest

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// sighting is how a loaded file was found: with a change, or with nil as it was loaded.
type sighting struct {
	// loaded is the snapshot of the file's entry.
	loaded int64
	change *ledger.Change
}

// sawChange notes a version that stays unloaded. It waits for the file to settle, or each look would be a commit.
func (g *Ingester) sawChange(s *listing, p source.Piece, entry ledger.Entry, note string) {
	had := entry.Changed
	if known := had != nil && had.Size == p.Size && had.Version == p.Version && (note == "" || note == had.Note); !known && g.hasSettled(p) {
		s.seen[p.Location] = sighting{entry.Snapshot, &ledger.Change{Size: p.Size, Version: p.Version, Note: note}}
	}
}

// sawOriginal notes that a file is as it was loaded.
func (s *listing) sawOriginal(entry ledger.Entry) {
	if entry.Changed != nil {
		s.seen[entry.File] = sighting{loaded: entry.Snapshot}
	}
}

// recordSightings tells the ledger which files have changed, so that `status` can without looking at the sources.
func (g *Ingester) recordSightings(ctx context.Context, seen map[string]sighting) error {
	if len(seen) == 0 {
		return nil
	}
	txn, err := commit.Begin(ctx, g.store, snapshot.Ingest, g.Events.Warn)
	if err != nil {
		return err
	}
	reader := ledger.NewReader(txn.Store())
	_, err = txn.Commit(ctx, func(a *commit.Attempt) error {
		recorded, err := reader.Files(ctx, a.Next.Ledger, slices.Collect(maps.Keys(seen)))
		if err != nil {
			return err
		}
		var entries []ledger.Entry
		for file, entry := range recorded {
			if entry.Snapshot != seen[file].loaded {
				continue // It has been loaded again.
			}
			if entry.Changed = seen[file].change; entry.Changed != nil {
				entry.Changed.Time = a.Next.Time
			}
			entries = append(entries, entry)
		}
		if len(entries) == 0 {
			return commit.ErrNothing
		}
		a.Describe("note which loaded files have changed")
		a.Count("source_files", int64(len(entries)))
		a.Next.Ledger, err = reader.Add(ctx, a.Next.Ledger, snapshot.NewID(), a.Next.Number, entries, "")
		return err
	})
	if errors.Is(err, commit.ErrNothing) {
		err = nil
	}
	return txn.End(ctx, err)
}
