package table

import (
	"context"
	"errors"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/maint/verify"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// VerifyOptions configure [Verify]. The zero value checks all of the newest snapshot.
type VerifyOptions struct {
	// Files, if set, names ORC files to check on their own, in place of the table.
	Files []string
	// Snapshot checks the kept snapshot of that number, and Time the last one
	// committed by then.
	Snapshot int64
	Time     time.Time
	// Where chooses the partitions that may hold a row for which it is true.
	Where predicate.Expr
	// Threads is GOMAXPROCS by default. Each holds one stripe in memory.
	Threads int
	// Progress, if set, is told the data bytes read so far and in all, one call at a time.
	Progress func(done, total int64)
}

// VerifyReport says what [Verify] read and found.
type VerifyReport struct {
	// Snapshot is 0 for files that belong to no table.
	Snapshot int64 `json:"snapshot"`
	Files    int   `json:"files"`
	Stripes  int   `json:"stripes"`
	Rows     int64 `json:"rows"`
	Bytes    int64 `json:"bytes"`
	// Damaged objects can make a query fail or give a wrong answer, or break the chain that [Audit] checks.
	Damaged []Finding `json:"damaged"`
	// Stray files do not affect the table, but an engine that lists its folder
	// would count other rows than the table has.
	Stray []Finding `json:"stray"`
	// Warnings name sound files that are behind the table's schema, or whose times in
	// a repeated hour were merged by an earlier release. They also name audit entries that went with a damaged snapshot.
	Warnings []Finding `json:"warnings"`
}

// Finding says what is the matter with an object. One object may have several.
type Finding struct {
	// Object is relative to the table.
	Object string `json:"object"`
	Detail string `json:"detail"`
}

// Verify decodes every row of a table, and checks content hashes, statistics,
// filters and the index against the rows. A store without a table is checked as
// a folder of ORC files. It changes nothing.
//
// Damage goes in the report. An error means that the check could not be made.
func Verify(ctx context.Context, store storage.Store, options VerifyOptions) (*VerifyReport, error) {
	latest, err := latestUnlessFiles(ctx, store, options.Files)
	if err != nil {
		return nil, err
	}
	settings := verify.Options{Threads: options.Threads, Progress: options.Progress}
	if latest == nil {
		return verifyFiles(ctx, store, options, settings)
	}
	s := latest
	switch {
	case options.Snapshot != 0:
		s, err = snapshot.At(ctx, store, latest, options.Snapshot)
	case !options.Time.IsZero():
		s, err = snapshot.AtTime(ctx, store, latest, options.Time)
	}
	if err != nil {
		return nil, err
	}
	if settings.Partitions, err = choosePartitions(ctx, store, s, options.Where); err != nil {
		return nil, err
	}
	found, err := verify.Table(ctx, store, s, latest, settings)
	if err != nil {
		return nil, err
	}
	return newVerifyReport(s.Number, found), nil
}

// choosePartitions returns nil for the zero condition.
func choosePartitions(ctx context.Context, store storage.Store, s *snapshot.Snapshot, where predicate.Expr) (func(layout.Values) bool, error) {
	if where == (predicate.Expr{}) {
		return nil, nil
	}
	f, err := filter.Binder{Schema: s.Definition.QuerySchema()}.Bind(syntax.Expr(where))
	if err != nil {
		return nil, err
	}
	cache, err := prune.New(store, prune.Options{})
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	// Damaged vectors are for the check to report.
	listing := *s
	listing.Index = s.Index.WithoutVectors()
	view, err := cache.Open(ctx, &listing)
	if err != nil {
		return nil, err
	}
	stripes, err := view.Prune(ctx, f)
	chosen := make(map[string]bool)
	for i := range stripes {
		chosen[stripes[i].File.Partition.Key()] = true
	}
	return func(values layout.Values) bool { return chosen[values.Key()] }, err
}

// latestUnlessFiles returns the newest snapshot, or nil if files are named or there is no table.
func latestUnlessFiles(ctx context.Context, store storage.Store, files []string) (*snapshot.Snapshot, error) {
	if len(files) > 0 {
		return nil, nil
	}
	latest, err := snapshot.Latest(ctx, store)
	if errors.Is(err, snapshot.ErrNoTable) {
		return nil, nil
	}
	return latest, err
}

func verifyFiles(ctx context.Context, store storage.Store, options VerifyOptions, settings verify.Options) (*VerifyReport, error) {
	files, err := describeFiles(ctx, store, options.Files)
	if err != nil {
		return nil, err
	}
	if options.Snapshot != 0 || !options.Time.IsZero() || options.Where != (predicate.Expr{}) {
		return nil, fault.Usage("only a table has snapshots and partitions to choose from: name the folder or file to check")
	}
	found, err := verify.Files(ctx, store, files, settings)
	if err != nil {
		return nil, err
	}
	return newVerifyReport(0, found), nil
}

func newVerifyReport(number int64, found *verify.Report) *VerifyReport {
	convert := func(findings []verify.Finding) []Finding {
		converted := make([]Finding, len(findings))
		for i, f := range findings {
			converted[i] = Finding(f)
		}
		return converted
	}
	t := found.Totals
	return &VerifyReport{
		Snapshot: number, Files: t.Files, Stripes: t.Stripes, Rows: t.Rows, Bytes: t.Bytes,
		Damaged: convert(found.Damaged), Stray: convert(found.Stray), Warnings: convert(found.Warnings),
	}
}
