package load

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// checkRivals returns a conflict if what others committed meanwhile bears on the change.
func (l *Load) checkRivals(ctx context.Context, a *commit.Attempt, c *change) error {
	operation := l.Settings.Operation
	if operation == snapshot.Rewrite {
		return errExists(l.Txn.Store())
	}
	if l.Settings.Stream || l.refresh != nil {
		if err := l.checkPositions(a.Base); err != nil {
			return err
		}
	}
	if operation == snapshot.Ingest {
		if err := l.checkStillNew(ctx, a.Base, c); err != nil {
			return err
		}
	}
	if operation != snapshot.Overwrite && l.changes != nil {
		return l.checkChangeRivals(ctx, a)
	}
	if operation != snapshot.Overwrite && len(c.claimed) == 0 {
		return nil
	}
	added, dropped, err := a.Since(ctx, l.Txn.Base)
	if err != nil {
		return err
	}
	for _, file := range slices.Concat(added, dropped) {
		if operation == snapshot.Overwrite || c.claimed[file.Partition.Key()] {
			return commit.Overtaken("it changed rows that this run would replace (%s)", file.Path)
		}
	}
	return nil
}

// checkStillNew makes sure that no other ingest has taken the same files, and
// that no rollback has undone what the watermarks rest on.
func (l *Load) checkStillNew(ctx context.Context, base *snapshot.Snapshot, c *change) error {
	var files, hashes []string
	for _, entry := range c.Entries {
		if files = append(files, entry.File); entry.Snapshot == 0 && entry.HadRecords() {
			hashes = append(hashes, entry.Hash)
		}
	}
	var began int64
	if l.Txn.Base != nil {
		began = l.Txn.Base.Number
	}
	if base.LastRollback > began {
		return commit.Overtaken("the table was rolled back")
	}
	recorded, err := l.Ledger.Files(ctx, base.Ledger, files)
	if err != nil {
		return err
	}
	for _, ours := range c.Entries {
		switch entry := recorded[ours.File]; {
		case entry.Snapshot > began:
			return commit.Overtaken("it has loaded %s", ours.File)
		case ours.Snapshot > 0 && (ours.Status != entry.Status || ours.Partitions != entry.Partitions):
			return commit.Overtaken("it has overwritten rows of %s", ours.File)
		}
	}
	for _, entry := range c.withdrawn {
		if recorded[entry.File].Status != ledger.Loaded {
			return commit.Overtaken("it has overwritten rows of %s", entry.File)
		}
	}
	copies, err := l.Ledger.Hashes(ctx, base.Ledger, hashes)
	for _, file := range copies {
		if !slices.Contains(filesOf(c.withdrawn), file) {
			return commit.Overtaken("it has loaded the same content from %s", file)
		}
	}
	return err
}
