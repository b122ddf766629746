package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// CompactReport says what a compaction did, or would do.
type CompactReport struct {
	// Snapshot is the last that was committed, or 0. One may hold only a tidier index.
	Snapshot   int64                `json:"snapshot"`
	Partitions []CompactedPartition `json:"partitions"`
}

// CompactedPartition counts the files of one partition that were merged, and,
// except in a dry run, those that they became. A large partition may have one
// for each of several commits.
type CompactedPartition struct {
	// Partition is the folder, such as "day=2026-03-02", or empty.
	Partition   string `json:"partition"`
	Snapshot    int64  `json:"snapshot"`
	Rows        int64  `json:"rows"`
	FilesBefore int    `json:"files_before"`
	FilesAfter  int    `json:"files_after"`
	BytesBefore int64  `json:"bytes_before"`
	BytesAfter  int64  `json:"bytes_after"`
	// FilesBehind counts those of FilesBefore that were behind the table's schema.
	FilesBehind int `json:"files_behind,omitempty"`
	// DeletedRows counts the rows in the deletion vectors that were folded in.
	DeletedRows int64 `json:"deleted_rows,omitempty"`
}

// Compact merges small and overlapping files into disjoint ranges of keys, brings
// files that are behind the table's schema up to it, folds in deletion vectors,
// and leaves all other files alone.
// It looks at the partitions that may hold a row for which where is true: all, for
// the zero condition. It commits in batches, so those before an error stay
// compacted. It also merges the lookup indexes.
func Compact(ctx context.Context, store storage.Store, where predicate.Expr, options UpkeepOptions) (*CompactReport, error) {
	if where := syntax.Expr(where); where != (syntax.Expr{}) {
		ctx = audit.WithCondition(ctx, audit.Condition(where))
	}
	report := &CompactReport{Partitions: []CompactedPartition{}}
	note := func(c edit.Compaction) {
		report.Partitions = append(report.Partitions, CompactedPartition{
			Partition: c.Partition, Snapshot: c.Snapshot, Rows: c.Before.Rows,
			FilesBefore: c.Before.Files, FilesAfter: c.After.Files, BytesBefore: c.Before.Bytes, BytesAfter: c.After.Bytes,
			FilesBehind: c.Behind, DeletedRows: c.Deleted,
		})
	}
	err := commit.Restarting(ctx, func() error {
		base, err := preview(ctx, store, snapshot.Compact)
		if err != nil {
			return err
		}
		if options.DryRun {
			plan, err := edit.PlanCompact(ctx, store, base, syntax.Expr(where), options.internal())
			for _, partition := range plan {
				note(partition)
			}
			return err
		}
		last, err := edit.Compact(ctx, store, base, syntax.Expr(where), options.internal(), note)
		report.Snapshot = max(report.Snapshot, last)
		return commit.Explain(ctx, store, base, err)
	})
	if err != nil {
		return nil, err
	}
	return report, nil
}
