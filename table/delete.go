package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// UpkeepOptions configure [Delete] and [Compact].
type UpkeepOptions struct {
	// DryRun reports what would be done, and changes nothing.
	DryRun bool
	Resources
	// Engine runs [Compact] and [Alter]. [Delete] always works in this process.
	Engine Engine
	// Progress, if set, is told the rows rewritten so far and in all, one call at a time.
	Progress func(done, total int64)
	// Warn, if set, is told of failures that do not change the outcome.
	Warn func(message string)
}

func (o *UpkeepOptions) internal() edit.Options {
	return edit.Options{Budget: o.budget(), Spreader: o.Engine.spreader(o.Resources), Progress: o.Progress, Warn: o.Warn}
}

// DeleteReport says what a delete did, or would do.
type DeleteReport struct {
	// Snapshot is the first without the rows, or 0 if none was committed.
	Snapshot int64 `json:"snapshot"`
	Rows     int64 `json:"rows_deleted"`
	// FilesDropped held no other row. FilesRewritten did.
	FilesDropped   int `json:"files_dropped"`
	FilesRewritten int `json:"files_rewritten"`
	// FilesMarked got a deletion vector instead of being rewritten, in [MergeMode].
	FilesMarked int `json:"files_marked,omitempty"`
	// Held are the rows that match and stay, if there are any.
	Held *Held `json:"held,omitempty"`
}

// Delete removes, in one commit, the rows for which where is true, but for held ones. The zero
// condition is true of all. A file that the index shows to match whole, as in an
// old partition, goes without being read. Earlier snapshots hold the rows until
// [Vacuum] expires them. In [MergeMode] the data files do, until [Compact].
func Delete(ctx context.Context, store storage.Store, where predicate.Expr, options UpkeepOptions) (*DeleteReport, error) {
	var d *edit.Deletion
	err := commit.Restarting(ctx, func() error {
		if options.DryRun {
			base, err := preview(ctx, store, snapshot.Delete)
			if err == nil {
				d, err = edit.PlanDelete(ctx, store, base, syntax.Expr(where), options.internal())
			}
			return err
		}
		txn, err := beginOnTable(ctx, store, snapshot.Delete, options.Warn)
		if err != nil {
			return err
		}
		d, err = edit.Delete(ctx, txn, syntax.Expr(where), options.internal())
		return txn.End(ctx, err)
	})
	if err != nil {
		return nil, err
	}
	report := &DeleteReport{Rows: d.Rows, FilesDropped: d.Dropped, FilesRewritten: d.Rewritten, FilesMarked: d.Marked, Held: heldOf(d.Held)}
	if d.Committed != nil {
		report.Snapshot = d.Committed.Number
	}
	return report, nil
}

// preview returns the newest snapshot, if the operation is allowed on it. It writes nothing.
func preview(ctx context.Context, store storage.Store, operation string) (*snapshot.Snapshot, error) {
	base, err := snapshot.Latest(ctx, store)
	if err == nil {
		_, err = commit.Resume(store, base, operation, nil)
	}
	return base, err
}
