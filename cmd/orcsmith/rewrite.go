package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newRewriteCommand) }

func newRewriteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rewrite SRC... --to TABLE",
		GroupID: groupWrite,
		Short:   "Turn dumps into a table of small, sorted ORC files",
		Long: `Read the sources, sort their rows, and commit them as ORC files with an index.
Either every row is published or none. A source is a file, folder, glob, s3:// or
gs:// URL, or - for standard input; the table is a folder or such a URL.

The key, sort order and bloom filters are chosen from the data unless flags give
them. The table remembers them and the flags that say how to read the input, so an
append needs no flag but --append.`,
		Example: `  orcsmith rewrite cdr.csv --to cdr
  orcsmith rewrite dumps/ --to s3://lake/cdr --key msisdn --partition-by 'day(event_time)'
  orcsmith rewrite late.csv.gz --to cdr --append
  orcsmith rewrite monday.csv --to cdr --overwrite-partitions`,
		Args: positional("SRC..."),
	}
	var asJSON bool
	parsed := a.rewriteFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		to, options, err := parsed()
		if err != nil {
			return err
		}
		store, err := a.openStore(cmd.Context(), to)
		if err != nil {
			return err
		}
		defer heap.Limit(options.Resources)()
		report, err := table.Rewrite(cmd.Context(), store, sources, options)
		if err != nil {
			return err
		}
		return a.report(asJSON, report, func(w io.Writer) { printRewrite(w, to, report) })
	}
	return cmd
}

// rewriteFlags adds the flags of every command that loads rows. Call the returned
// function once they are parsed, for the table's location and the options.
func (a *app) rewriteFlags(cmd *cobra.Command) func() (string, table.RewriteOptions, error) {
	var to string
	options := table.RewriteOptions{Warn: a.warn, Progress: a.showStage, OnKey: a.showKey}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&to, "to", "", "write the `TABLE` at this folder, s3:// or gs:// URL")
	mode := modeFlags(cmd, &options)
	planFlags(cmd, &options)
	fileFlags(cmd, &options)
	resourceFlags(cmd, &options.Resources)
	input := a.inputFlags(cmd)
	return func() (_ string, _ table.RewriteOptions, err error) {
		if to == "" {
			return "", options, fault.Usage("missing --to TABLE: the folder, s3:// or gs:// URL to write")
		}
		options.Input, options.Engine = input(), a.engine
		options.Mode, err = mode()
		return to, options, err
	}
}

func modeFlags(cmd *cobra.Command, options *table.RewriteOptions) func() (table.Mode, error) {
	flags := cmd.Flags()
	modes := map[table.Mode]*bool{
		table.Append:              flags.Bool("append", false, "add the rows to the table, under its plan"),
		table.Overwrite:           flags.Bool("overwrite", false, "replace the table's rows, schema and plan"),
		table.OverwritePartitions: flags.Bool("overwrite-partitions", false, "replace only the partitions that the input has rows for"),
	}
	flags.BoolVar(&options.Force, "force", false, "let --overwrite drop partitions that the input lacks, and --overwrite-partitions of a changed file drop other files' rows")
	flags.StringVar(&options.Token, "token", "", "do nothing if the table has recorded this `TEXT`, which makes a retry harmless")
	return func() (table.Mode, error) {
		chosen := table.Create
		for mode, given := range modes {
			if *given && chosen != table.Create {
				return chosen, fault.Usage("give only one of --append, --overwrite and --overwrite-partitions")
			} else if *given {
				chosen = mode
			}
		}
		return chosen, nil
	}
}

func planFlags(cmd *cobra.Command, options *table.RewriteOptions) {
	flags := cmd.Flags()
	orderFlags(cmd, &options.Key, &options.Sort, &options.Bloom, &options.Workload)
	layoutFlag(cmd, &options.Layout)
	planFileFlag(cmd, &options.Plan)
	placementFlags(cmd, &options.PartitionBy, &options.Timezone)
	flags.Func("record-key", "keep one row for each value of `COL,...` in a partition", columnList(&options.RecordKey))
	flags.StringVar(&options.Precombine, "precombine", "", "of rows with one record key, keep that with the greatest `COL`")
	flags.StringVar(&options.CDC, "cdc", "", "apply the input as a database's change events in this `FORMAT`, by --record-key: debezium")
	flags.StringArrayVar(&options.CDCTables, "cdc-table", nil, "apply only the events of the source table `NAME`, which may have wildcards; repeat it for more")
	flags.StringVar(&options.CDCDecimals, "cdc-decimals", "", "events without a schema write decimals in this `STYLE`: base64 or text")
	writeModeFlag(cmd, &options.WriteMode)
}

func fileFlags(cmd *cobra.Command, options *table.RewriteOptions) {
	flags := cmd.Flags()
	sizeFlag(cmd, &options.FileSize, "file-size", "aim at files of this compressed size (default 256MiB)")
	sizeFlag(cmd, &options.StripeSize, "stripe-size", "aim at stripes of this compressed size, which is 100KiB in the lookup layout (default 16MiB)")
	compressionFlag(cmd, &options.Compression)
	flags.StringVar((*string)(&options.Effort), "effort", "", "trade time for size at `LEVEL`: fast, default or max")
	flags.Func("fpp", "size bloom filters for the false-positive rate `P` (default 0.01)", func(text string) (err error) {
		if options.FPP, err = strconv.ParseFloat(text, 64); err != nil || !(options.FPP > 0 && options.FPP < 1) {
			return errors.New("write a rate between 0 and 1, like 0.01")
		}
		return nil
	})
	flags.StringVar((*string)(&options.BloomSizing), "bloom-sizing", "", "size bloom filters by `RULE`: group, stripe or stock (default group)")
}

func resourceFlags(cmd *cobra.Command, resources *table.Resources) {
	budgetFlags(cmd, &resources.Memory, &resources.Threads, &resources.SpillDir)
}

func (a *app) showStage(stage table.Stage, done, total int64) {
	unit := inItems
	if stage == table.Reading {
		unit = inBytes
	}
	a.progress(string(stage), unit, done, total)
}

func (a *app) showKey(key sortplan.Key) {
	if key.Column != "" && key.Reason != "" {
		a.notef("Chose the key %s: %s. Use --key for another.", key.Column, strings.TrimSuffix(key.Reason, "."))
	}
}

func describeBalance(r *table.RewriteReport) string {
	balance := formatCount(r.RecordsRead) + " read"
	if r.ExtraRows > 0 {
		balance += " + " + countOf(r.ExtraRows, "further row") + " in them"
	}
	balance += fmt.Sprintf(" = %s written + %s quarantined", formatCount(r.RowsWritten), formatCount(r.Quarantined))
	if r.Rowless > 0 {
		balance += fmt.Sprintf(" + %s without a row", formatCount(r.Rowless))
	}
	if r.Deletes > 0 {
		balance += " + " + countOf(r.Deletes, "delete")
	}
	if r.Outdated > 0 {
		balance += fmt.Sprintf(" + %s outdated", formatCount(r.Outdated))
	}
	if r.Erased > 0 {
		balance += fmt.Sprintf(" + %s erased", formatCount(r.Erased))
	}
	if r.SkippedLines > 0 {
		balance += fmt.Sprintf("; %s skipped", countOf(r.SkippedLines, "other line"))
	}
	return balance
}

func printRewrite(w io.Writer, to string, r *table.RewriteReport) {
	switch {
	case r.Repeated:
		fmt.Fprintf(w, "Nothing to do: snapshot %d has already recorded this token.\n", r.Snapshot)
		return
	case r.Snapshot == 0:
		fmt.Fprintln(w, "Nothing to commit: the input has no rows.")
		return
	}
	fmt.Fprintf(w, "Wrote %s to %s in %s (snapshot %d)\n", countOf(r.RowsWritten, "row"), to, formatDuration(r.Elapsed), r.Snapshot)
	line := func(label, text string) { fmt.Fprintf(w, "  %-8s %s\n", label, text) }
	line("records", describeBalance(r))
	sizes := fmt.Sprintf("%s in, %s out in %s", formatBytes(r.BytesIn), formatBytes(r.BytesOut), countOf(r.Files, "file"))
	if r.BytesOut > 0 && r.BytesIn > r.BytesOut && r.Replaced == 0 {
		sizes += fmt.Sprintf(" (%.1f times smaller)", float64(r.BytesIn)/float64(r.BytesOut))
	}
	line("bytes", sizes)
	line("order", cmp.Or(strings.Join(r.Sort, ", "), "arrival"))
	line("filters", cmp.Or(strings.Join(r.Bloom, ", "), "none"))
	if r.Layout == sortplan.LookupLayout {
		line("layout", string(r.Layout))
	}
	total := fmt.Sprintf("%s, %s of index", countOf(r.TableRows, "row"), formatBytes(r.IndexBytes))
	if r.Replaced > 0 {
		total += fmt.Sprintf("; %s replaced", countOf(r.Replaced, "earlier row"))
	}
	line("table", total)
}
