package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/write/ingest"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newIngestCommand) }

func newIngestCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ingest SRC... --to TABLE",
		GroupID: groupWrite,
		Short:   "Load only the files that the table has not taken in yet",
		Long: `Load the source files that the table's ledger lacks, and record each in the same
commit as its rows. Run it as often as you like, and stop it at any moment: every
file is loaded once. A file that changed after loading, or that was sent again
under a new name, is reported and not loaded twice. With --replace-changed, a
changed file takes the place of its earlier version.

The first run creates the table, and takes the flags of rewrite. The table
remembers those that say how to read the files.`,
		Example: `  orcsmith ingest landing/ --to cdr --key msisdn --partition-by 'day(event_time)'
  orcsmith ingest s3://switch/out/ --to s3://lake/cdr --max-bad 0.1% --set-aside --look-back 2d
  orcsmith ingest 'landing/*.csv.gz' --to cdr --watch`,
		Args: positional("SRC..."),
	}
	var options table.IngestOptions
	var watch, asJSON bool
	cmd.Flags().BoolVar(&watch, "watch", false, "keep running, and load each file once it has stopped growing")
	ingestFlags(cmd, &options)
	parsed := a.rewriteFlags(cmd)
	for _, name := range []string{"append", "overwrite", "overwrite-partitions", "token"} {
		cmd.Flag(name).Hidden = true
	}
	cmd.Flag("force").Usage = "let --replace-changed take a version without records, and take earlier rows that it cannot find for deleted"
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		to, rewriting, err := parsed()
		if err != nil {
			return err
		}
		store, err := a.openStore(cmd.Context(), to)
		if err != nil {
			return err
		}
		// To the library a zero duration means the default.
		options.RewriteOptions, options.SweepEvery = rewriting, max(options.SweepEvery, time.Nanosecond)
		for name, duration := range map[string]*time.Duration{"settle": &options.Settle, "look-back": &options.LookBack} {
			if cmd.Flag(name).Changed {
				*duration = max(*duration, time.Nanosecond)
			}
		}
		defer heap.Limit(options.Resources)()
		replace := fault.Command(slices.Concat([]string{"orcsmith", "ingest"}, sources, []string{"--to", to, "--replace-changed"})...)
		if watch {
			return table.Watch(cmd.Context(), store, sources, options, func(r *table.IngestReport) { a.showRound(to, replace, r, asJSON) })
		}
		report, err := table.Ingest(cmd.Context(), store, sources, options)
		a.warnOfSkipped(report, replace)
		if err != nil {
			if len(report.Tables) > 0 {
				a.notef("Before this stopped, %s were committed. The next run completes the other tables, and doubles no row.", countOf(report.RowsWritten, "row"))
			} else if report.Commits > 0 {
				a.notef("Before this stopped, %s were committed, up to snapshot %d.", countOf(report.RowsWritten, "row"), report.Snapshot)
			}
			return err
		}
		return a.report(asJSON, report, func(w io.Writer) { printIngest(w, to, report) })
	}
	return cmd
}

func ingestFlags(cmd *cobra.Command, options *table.IngestOptions) {
	options.CommitBytes, options.SweepEvery, options.Interval = table.DefaultCommitBytes, table.DefaultSweepEvery, table.DefaultWatchInterval
	durationFlag(cmd, &options.Interval, "interval", "with --watch, look for new files this often")
	durationFlag(cmd, &options.Settle, "settle", "load a file only once it has been unchanged this long (default 5s with --watch, else 0s)")
	sizeFlag(cmd, &options.CommitBytes, "commit-size", "commit after at most this much of source files")
	cmd.Flags().BoolVar(&options.SetAside, "set-aside", false, "record an unreadable file and go on; it is tried again when it changes")
	cmd.Flags().BoolVar(&options.RetrySetAside, "retry-set-aside", false, "try the files that were set aside again")
	cmd.Flags().BoolVar(&options.ReplaceChanged, "replace-changed", false, "replace the rows of each file that has changed since it was loaded")
	cmd.Flags().StringArrayVar(&options.OldCopies, "old-copy", nil, "with --replace-changed, look in `SRC` for files as they were loaded; may be repeated")
	durationFlag(cmd, &options.LookBack, "look-back", "list a source only from its files that are at most this much older than its newest (default: list all)")
	durationFlag(cmd, &options.SweepEvery, "sweep-every", "with --look-back, list all of a source this often, to find late files")
}

// showRound prints one round of a watch. As JSON it is one line.
func (a *app) showRound(to, replace string, r *table.IngestReport, asJSON bool) {
	a.stopProgress()
	a.warnOfSkipped(r, replace)
	if asJSON {
		// Standard output keeps its first error for the exit code.
		_ = json.NewEncoder(a.stdout).Encode(r)
	} else if r.Commits > 0 {
		fmt.Fprintf(a.stdout, "%s loaded %s from %s into %s, %s quarantined (snapshot %d)\n", time.Now().UTC().Format(time.RFC3339),
			countOf(r.RowsWritten, "row"), countOf(len(r.Loaded), "file"), to, formatCount(r.Quarantined), r.Snapshot)
	}
}

// warnOfSkipped advises the command replace for a file that has changed.
func (a *app) warnOfSkipped(r *table.IngestReport, replace string) {
	swapped := slices.DeleteFunc(slices.Clone(r.Skipped), func(file table.SourceFile) bool { return !strings.HasPrefix(file.Note, ingest.SwappedNote) })
	if len(swapped) > 0 {
		a.warnf("passed over %s, such as %s: %s. Rows that reached those partitions after the last ingest and before the swap are missing here; "+
			"to get them, load the whole source again with rewrite --overwrite", countOf(len(swapped), "file"), swapped[0].File, swapped[0].Note)
	}
	for _, file := range r.Skipped {
		if strings.HasPrefix(file.Note, ingest.SwappedNote) {
			continue
		}
		switch file.Status {
		case "duplicate":
			a.warnf("%s is a duplicate of %s, and is not loaded again", file.File, file.Note)
		case "changed":
			advice := file.Note
			if file.Note == ingest.ChangedNote {
				advice = "to replace its rows, run: " + replace
			}
			a.warnf("%s has changed since it was loaded, and is not loaded again; %s", file.File, advice)
		default:
			a.warnf("%s is set aside: %s", file.File, file.Note)
		}
	}
}

// printLoads prints the sum of some commits, which went to the tables of a fan-out if there are any.
func printLoads(w io.Writer, to string, r *table.RewriteReport, tables []table.FanOutTable) {
	if len(tables) == 0 {
		printRewrite(w, to, r)
		return
	}
	fmt.Fprintf(w, "Wrote %s to tables in %s in %s\n", countOf(r.RowsWritten, "row"), to, formatDuration(r.Elapsed))
	for _, t := range tables {
		fmt.Fprintf(w, "  %-8s %s: %s (snapshot %d)\n", "table", t.Name, describeBalance(&t.RewriteReport), t.Snapshot)
	}
}

func printIngest(w io.Writer, to string, r *table.IngestReport) {
	if r.Commits == 0 {
		fmt.Fprintln(w, "Nothing new to load.")
		return
	}
	printLoads(w, to, &r.RewriteReport, r.Tables)
	fmt.Fprintf(w, "  %-8s %s loaded in %s, %s skipped\n", "sources",
		countOf(len(r.Loaded), "file"), countOf(r.Commits, "commit"), formatCount(int64(len(r.Skipped))))
}
