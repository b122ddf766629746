package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newFactCommand) }

func newFactCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fact",
		GroupID: groupWrite,
		Short:   "Keep the result of a SELECT as a table, and refresh only what changed",
		Long: `A fact is a table that holds the result of a SELECT. Any reader takes it for an
ordinary table. Only a refresh changes its rows; compact, index, export and vacuum
work as on any table.`,
		Example: `  orcsmith fact create report --sql report.sql
  orcsmith fact refresh report`,
	}
	cmd.AddCommand(newFactCreateCommand(a), newFactRefreshCommand(a), newFactVerifyCommand(a))
	return cmd
}

func (a *app) factSources() table.FactSources {
	return table.FactSources{Open: a.openStore, CacheDir: a.cacheDir()}
}

func newFactCreateCommand(a *app) *cobra.Command {
	var file string
	var overwrite, asJSON bool
	options := table.RewriteOptions{Warn: a.warn, Progress: a.showStage, OnKey: a.showKey}
	cmd := &cobra.Command{
		Use:   "create FACT --sql FILE",
		Short: "Store a SELECT, and build its table",
		Long: `Store a SELECT, as "orcsmith sql" takes it, and build its table. Each joined column
of a source that is not its key gets a lookup, which refreshes need.

If old rows often change, give --write-mode merge. A refresh otherwise writes each
file again that loses a row.`,
		Example: `  orcsmith fact create report --sql report.sql --partition-by 'day(event_time)'
  orcsmith fact create report --sql new-report.sql --overwrite`,
		Args: positional("FACT"),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&file, "sql", "", "read the SELECT from `FILE`, or from standard input for -")
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "build the fact again; its query and layout stay unless flags give others")
	orderFlags(cmd, &options.Key, &options.Sort, &options.Bloom, &options.Workload)
	layoutFlag(cmd, &options.Layout)
	planFileFlag(cmd, &options.Plan)
	placementFlags(cmd, &options.PartitionBy, &options.Timezone)
	cmd.Flag("timezone").Usage = "keep timestamps in `ZONE` (default that of the query's first)"
	writeModeFlag(cmd, &options.WriteMode)
	fileFlags(cmd, &options)
	resourceFlags(cmd, &options.Resources)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		var text string
		if file != "" {
			text, err = readStatement(ctx, a, file)
		} else if !overwrite {
			err = fault.Usage("missing --sql FILE: the SELECT whose result the fact holds")
		}
		if err != nil {
			return err
		}
		if overwrite {
			options.Mode = table.Overwrite
		}
		store, err := a.openStore(ctx, args[0])
		if err != nil {
			return err
		}
		defer heap.Limit(options.Resources)()
		report, err := table.CreateFact(ctx, store, text, a.factSources(), options)
		if err != nil {
			return inFile(file, err)
		}
		return a.report(asJSON, report, func(w io.Writer) {
			fmt.Fprintf(w, "Wrote %s to the fact %s (snapshot %d)\n", countOf(report.Rows, "row"), args[0], report.Snapshot)
			printFactSources(w, report.Sources)
		})
	}
	return cmd
}

func printFactSources(w io.Writer, sources []table.FactSource) {
	for _, s := range sources {
		state := fmt.Sprintf("snapshot %d", s.To)
		if s.From != 0 && s.From != s.To {
			state = fmt.Sprintf("snapshot %d to %d", s.From, s.To)
		}
		if len(s.Lookups) > 0 {
			state += ", with new lookups on " + strings.Join(s.Lookups, ", ")
		}
		fmt.Fprintln(w, render.Printable(fmt.Sprintf("  '%s': %s", s.Table, state)))
	}
}

func newFactRefreshCommand(a *app) *cobra.Command {
	var asJSON bool
	options := table.RefreshOptions{Warn: a.warn, Progress: a.showStage}
	cmd := &cobra.Command{
		Use:   "refresh FACT",
		Short: "Bring a fact up to date with its sources",
		Long: `Compute the rows that the sources' changes affect, and commit them together with the
snapshots that they reflect. Facts that this one reads are refreshed first.

If that is not possible, or a full refresh is cheaper, it does a full one and says why.`,
		Example: `  orcsmith fact refresh report
  orcsmith fact refresh report --full`,
		Args: positional("FACT"),
	}
	cmd.Flags().BoolVar(&options.Full, "full", false, "compute all of this fact's rows again")
	cmd.Flags().BoolVar(&options.Alone, "alone", false, "leave the facts that this one reads as they are")
	resourceFlags(cmd, &options.Resources)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		options.FactSources = a.factSources()
		defer heap.Limit(options.Resources)()
		reports, err := table.RefreshFact(cmd.Context(), store, options)
		if asJSON && err == nil {
			last := len(reports) - 1
			return a.printJSON(refreshReport{reports[last], reports[:last]})
		}
		a.stopProgress()
		for i := 0; i < len(reports) && !asJSON; i++ {
			printRefresh(a.stdout, reports[i])
		}
		return err
	}
	return cmd
}

// refreshReport is what fact refresh --json prints.
type refreshReport struct {
	table.FactReport
	Upstream []table.FactReport `json:"upstream"`
}

func printRefresh(w io.Writer, r table.FactReport) {
	switch rows := countOf(r.Rows, "row"); {
	case r.Snapshot == 0:
		fmt.Fprintf(w, "%s is up to date: %s\n", r.Location, rows)
		return
	case r.Reason != "":
		fmt.Fprintf(w, "Full refresh of %s, as %s: %s (snapshot %d)\n", r.Location, render.Printable(r.Reason), rows, r.Snapshot)
	default:
		fmt.Fprintf(w, "Incremental refresh of %s: %s inserted, %s deleted, %s in all (snapshot %d)\n", r.Location, formatCount(r.Inserted), formatCount(r.Deleted), rows, r.Snapshot)
	}
	printFactSources(w, r.Sources)
}
