package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/write/fanout"
	"github.com/orcsmith/orcsmith/internal/write/load"
)

// In a fan-out, the ingester's own table is that of the rest. Before each commit, further
// ingesters bring the values' tables up to date with that commit's files.

// beginRound begins the first load of a round. If the store turns out to be a fan-out's folder, the ingester turns to its table of the rest.
func (g *Ingester) beginRound(ctx context.Context) (l *load.Load, err error) {
	if !fanout.IsAsked(g.Settings.Input) {
		if l, err = load.Begin(ctx, g.store, g.Settings, g.Events); g.isFanOut() || err == nil && l.Txn.Base != nil || err != nil && !errors.Is(err, fault.ErrConflict) {
			return l, err
		}
	}
	rest, settings, restErr := fanout.Rest(ctx, g.folder, g.Settings)
	if rest == nil && restErr == nil {
		return l, err
	}
	if l != nil {
		restErr = l.Txn.End(ctx, restErr)
	}
	if restErr != nil {
		return nil, restErr
	}
	g.store, g.Settings, g.Events.OnKey = rest, settings, nil
	return load.Begin(ctx, g.store, g.Settings, g.Events)
}

func (g *Ingester) isFanOut() bool { return g.Settings.Template != nil }

// tableName is empty outside a fan-out.
func (g *Ingester) tableName() string {
	if g.isFanOut() || g.isShare {
		return g.Settings.Input.FanOutTable
	}
	return ""
}

// fanOut loads the batch into the values' tables, if there are any. Files that it sets aside are noted, and the batch must begin again.
func (g *Ingester) fanOut(ctx context.Context, rest *load.Load, batch []source.Piece) error {
	if !g.isFanOut() || len(batch) == 0 {
		return nil
	}
	err := g.loadShares(ctx, rest, batch)
	// A mistake in the flags shows before the first commit, and is not the file's.
	isFiles := isFlaw(ctx, err) && (rest.Txn.Base != nil || !errors.Is(err, fault.ErrUsage))
	if isFiles && len(batch) == 1 && g.SetAside && rest.Settings.Correction == nil {
		g.notes(batch[0]).flaw = reasonOf(err)
		return errAgain
	}
	return err
}

func (g *Ingester) loadShares(ctx context.Context, rest *load.Load, batch []source.Piece) error {
	tables, err := fanout.Tables(ctx, g.folder)
	if err != nil {
		return err
	}
	shares, census, err := fanout.Shares(ctx, g.folder, tables, rest, batch)
	if err != nil {
		return err
	}
	if err := fanout.CheckColumn(rest, shares, census); err != nil {
		return err
	}
	read := load.SourceEntries([]load.Intake{{Pieces: batch, Report: *census}})
	if err := rest.CheckSources(read); err != nil {
		return err
	}
	var failures []ledger.Entry
	for _, share := range shares {
		skipped, err := g.loadShare(ctx, share, batch, census.Warnings)
		if err != nil {
			return fmt.Errorf("table %s: %w", share.Name, err)
		}
		for _, entry := range skipped {
			entry.Note = fmt.Sprintf("table %s has not taken it, though others may have: %s", share.Name, entry.Note)
			failures = append(failures, entry)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	if rest.Settings.Correction != nil || !g.SetAside && !g.Watching {
		return fmt.Errorf("%s: %s: %w", failures[0].File, failures[0].Note, errUnfinished)
	}
	for _, entry := range failures {
		g.notes(pieceOf(entry)).flaw = entry.Note
	}
	return errAgain
}

// errUnfinished means that only some tables of a fan-out have a file's present version.
var errUnfinished = fault.Conflict("it is not recorded as loaded")

// loadShare brings one table up to date with a batch, and returns the files that it could not take. The ledger of the rest
// lacks these versions, so whatever the table has of an earlier one is to go.
func (g *Ingester) loadShare(ctx context.Context, share fanout.Share, batch []source.Piece, known []string) (skipped []ledger.Entry, err error) {
	if err := share.Place(ctx, g.folder); err != nil {
		return nil, err
	}
	options := Options{
		Settings: share.Settings, Events: g.Events, CommitBytes: g.CommitBytes, Watching: g.Watching, OldCopies: g.OldCopies,
		SetAside: g.SetAside, RetrySetAside: true, ReplaceChanged: true, OnCommit: g.OnCommit,
		OnSkip: func(entry ledger.Entry) {
			if entry.Status != ledger.Duplicate {
				skipped = append(skipped, entry)
			}
		},
	}
	options.Events.Warn = func(message string) {
		// The rest tells of what all tables see.
		if g.Events.Warn != nil && !slices.Contains(known, message) {
			g.Events.Warn("table " + share.Name + ": " + message)
		}
	}
	if warning := share.Warning(); warning != "" {
		options.Events.Warn(warning)
	}
	pieces, err := withEarlierVersions(ctx, share, batch)
	if err != nil || len(pieces) == 0 {
		return nil, err
	}
	own := New(share.Store, nil, options)
	own.isShare, own.given = true, pieces
	for _, p := range pieces {
		own.notes(p).hash = g.notes(p).hash
	}
	err = own.Round(ctx)
	return skipped, err
}

// withEarlierVersions returns the share's pieces, and those of the batch that once had rows for its table.
func withEarlierVersions(ctx context.Context, share fanout.Share, batch []source.Piece) ([]source.Piece, error) {
	if share.Base == nil {
		return share.Pieces, nil
	}
	recorded, err := ledger.NewReader(share.Store).Files(ctx, share.Base.Ledger, locationsOf(batch))
	pieces := slices.Clone(share.Pieces)
	for _, p := range share.Pieces {
		delete(recorded, p.Location)
	}
	for _, p := range batch {
		if entry := recorded[p.Location]; entry.Written+entry.Rejected+entry.Erased > 0 {
			pieces = append(pieces, p)
		}
	}
	return pieces, err
}

// findGiven is [Ingester.findNewIn] for the files of a share.
func (g *Ingester) findGiven(ctx context.Context, l *load.Load, s *listing) error {
	recorded, err := l.Ledger.Files(ctx, ledgerOf(l), locationsOf(g.given))
	if err != nil {
		return err
	}
	for _, p := range g.given {
		isNew := true
		if entry, ok := recorded[p.Location]; ok {
			if isNew, err = g.reconsider(ctx, s, p, entry); err != nil {
				return err
			}
		}
		if isNew {
			s.pieces = append(s.pieces, p)
		}
	}
	return nil
}

func locationsOf(pieces []source.Piece) []string {
	locations := make([]string, len(pieces))
	for i, p := range pieces {
		locations[i] = p.Location
	}
	return locations
}
