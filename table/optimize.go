package table

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/maint/optimize"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// defaultPrice is that of S3 Standard in us-east-1, in dollars for a GiB and a month.
const defaultPrice = 0.023

// OptimizeOptions configure [Optimize]. The zero value takes the whole lake, under the plan
// that it remembers or else a new one.
type OptimizeOptions struct {
	// Key to BloomSizing mean what they do in [RewriteOptions]. The lake remembers them. If they
	// differ from its plan, the files of that plan are rewritten too.
	Key                  string
	Sort, Bloom          []string
	Layout               sortplan.Layout
	Workload             *sortplan.Workload
	Plan                 *sortplan.Plan
	FPP                  float64
	FileSize, StripeSize int64
	Compression          orcwriter.Compression
	Effort               orcwriter.Effort
	BloomSizing          orcwriter.BloomSizing
	// KeepBuckets takes the number that starts a name such as 000003_0 for the file's bucket.
	KeepBuckets bool

	// Where chooses partitions, by the columns that their folders name.
	Where predicate.Expr
	// MaxBytes, if set, is the most bytes of originals to rewrite. The first partition is taken even if it has more.
	MaxBytes int64
	// ExpireExports allows the replacement of files that an Iceberg export names.
	ExpireExports bool
	// DryRun predicts the result from a sample, and changes nothing.
	DryRun bool
	// Price is what storing a GiB costs a month. It is 0.023 by default.
	Price float64

	Resources
	Engine Engine
	// OnKey, if set, is told the key as soon as it is chosen.
	OnKey func(sortplan.Key)
	// Progress, if set, is told the partitions rewritten and the bytes of their originals, one call at a time.
	Progress func(partitions, totalPartitions int, bytes, totalBytes int64)
	// Warn, if set, is told of partitions that are left alone, and of engines that may not read the new files.
	Warn func(message string)
}

// OptimizeReport says what [Optimize] did, or in a dry run predicts it.
type OptimizeReport struct {
	DryRun bool `json:"dry_run"`
	// Snapshot is the last that was committed, or 0. A rollback to RollbackTo undoes the run; it is 0 if no file was replaced.
	Snapshot   int64 `json:"snapshot"`
	RollbackTo int64 `json:"rollback_to"`

	Key    string          `json:"key"`
	Sort   []string        `json:"sort"`
	Bloom  []string        `json:"bloom"`
	Layout sortplan.Layout `json:"layout"`

	// Partitions are all that the condition chose. The next four fields cover them all.
	Partitions    []OptimizedPartition `json:"partitions"`
	BytesBefore   int64                `json:"bytes_before"`
	BytesAfter    int64                `json:"bytes_after"`
	Seconds       float64              `json:"seconds"`
	MonthlySaving float64              `json:"monthly_saving"`
	Price         float64              `json:"price"`
	// BytesSampled is how much of the data files a dry run read.
	BytesSampled int64 `json:"bytes_sampled"`
}

// OptimizedPartition is what became of one folder.
type OptimizedPartition struct {
	// Partition is the folder, such as "day=2026-03-02", or empty.
	Partition string `json:"partition"`
	// Status is "optimized", or "planned" in a dry run. Any other leaves the folder as it is: "done"
	// by an earlier run, "no gain", "deferred" by MaxBytes, "changed" meanwhile by another program,
	// "left alone" because its files cannot be copied exactly, "unreadable" or "unwritable". Reason may say more.
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
	// Snapshot is the commit that swapped its files, or 0.
	Snapshot    int64 `json:"snapshot"`
	FilesBefore int   `json:"files_before"`
	FilesAfter  int   `json:"files_after"`
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
	// Rows counts the rows rewritten. Digest is the one that the originals and the new files both gave.
	Rows          int64   `json:"rows"`
	Digest        string  `json:"digest,omitempty"`
	Seconds       float64 `json:"seconds"`
	MonthlySaving float64 `json:"monthly_saving"`
}

// Optimize shrinks another engine's folder of ORC in place, a partition at a time, and keeps its
// index current. Folders, columns, types and the meaning of times stay as they are. New files replace
// the originals only once they have been read back and hold the same rows. [Rollback] brings the
// originals back until [Vacuum] deletes them.
//
// It commits in batches, so those before an error stay optimized. A partition that cannot be
// rewritten is no error: see each one's status.
func Optimize(ctx context.Context, store storage.Store, options OptimizeOptions) (*OptimizeReport, error) {
	began := time.Now()
	settings, err := options.settings()
	if err != nil {
		return nil, err
	}
	outcome, err := optimize.Run(ctx, store, settings)
	if err != nil {
		return nil, err
	}
	report := &OptimizeReport{
		DryRun: options.DryRun, Snapshot: outcome.Snapshot, RollbackTo: outcome.Before,
		Key: outcome.Plan.Key, Sort: append([]string{}, outcome.Plan.Sort...), Bloom: append([]string{}, outcome.Plan.Bloom...),
		Layout:     sortplan.Layout(cmp.Or(outcome.Plan.Layout, layout.Scan)),
		Partitions: []OptimizedPartition{}, Price: cmp.Or(options.Price, defaultPrice), BytesSampled: outcome.Sampled,
	}
	saving := func(before, after int64) float64 { return float64(before-after) / (1 << 30) * report.Price }
	for _, r := range outcome.Results {
		report.Partitions = append(report.Partitions, OptimizedPartition{
			Partition: strings.TrimSuffix(r.Folder, "/"), Status: string(r.Status), Reason: r.Reason, Snapshot: r.Snapshot,
			FilesBefore: r.FilesBefore, FilesAfter: r.FilesAfter, BytesBefore: r.BytesBefore, BytesAfter: r.BytesAfter,
			Rows: r.Rows, Digest: r.Digest, Seconds: r.Elapsed.Seconds(), MonthlySaving: saving(r.BytesBefore, r.BytesAfter),
		})
		report.BytesBefore, report.BytesAfter = report.BytesBefore+r.BytesBefore, report.BytesAfter+r.BytesAfter
		report.Seconds += r.Elapsed.Seconds()
	}
	if report.MonthlySaving = saving(report.BytesBefore, report.BytesAfter); !options.DryRun {
		report.Seconds = time.Since(began).Seconds()
	}
	return report, nil
}

// settings checks the layout as a rewrite does.
func (o *OptimizeOptions) settings() (optimize.Options, error) {
	rewrite := RewriteOptions{
		Key: o.Key, Sort: o.Sort, Bloom: o.Bloom, Plan: o.Plan, PartitionBy: unpartitioned, FPP: o.FPP, FileSize: o.FileSize, StripeSize: o.StripeSize,
		Layout: o.Layout, Compression: o.Compression, Effort: o.Effort, BloomSizing: o.BloomSizing, Resources: o.Resources,
	}
	checked, err := rewrite.settings()
	if err != nil {
		return optimize.Options{}, err
	}
	if o.MaxBytes < 0 || !(o.Price >= 0) || math.IsInf(o.Price, 0) {
		return optimize.Options{}, fault.Usage("--max-bytes and --price must be positive numbers")
	}
	d := checked.Asked
	s := optimize.Options{
		Asked: layout.LakePlan{
			Key: d.Key, Sort: d.Sort, Bloom: d.Bloom, FPP: d.FPP, FileSize: d.FileSize, StripeSize: d.StripeSize,
			Layout: d.Layout, Compression: d.Compression, Effort: d.Effort, BloomSizing: d.BloomSizing, KeepBuckets: o.KeepBuckets,
		},
		Workload: o.Workload, Where: syntax.Expr(o.Where), MaxBytes: o.MaxBytes, ExpireExports: o.ExpireExports, DryRun: o.DryRun,
		Budget: o.budget(), Spreader: o.Engine.spreader(o.Resources), OnKey: o.OnKey, Warn: orSilent(o.Warn),
		Progress: func(p optimize.Progress) {
			if o.Progress != nil {
				o.Progress(p.Partitions, p.TotalPartitions, p.Bytes, p.TotalBytes)
			}
		},
	}
	return s, nil
}

func orSilent(warn func(string)) func(string) {
	if warn == nil {
		return func(string) {}
	}
	return warn
}
