package ingest

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/write/load"
)

// noteChanged deals with a file whose content is no longer that of its entry.
func (g *Ingester) noteChanged(s *listing, p source.Piece, entry ledger.Entry) {
	switch {
	case entry.Status != ledger.Loaded:
		note := "its earlier rows are " + string(entry.Status) + " " + entry.Note + ", so it could double or undo that; if it belongs in the table, load it with rewrite"
		g.sawChange(s, p, entry, note)
		g.report(g.skipped(p, Changed, note))
	case !g.ReplaceChanged:
		g.sawChange(s, p, entry, "")
		g.report(g.skipped(p, Changed, ChangedNote))
	case g.notes(p).flaw == "" && g.hasSettled(p) && !slices.ContainsFunc(s.changed[entry.Snapshot], func(o source.Piece) bool { return o.Location == p.Location }):
		g.sawChange(s, p, entry, "") // It counts only if the file is not replaced.
		s.changed[entry.Snapshot] = append(s.changed[entry.Snapshot], p)
	}
}

// replaceChanged replaces the files, which are by the snapshot that loaded them. A changed file cannot help
// to find another's rows, so those of one snapshot go together, then all that are left, and last each alone.
func (g *Ingester) replaceChanged(ctx context.Context, changed map[int64][]source.Piece) error {
	if len(changed) == 0 {
		return nil
	}
	copies, err := g.hashCopies(ctx)
	if err != nil {
		return err
	}
	var left []source.Piece
	failures, triedAlone := make(map[string]error), make(map[string]bool)
	try := func(batch []source.Piece) error {
		err := g.replace(ctx, batch, copies)
		if err != nil && !isFlaw(ctx, err) && !isUnreplaced(err) {
			return err
		}
		for _, p := range batch {
			failures[p.Location], triedAlone[p.Location] = err, len(batch) == 1
		}
		left = slices.DeleteFunc(left, func(p source.Piece) bool { err, tried := failures[p.Location]; return tried && err == nil })
		return nil
	}
	for _, number := range slices.Sorted(maps.Keys(changed)) {
		left = append(left, changed[number]...)
		if err := try(changed[number]); err != nil {
			return err
		}
	}
	if len(changed) > 1 && len(left) > 1 {
		if err := try(slices.Clone(left)); err != nil {
			return err
		}
	}
	for _, p := range slices.Clone(left) {
		if !triedAlone[p.Location] {
			if err := try([]source.Piece{p}); err != nil {
				return err
			}
		}
	}
	return g.giveUp(left, failures)
}

// isUnreplaced reports whether a sound file cannot take the place of its earlier version.
func isUnreplaced(err error) bool {
	return errors.Is(err, load.ErrUnproved) || errors.Is(err, errUnfinished)
}

// giveUp leaves the files' earlier versions in the table. It never records one as set
// aside, as its next version would then be loaded on top of those rows.
func (g *Ingester) giveUp(left []source.Piece, failures map[string]error) error {
	for _, p := range left {
		err := failures[p.Location]
		if !g.SetAside && (!g.Watching || !isUnreplaced(err)) {
			return err
		}
		g.notes(p).flaw = reasonOf(err)
		g.report(g.skipped(p, Changed, reasonOf(err)))
	}
	return nil
}

func (g *Ingester) hashCopies(ctx context.Context) (map[string]source.Piece, error) {
	copies := make(map[string]source.Piece)
	if len(g.OldCopies) == 0 {
		return copies, nil
	}
	pieces, err := source.Resolve(ctx, g.OldCopies, g.Settings.Input)
	if err != nil {
		return nil, err
	}
	for _, p := range pieces {
		if p.Size < 0 {
			return nil, fault.Usage("--old-copy is read twice, so it takes files and no stream")
		}
		hash, err := g.hash(ctx, p)
		if err != nil {
			return nil, err
		}
		copies[hash] = p
	}
	return copies, nil
}

// replace swaps the earlier versions of the files for the present ones, in one commit.
func (g *Ingester) replace(ctx context.Context, batch []source.Piece, copies map[string]source.Piece) error {
	settings := g.Settings
	settings.Correction = &load.Correction{Copies: copies}
	l, err := load.Begin(ctx, g.store, settings, g.Events)
	if err != nil {
		return err
	}
	intake := load.Intake{Pieces: slices.Clone(batch)}
	for i := range intake.Pieces {
		intake.Pieces[i].Number = i
	}
	l.CheckSources = func(read []ledger.Entry) error { return g.checkVersions(ctx, l, read) }
	if err := g.fanOut(ctx, l, intake.Pieces); err != nil {
		return l.Txn.End(ctx, err)
	}
	result, err := l.Run(ctx, l.Read(&intake), &intake, load.Record{})
	if err = l.Txn.End(ctx, err); err == nil && result.Committed != nil {
		g.OnCommit(g.tableName(), g.store, result)
	}
	return err
}

// checkVersions refuses new versions that are more likely to be accidents than corrections.
func (g *Ingester) checkVersions(ctx context.Context, l *load.Load, read []ledger.Entry) error {
	var hashes []string
	for _, entry := range read {
		if entry.HadRecords() {
			hashes = append(hashes, entry.Hash)
		} else if !g.Settings.Force {
			return fault.Data("%s now has no record: if its earlier rows are to go all the same, add --force", entry.File)
		}
	}
	originals, err := l.Ledger.Hashes(ctx, ledgerOf(l), hashes)
	if err != nil {
		return err
	}
	for _, entry := range read {
		if original := originals[entry.Hash]; original != "" && original != entry.File {
			return fault.Data("%s now has the content of %s, whose rows it would double", entry.File, original)
		}
		if entry.HadRecords() {
			originals[entry.Hash] = entry.File
		}
	}
	return nil
}
