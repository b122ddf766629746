package table

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/maint/optimize"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/behind"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/storage"
)

// RollbackOptions configure [Rollback].
type RollbackOptions struct {
	// Warn, if set, is told of failures that do not change the outcome.
	Warn func(message string)
}

// RollbackReport says what a rollback did.
type RollbackReport struct {
	// Snapshot is the new snapshot, or 0 if the table was already in that state.
	Snapshot      int64 `json:"snapshot"`
	Rows          int64 `json:"rows"`
	FilesRestored int   `json:"files_restored"`
	FilesRemoved  int   `json:"files_removed"`
	// LeftAlone counts the folders of an optimized lake that could not be rolled back.
	LeftAlone int `json:"left_alone,omitempty"`
}

// Rollback commits the state of an earlier snapshot again: its rows, schema,
// quarantine and ledger. The snapshots in between stay readable. If another
// writer changes the table meanwhile, it fails with [ErrConflict]. So it does if it would
// lose a held row, or undo an erasure.
//
// In another engine's lake it undoes only what [Optimize] has done since that snapshot.
func Rollback(ctx context.Context, store storage.Store, to int64, options RollbackOptions) (*RollbackReport, error) {
	ctx = audit.WithCondition(ctx, fmt.Sprintf("to snapshot %d", to))
	txn, err := beginOnTable(ctx, store, snapshot.Rollback, options.Warn)
	if err != nil {
		return nil, err
	}
	if txn.Base.Definition.Adopted {
		undone, err := optimize.Rollback(ctx, store, txn.Base, to, orSilent(options.Warn))
		if err = txn.End(ctx, err); err != nil {
			return nil, err
		}
		report := &RollbackReport{Rows: undone.Latest.Index.Totals().Rows, FilesRestored: undone.Restored, FilesRemoved: undone.Removed, LeftAlone: undone.LeftAlone}
		if undone.Committed {
			report.Snapshot = undone.Latest.Number
		}
		return report, nil
	}
	report, err := rollback(ctx, txn, to, options.Warn)
	return report, txn.End(ctx, err)
}

func rollback(ctx context.Context, txn *commit.Txn, to int64, warn func(string)) (*RollbackReport, error) {
	store := txn.Store()
	target, err := snapshot.At(ctx, store, txn.Base, to)
	if err != nil {
		return nil, err
	}
	if err := checkGuards(ctx, txn, target); err != nil {
		return nil, err
	}
	report := &RollbackReport{Rows: target.Index.Totals().Rows}
	// Column ids stay used up, whatever else comes back.
	content := target.Content
	content.Definition = content.Definition.After(txn.Base.Definition)
	if reflect.DeepEqual(content, txn.Base.Content) {
		return report, nil
	}
	// A rollback is the way past damaged vectors, so it does not read them.
	now, err := segment.Files(ctx, store, txn.Base.Index.WithoutVectors(), txn.Base.Definition)
	if err != nil {
		return nil, err
	}
	then, err := commit.Files(ctx, store, target)
	if err != nil {
		return nil, err
	}
	dropped, restored := commit.Paths(commit.Except(now, then)), commit.Paths(commit.Except(then, now))
	if err := checkPresent(ctx, store, append(target.Objects(), restored...)); err != nil {
		return nil, fmt.Errorf("snapshot %d is no longer whole: %w", to, err)
	}
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) error {
		if !reflect.DeepEqual(a.Base.Content, txn.Base.Content) || to < max(a.Base.Oldest(), a.Base.Erasure) {
			return fault.Conflict("the table changed during the rollback, which was not made: see `orcsmith history`")
		}
		a.Next.Content, a.Next.Dropped, a.Next.Restored = content, dropped, restored
		return nil
	})
	if err != nil {
		return nil, err
	}
	report.Snapshot, report.FilesRestored, report.FilesRemoved = committed.Number, len(restored), len(dropped)
	if warn != nil {
		warnOfRestored(ctx, store, txn.Base, committed, warn)
	}
	return report, nil
}

// checkGuards refuses a rollback that would bring back an erased value, or lose a held row. To carry
// such rows over would not do: the ledger goes back too, so the next load would bring them again.
func checkGuards(ctx context.Context, txn *commit.Txn, target *snapshot.Snapshot) error {
	base := txn.Base
	if target.Number < base.Erasure {
		return fault.Conflict("snapshot %d is from before the erasure of snapshot %d, whose values it may have: nothing was changed", target.Number, base.Erasure)
	}
	options := edit.Options{Budget: Resources{}.budget(), Holds: guard.OpenHolds(txn.Store(), base.Holds)}
	lost, err := edit.Stranded(ctx, txn.Store(), base, target, options)
	if err == nil && lost.Rows > 0 {
		err = fault.Conflict("snapshot %d lacks %s, so nothing was changed: take unwanted rows out with `orcsmith delete`, which passes over held ones", target.Number, lost)
	}
	return err
}

// warnOfRestored says what other engines need, now that an earlier state is back.
func warnOfRestored(ctx context.Context, store storage.Store, before, after *snapshot.Snapshot, warn func(string)) {
	if in := after.Definition.Input; in != nil && in.FanOut != "" && in.FanOutTable != source.RestTable {
		warn(fmt.Sprintf("its fan-out will not load the input again: run `orcsmith ingest SRC --to %s`, or for a topic, stop its stream and run `orcsmith stream URL --until-end --to %[1]s`", fault.Command(store.Location())))
	}
	if warning := behind.Warning(ctx, store, after); warning != "" {
		warn(warning)
	} else if !before.Definition.Schema().Equal(after.Definition.Schema()) {
		warn(fmt.Sprintf("the table's columns have changed back: create any external table again from `%s`",
			fault.Command("orcsmith", "inspect", store.Location(), "--ddl", "trino")))
	}
}

func checkPresent(ctx context.Context, store storage.Store, names []string) error {
	return commit.ForEach(ctx, names, func(ctx context.Context, name string) error {
		_, err := store.Stat(ctx, name)
		if errors.Is(err, storage.ErrNotFound) {
			return fault.Data("%w", err)
		}
		return err
	})
}
