package table

import (
	"cmp"
	"context"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// Mode says what a rewrite does if the table exists. If it does not, every mode creates it.
type Mode int

// The modes.
const (
	// Create fails with [ErrConflict].
	Create Mode = iota
	// Append adds the rows, under the table's plan. The schema may gain columns
	// and widen without loss.
	Append
	// Overwrite replaces all rows, the schema and the plan. It keeps the table's
	// partitioning and time zone, unless others are given, and its lookups and layout.
	Overwrite
	// OverwritePartitions replaces the partitions that the input has rows for.
	OverwritePartitions
)

// WriteMode says how updates and deletes take rows out of a table's files.
type WriteMode string

// The write modes.
const (
	// CopyMode writes a file again without the rows.
	CopyMode WriteMode = layout.Copy
	// MergeMode records the rows in deletion vectors, which [Compact] folds in. Until then,
	// engines that list the table's folder still see the rows.
	MergeMode WriteMode = layout.Merge
)

// Stage names what a progress report counts.
type Stage string

// The stages.
const (
	// Reading counts bytes.
	Reading Stage = load.StageReading
	// Writing counts rows.
	Writing Stage = load.StageWriting
)

// Resources limit a query, or a change to a table. The zero value suits the machine.
type Resources struct {
	// Memory is the budget in bytes. The default is half of the machine's, or of its container's.
	Memory int64
	// Threads is GOMAXPROCS by default.
	Threads int
	// SpillDir holds what does not fit in memory. The default is the system's temporary folder.
	SpillDir string
}

func (r Resources) budget() budget.Budget { return budget.Budget(r).WithDefaults() }

// Engine says where rows are read and written. The zero value does it in this
// process. Only orcsmith's Spark integration makes another.
type Engine load.Engine

func (e Engine) spreader(r Resources) *remote.Spreader {
	return load.Engine(e).Spreader(budget.Budget(r))
}

// RewriteOptions configure [Rewrite]. The zero value creates a table, and leaves
// every choice to the planner. For an existing table, Key to WriteMode may only
// repeat its plan, and FPP to BloomSizing hold for this run alone.
type RewriteOptions struct {
	Mode Mode
	// Force lets Overwrite drop partitions that the input lacks. It lets OverwritePartitions, if its
	// input has changed since it was loaded, drop the rows of other files.
	Force bool
	Input InputOptions

	// Key, Sort, Bloom, Layout and Workload mean what they do in [sortplan.Options].
	Key         string
	Sort, Bloom []string
	Layout      sortplan.Layout
	Workload    *sortplan.Workload
	// Plan, if set, gives whichever of Key, Sort, Bloom, Layout and PartitionBy are left open.
	Plan *sortplan.Plan
	// PartitionBy is a list such as "region,day(event_time)", or "none".
	PartitionBy string
	// Timezone is the table's, such as "Europe/Paris". It is UTC by default.
	Timezone string
	// RecordKey identifies a record. Of a partition's rows with one record key,
	// only that with the greatest Precombine value stays, in this run and all later
	// ones. On a tie the later run's row stays. Rows with a null in their record
	// key all stay. A table that has no record key may be given one.
	RecordKey  []string
	Precombine string
	// CDC is "debezium" if the input is a database's change events. RecordKey is then its primary key, and
	// holds across partitions. The position in its log takes the place of Precombine. The table remembers this.
	CDC string
	// CDCTables are the source tables whose events are applied, as in "public.orders" or "orders_*". Others
	// are skipped. If none are named, the events must all be of one table.
	CDCTables []string
	// CDCDecimals is "base64" or "text": how events without a schema write a decimal that could be either.
	CDCDecimals string
	// WriteMode is the table's. It is [CopyMode] by default, and [Overwrite] keeps it unless it is given.
	WriteMode WriteMode

	// FPP is the false-positive rate of the files' bloom filters: 0.01 by default.
	FPP float64
	// FileSize and StripeSize are compressed bytes: 256 MiB and 16 MiB by default. In the lookup
	// layout, StripeSize is 100 KiB by default and 1 MiB at most. If it is set and no layout is, a new
	// table has the scan layout.
	FileSize, StripeSize int64
	Compression          orcwriter.Compression
	Effort               orcwriter.Effort
	BloomSizing          orcwriter.BloomSizing

	Resources
	Engine Engine

	// Token, if set, makes a retry harmless: the table records it with the rows,
	// and a run whose token is already recorded does nothing.
	Token string
	// Positions are stored with the rows, for [Commit.Positions]. A streaming
	// writer keeps its offsets there.
	Positions map[string]string

	// Progress, if set, is called one call at a time. A total of 0 is unknown.
	Progress func(stage Stage, done, total int64)
	// OnKey, if set, is told a new table's key as soon as it is known.
	OnKey func(sortplan.Key)
	// Warn, if set, is told of skipped lines, and of failures that do not change the outcome.
	Warn func(message string)
}

// RewriteReport says what a rewrite did. RecordsRead plus ExtraRows is always
// RowsWritten plus Quarantined plus Outdated plus Deletes plus Rowless plus Erased.
type RewriteReport struct {
	// Snapshot holds the rows. It is 0 if there was nothing to commit.
	Snapshot int64 `json:"snapshot"`
	// Repeated means that Snapshot had already recorded the token, and nothing was done.
	Repeated bool `json:"repeated,omitempty"`

	RecordsRead int64 `json:"records_read"`
	RowsWritten int64 `json:"rows_written"`
	Quarantined int64 `json:"quarantined"`
	// Outdated counts the input's rows that lost to another with their record key, or that
	// [IngestOptions.ReplaceChanged] left out because they had been deleted.
	Outdated int64 `json:"outdated"`
	// Deletes counts the change events that delete a row or truncate the table, whether or not they were too late.
	Deletes int64 `json:"deletes,omitempty"`
	// Rowless counts the sound records that gave no row, and ExtraRows the rows beyond the first of their record.
	Rowless   int64 `json:"rowless,omitempty"`
	ExtraRows int64 `json:"extra_rows,omitempty"`
	// Erased counts the rows that were dropped for a value that [Erase] has taken out.
	Erased int64 `json:"erased,omitempty"`
	// Held are the rows that would have been replaced, outdated or deleted, if a hold has kept any.
	Held *Held `json:"held,omitempty"`
	// Replaced counts the table's rows that lost so, or were overwritten or replaced.
	Replaced     int64 `json:"replaced"`
	SkippedLines int64 `json:"skipped_lines"`

	// BytesIn is the stored size of the sources, and BytesOut that of the data files written.
	BytesIn  int64 `json:"bytes_in"`
	BytesOut int64 `json:"bytes_out"`
	Files    int   `json:"files"`
	// TableRows and IndexBytes are those of the whole table afterwards.
	TableRows  int64 `json:"table_rows"`
	IndexBytes int64 `json:"index_bytes"`

	Key     string          `json:"key"`
	Sort    []string        `json:"sort"`
	Bloom   []string        `json:"bloom"`
	Layout  sortplan.Layout `json:"layout"`
	Elapsed time.Duration   `json:"elapsed_ns"`
}

// Rewrite reads the sources and commits their rows to the table in store, as
// sorted ORC files with their index. A source is a file, a folder, a glob, an
// s3:// or gs:// URL of any of these, or "-" for standard input. Either all rows are
// published or none. The ledger records the files, so that [Ingest] skips them.
func Rewrite(ctx context.Context, store storage.Store, sources []string, options RewriteOptions) (*RewriteReport, error) {
	start := time.Now()
	settings, err := options.settings()
	if err != nil {
		return nil, err
	}
	result, err := load.Files(ctx, store, sources, settings, options.events())
	if err != nil {
		return nil, err
	}
	report := new(RewriteReport)
	report.add(result, start)
	return report, nil
}

// add counts one more commit of a run that began at start.
func (r *RewriteReport) add(result *load.Result, start time.Time) {
	r.RecordsRead += result.Records(result.Rows, result.Quarantined) - result.Elsewhere
	r.Rowless += result.Rowless
	r.ExtraRows += result.Extra
	r.RowsWritten += result.Rows - result.Outdated - result.Deletes
	r.Deletes += result.Deletes
	r.Quarantined += result.Quarantined
	r.Outdated += result.Outdated
	r.Erased += result.Erased
	held := guard.Kept(*cmp.Or(r.Held, new(Held)))
	held.Add(result.Held)
	r.Held = heldOf(held)
	r.Replaced += result.Replaced
	r.SkippedLines += result.SkippedLines
	r.BytesIn += result.BytesRead
	r.BytesOut += result.Written.Bytes
	r.Files += result.Written.Files
	r.Elapsed = time.Since(start)
	if result.Repeated > 0 {
		r.Snapshot, r.Repeated = result.Repeated, true
	}
	if s := result.Committed; s != nil {
		r.Snapshot, r.TableRows, r.IndexBytes = s.Number, s.Index.Totals().Rows, s.Index.Size()
		r.Key, r.Sort, r.Bloom = s.Definition.Key, append([]string{}, s.Definition.Sort...), append([]string{}, s.Definition.Bloom...)
		r.Layout = sortplan.Layout(s.Definition.LayoutName())
	}
}
