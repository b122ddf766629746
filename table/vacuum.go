package table

import (
	"cmp"
	"context"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/maint/vacuum"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// The defaults of [VacuumOptions].
const (
	DefaultRetention = 7 * 24 * time.Hour
	DefaultOrphanAge = 24 * time.Hour
)

// VacuumOptions configure [Vacuum]. A zero age means its default; for no delay
// at all, use [time.Nanosecond].
type VacuumOptions struct {
	// OlderThan is the age at which snapshots and exports expire. The newest of
	// each always stays.
	OlderThan time.Duration
	// OrphanAge is the age at which uncommitted objects are deleted. A writer
	// that runs for longer than this may lose its work, and then commits nothing.
	OrphanAge time.Duration
	// DryRun reports what would be done, and changes nothing.
	DryRun bool
	// Warn, if set, is told of failures that do not change the outcome.
	Warn func(message string)
}

// VacuumReport says what a vacuum did, or would do.
type VacuumReport struct {
	// Snapshot is the vacuum's own snapshot, or 0 if it committed none.
	Snapshot int64 `json:"snapshot"`
	// Oldest is the first snapshot that is kept.
	Oldest           int64 `json:"oldest"`
	ExpiredSnapshots int64 `json:"expired_snapshots"`
	ExpiredExports   int   `json:"expired_exports"`
	// Deleted names the objects, of which Orphans were never committed. Bytes is their size.
	Deleted []string `json:"deleted"`
	Orphans int      `json:"orphans"`
	Bytes   int64    `json:"bytes"`
}

// Vacuum expires old snapshots, and deletes what no kept snapshot or export
// needs. It deletes only names that orcsmith writes, and none of an adopted
// table's data files. It is safe beside other writers.
func Vacuum(ctx context.Context, store storage.Store, options VacuumOptions) (*VacuumReport, error) {
	if options.OlderThan < 0 || options.OrphanAge < 0 {
		return nil, fault.Usage("a vacuum's ages cannot be negative")
	}
	plan, err := runVacuum(ctx, store, options)
	if err != nil {
		return nil, err
	}
	report := &VacuumReport{
		Snapshot: plan.Committed, Oldest: plan.Oldest, ExpiredSnapshots: plan.ExpiredSnapshots,
		ExpiredExports: plan.ExpiredExports, Deleted: []string{}, Orphans: len(plan.Orphans) + len(plan.Uploads),
	}
	for _, object := range plan.Deleted() {
		report.Deleted = append(report.Deleted, object.Name)
		report.Bytes += object.Size
	}
	return report, nil
}

func runVacuum(ctx context.Context, store storage.Store, options VacuumOptions) (*vacuum.Plan, error) {
	now := time.Now()
	cutoffs := vacuum.Cutoffs{
		Snapshots: now.Add(-cmp.Or(options.OlderThan, DefaultRetention)),
		Orphans:   now.Add(-cmp.Or(options.OrphanAge, DefaultOrphanAge)),
	}
	if options.DryRun {
		return vacuum.DryRun(ctx, store, cutoffs)
	}
	txn, err := beginOnTable(ctx, store, snapshot.Vacuum, options.Warn)
	if err != nil {
		return nil, err
	}
	plan, err := vacuum.Run(ctx, store, txn, cutoffs)
	return plan, txn.End(ctx, err)
}
