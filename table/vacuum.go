package table

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/maint/vacuum"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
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
	// each always stays. What `serve --iceberg` exported expires this long after the table changed.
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
	// Oldest is the first snapshot that is kept, or 0 in the folder of a killed first load.
	Oldest           int64 `json:"oldest"`
	ExpiredSnapshots int64 `json:"expired_snapshots"`
	ExpiredExports   int   `json:"expired_exports"`
	// Deleted names the objects, of which Orphans were never committed. Bytes is their size.
	Deleted []string `json:"deleted"`
	Orphans int      `json:"orphans"`
	Bytes   int64    `json:"bytes"`
	// KeptForRollback is the bytes that [Optimize] or its rollback has moved aside too recently to delete.
	KeptForRollback int64 `json:"kept_for_rollback,omitempty"`
}

// Vacuum expires old snapshots, and deletes what no kept snapshot or export
// needs. It deletes only names that orcsmith writes, and nothing in an adopted
// table's own folders. It is safe beside other writers, and works on a full disk. It
// also clears a folder in which a first load was killed. What [Audit] reads stays.
func Vacuum(ctx context.Context, store storage.Store, options VacuumOptions) (*VacuumReport, error) {
	if options.OlderThan < 0 || options.OrphanAge < 0 {
		return nil, fault.Usage("a vacuum's ages cannot be negative")
	}
	options.Warn = orSilent(options.Warn)
	plan, err := runVacuum(ctx, store, options)
	if err != nil {
		return nil, err
	}
	if plan.Waiting > 0 {
		options.Warn(fmt.Sprintf("%s holds no table, but the files of a first load that wrote within --orphan-age. If it is not running any more, remove them with `%s`",
			store.Location(), fault.Command("orcsmith", "vacuum", store.Location(), "--orphan-age", "0s")))
	}
	report := &VacuumReport{
		Snapshot: plan.Committed, Oldest: plan.Oldest, ExpiredSnapshots: plan.ExpiredSnapshots,
		ExpiredExports: plan.ExpiredExports, Deleted: []string{}, Orphans: len(plan.Orphans) + len(plan.Uploads),
		KeptForRollback: plan.KeptForRollback,
	}
	for _, object := range plan.Deleted() {
		report.Deleted = append(report.Deleted, object.Name)
		report.Bytes += object.Size
	}
	return report, nil
}

func runVacuum(ctx context.Context, store storage.Store, options VacuumOptions) (plan *vacuum.Plan, err error) {
	now, olderThan, orphanAge := time.Now(), cmp.Or(options.OlderThan, DefaultRetention), cmp.Or(options.OrphanAge, DefaultOrphanAge)
	cutoffs := vacuum.Cutoffs{Snapshots: now.Add(-olderThan), Orphans: now.Add(-orphanAge)}
	ctx = audit.WithCondition(ctx, fmt.Sprintf("snapshots older than %s, orphans older than %s", describeAge(olderThan), describeAge(orphanAge)))
	if options.DryRun {
		return vacuum.DryRun(ctx, store, cutoffs)
	}
	err = commit.Restarting(ctx, func() (err error) {
		plan, err = vacuum.Run(ctx, store, cutoffs, options.Warn)
		return err
	})
	return plan, err
}

func describeAge(age time.Duration) string {
	const day = 24 * time.Hour
	if age%day == 0 {
		return fmt.Sprintf("%dd", age/day)
	}
	return age.Round(time.Millisecond).String()
}
