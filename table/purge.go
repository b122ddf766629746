package table

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/maint/erase"
	"github.com/orcsmith/orcsmith/internal/maint/vacuum"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// purge deletes all that is older than the commit which took erased rows out of a table or a fact.
type purge struct {
	store   storage.Store
	options EraseOptions
	// scrub is for the audit trail. It is nil for a fact, whose entries have no value of a row.
	scrub func(string) string
	// recorded are the erased values as this erasure stored them. A fact has none.
	recorded []snapshot.Erased
	report   *EraseReport
}

func (p *purge) run(ctx context.Context) error {
	base, err := snapshot.Latest(ctx, p.store)
	if err != nil {
		return err
	}
	// An erasure has rewritten its own files, while a refresh may only have marked rows.
	everywhere, nowhere := predicate.And(), predicate.Or()
	where, last := nowhere, snapshot.Erase
	if base.Definition.Fact != nil {
		if last = snapshot.Refresh; len(base.Index.Vectors) > 0 {
			where = everywhere
		}
	}
	if err := p.compact(ctx, where); err != nil {
		return err
	}
	if _, manual := base.SplitExports(); len(manual) > 0 {
		if err := p.export(ctx, everywhere); err != nil {
			return err
		}
	}
	if err := p.vacuum(ctx); err != nil {
		return err
	}
	if p.scrub != nil {
		if p.report.AuditEntries, err = vacuum.Redact(ctx, p.store, p.scrub); err != nil {
			return err
		}
	}
	if err := prune.ClearDisk(p.options.CacheDir); err != nil {
		return err
	}
	finished, err := inTxn(ctx, p.store, last, p.options.Warn, func(txn *commit.Txn) (*snapshot.Snapshot, error) {
		return erase.Finish(ctx, txn, base.Erasure, p.recorded)
	})
	if err != nil {
		return err
	}
	p.report.Snapshot, p.report.Cache = finished.Number, p.options.CacheDir
	// The snapshots so far name the files that went, and a partition's folder may spell a value.
	return p.vacuum(ctx)
}

// compact also takes the files that have gone out of the index and the lookups.
func (p *purge) compact(ctx context.Context, where predicate.Expr) error {
	options := p.options.internal()
	options.Erasing, options.Warn = true, nil
	return onNewest(ctx, p.store, func(base *snapshot.Snapshot) error {
		_, err := edit.Compact(ctx, p.store, base, syntax.Expr(where), options, func(edit.Compaction) {})
		return err
	})
}

// export lets vacuum expire the earlier exports. A table whose files are behind its schema is first compacted.
func (p *purge) export(ctx context.Context, everywhere predicate.Expr) error {
	exported, err := ExportIceberg(ctx, p.store, ExportOptions{})
	if errors.Is(err, ErrUsage) {
		if err = p.compact(ctx, everywhere); err == nil {
			exported, err = ExportIceberg(ctx, p.store, ExportOptions{})
		}
	}
	if err != nil {
		return fmt.Errorf("the last Iceberg export keeps the old files, and cannot be replaced: %w", err)
	}
	p.report.Export = exported.Metadata
	return nil
}

func (p *purge) vacuum(ctx context.Context) error {
	return commit.Restarting(ctx, func() error {
		// Snapshots carry their writers' clocks, and objects the store's. Neither may spare one.
		future := time.Now().AddDate(1, 0, 0)
		plan, err := vacuum.Run(ctx, p.store, vacuum.Cutoffs{Snapshots: future, Orphans: future}, p.options.Warn)
		if err == nil {
			p.report.ExpiredSnapshots += plan.ExpiredSnapshots
			p.report.ExpiredExports += plan.ExpiredExports
			p.report.ObjectsDeleted += len(plan.Deleted())
		}
		return err
	})
}

func unfinishedErasure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nThe erasure has not finished: run the same command again", err)
}
