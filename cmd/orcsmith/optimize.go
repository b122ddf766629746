package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/maint/optimize"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newOptimizeCommand) }

func newOptimizeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "optimize LAKE",
		GroupID: groupWrite,
		Short:   "Shrink another engine's folder of ORC in place, with proof that no row changed",
		Long: `Rewrite a Hive-style folder of ORC, a partition at a time, into small sorted files.
Folders, columns, types and times stay as they are, so the metastore needs no change.

New files replace the originals only after they have been read back and hold the
same rows. "rollback" brings the originals back until "vacuum" deletes them. For a
moment during each swap, an engine that lists that partition sees its rows twice.

The lake remembers its plan. Run the command again to go on after a stop, or to take
new partitions: it passes over what is done or would not gain.`,
		Example: `  orcsmith optimize s3://lake/warehouse/calls --dry-run
  orcsmith optimize s3://lake/warehouse/calls --key msisdn --where "day < '2026-03-01'"
  orcsmith optimize /data/calls --max-bytes 500GiB --compression zlib`,
		Args: positional("LAKE"),
	}
	var where string
	var asJSON bool
	var layout table.RewriteOptions
	options := table.OptimizeOptions{Warn: a.warn, OnKey: a.showKey, Progress: a.showPartitions()}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&options.DryRun, "dry-run", false, "predict each partition's size, time and saving from a sample, and change nothing")
	flags.Float64Var(&options.Price, "price", 0, "take `DOLLARS` as the price of storing a GiB for a month (default 0.023)")
	partitionsFlag(cmd, &where)
	flags.Lookup("where").Usage = "only partitions whose folders' values pass this `SQL` condition; if repeated, all must hold"
	sizeFlag(cmd, &options.MaxBytes, "max-bytes", "rewrite at most this much, but at least one partition")
	orderFlags(cmd, &options.Key, &options.Sort, &options.Bloom, &options.Workload)
	layoutFlag(cmd, &options.Layout)
	planFileFlag(cmd, &options.Plan)
	fileFlags(cmd, &layout)
	flags.BoolVar(&options.KeepBuckets, "keep-buckets", false, "take names such as 000003_0 for Hive's buckets, and never merge two buckets")
	flags.BoolVar(&options.ExpireExports, "expire-exports", false, "replace files even if an Iceberg export names them, and expire that export")
	resourceFlags(cmd, &options.Resources)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Where, err = predicate.Parse(where); err != nil {
			return fmt.Errorf("--where: %w", err)
		}
		if flags.Changed("price") && options.Price == 0 || flags.Changed("max-bytes") && options.MaxBytes == 0 {
			return fault.Usage("--max-bytes and --price must be positive numbers")
		}
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		options.FPP, options.FileSize, options.StripeSize = layout.FPP, layout.FileSize, layout.StripeSize
		options.Compression, options.Effort, options.BloomSizing = layout.Compression, layout.Effort, layout.BloomSizing
		options.Engine = a.engine
		defer heap.Limit(options.Resources)()
		report, err := table.Optimize(cmd.Context(), store, options)
		if err != nil {
			return err
		}
		if err := a.report(asJSON, report, func(w io.Writer) { printOptimize(w, args[0], report) }); err != nil {
			return err
		}
		if n := countStatus(report, optimize.Unreadable); n > 0 {
			return fault.Data("%s could not be read: repair or remove the files that the warnings name, and run the command again", countOf(n, "partition"))
		}
		if n := countStatus(report, optimize.Unwritable); n > 0 {
			return fmt.Errorf("%s could not be written to: mend the cause that the warnings give, and run the command again", countOf(n, "partition"))
		}
		return nil
	}
	return cmd
}

// showPartitions shows a bar on a terminal. A log gets a line now and then, as a run may take days.
func (a *app) showPartitions() func(done, total int, bytes, totalBytes int64) {
	const logEvery = 30 * time.Second
	logged := time.Now()
	return func(done, total int, bytes, totalBytes int64) {
		partitions := fmt.Sprintf("%s of %s", formatCount(int64(done)), countOf(total, "partition"))
		a.progress("optimizing", inBytes, bytes, totalBytes)
		if !a.progressDetail(partitions) && time.Since(logged) >= logEvery {
			logged = time.Now()
			a.notef("Rewrote %s, %s of %s.", partitions, formatBytes(bytes), formatBytes(totalBytes))
		}
	}
}

func countStatus(r *table.OptimizeReport, status optimize.Status) (n int) {
	for _, p := range r.Partitions {
		if p.Status == string(status) {
			n++
		}
	}
	return n
}

func printOptimize(w io.Writer, lake string, r *table.OptimizeReport) {
	var rows [][]string
	var proved, before, after int64
	for _, p := range r.Partitions {
		if p.Status == string(optimize.Optimized) || p.Status == string(optimize.Planned) {
			proved, before, after = proved+p.Rows, before+p.BytesBefore, after+p.BytesAfter
		}
		if p.Status != string(optimize.Done) && p.Status != string(optimize.Deferred) {
			rows = append(rows, []string{
				cmp.Or(p.Partition, "."), p.Status, formatCount(int64(p.FilesBefore)), formatBytes(p.BytesBefore), formatBytes(p.BytesAfter),
				formatSeconds(p.Seconds), formatDollars(p.MonthlySaving),
			})
		}
	}
	if len(rows) > 0 {
		printTable(w, []string{"partition", "status", "files", "before", "after", "time", "saving a month"}, rows)
	}
	optimized, planned := countStatus(r, optimize.Optimized), countStatus(r, optimize.Planned)
	switch {
	case len(r.Partitions) == 0:
		fmt.Fprintln(w, "Nothing to optimize: no partition matches.")
		return
	case optimized > 0:
		fmt.Fprintf(w, "Optimized %s in %s. All %s were read back, and match the originals.\n", countOf(optimized, "partition"), formatSeconds(r.Seconds), countOf(proved, "row"))
	case planned > 0:
		fmt.Fprintf(w, "Would optimize %s in about %s, judging by a sample of %s.\n", countOf(planned, "partition"), formatSeconds(r.Seconds), formatBytes(r.BytesSampled))
	default:
		fmt.Fprintln(w, "Nothing to optimize.")
	}
	line := func(label, text string) { fmt.Fprintf(w, "  %-8s %s\n", label, text) }
	if optimized+planned > 0 {
		line("bytes", fmt.Sprintf("%s before, %s after (%.0f%%)", formatBytes(before), formatBytes(after), 100*float64(after)/float64(before)))
		line("saving", fmt.Sprintf("%s a month at $%s a GiB, once vacuum has deleted the originals", formatDollars(r.MonthlySaving), strconv.FormatFloat(r.Price, 'f', -1, 64)))
		line("order", cmp.Or(strings.Join(r.Sort, ", "), "arrival"))
		line("filters", cmp.Or(strings.Join(r.Bloom, ", "), "none"))
	}
	var passed []string
	for _, status := range []optimize.Status{optimize.Done, optimize.NoGain, optimize.Deferred, optimize.Changed, optimize.LeftAlone, optimize.Unreadable, optimize.Unwritable} {
		if n := countStatus(r, status); n > 0 {
			passed = append(passed, fmt.Sprintf("%s %s", formatCount(int64(n)), status))
		}
	}
	if len(passed) > 0 {
		line("others", strings.Join(passed, ", "))
	}
	if optimized > 0 {
		line("undo", fault.Command("orcsmith", "rollback", lake, "--to", strconv.FormatInt(r.RollbackTo, 10)))
	}
}

func formatSeconds(seconds float64) string {
	return formatDuration(time.Duration(seconds * float64(time.Second)))
}

// formatDollars keeps two digits of an amount below a cent.
func formatDollars(amount float64) string {
	if amount < 0 {
		return "-" + formatDollars(-amount)
	}
	digits := 2
	for scaled := amount; scaled > 0 && scaled < 0.01 && digits < 8; scaled *= 100 {
		digits += 2
	}
	return fmt.Sprintf("$%.*f", digits, amount)
}
