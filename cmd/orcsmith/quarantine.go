package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newQuarantineCommand) }

type quarantineFlags struct {
	queryFlags
	to            string
	clear, asJSON bool
}

func newQuarantineCommand(a *app) *cobra.Command {
	flags := quarantineFlags{queryFlags: queryFlags{scope: "of the quarantine"}}
	cmd := &cobra.Command{
		Use:     "quarantine TABLE",
		GroupID: groupMaintain,
		Short:   "Show the bad records that loads set aside, or write them out to be mended",
		Long: `Print the bad records that --max-bad let loads set aside. They are queried like a
table with the columns file, line, reason and raw.

--to writes them out as they came: one file for each source, with its header. Mend
the files, append the folder to the table, and empty the quarantine with --clear.`,
		Example: `  orcsmith quarantine cdr --where "reason LIKE '%duration%'" --select file,line,raw
  orcsmith quarantine cdr --to mend --clear
  orcsmith rewrite mend --to cdr --append`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, a, args[0]) },
	}
	flags.add(cmd, "read the quarantine of this snapshot, or of the last one by this time: `N|TIME`")
	cmd.Flags().StringVar(&flags.to, "to", "", "write the records to the empty folder, s3:// or gs:// URL `DIR`")
	cmd.Flags().BoolVar(&flags.clear, "clear", false, "drop the records from the table, after writing them out if --to is given")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON: the records, or the report of --to and --clear")
	for _, name := range []string{"no-prune", "no-index", "stats", "stats-json"} {
		cmd.Flag(name).Hidden = true
	}
	return cmd
}

func (f *quarantineFlags) run(cmd *cobra.Command, a *app, location string) error {
	ctx, moves := cmd.Context(), f.to != "" || f.clear
	if f.asJSON && f.output.Format == "" {
		f.output.Format = "json"
	}
	q, err := f.query(cmd, a)
	switch {
	case err != nil:
		return err
	case f.clear && (f.given() || cmd.Flags().Changed("limit")):
		return fault.Usage("--clear drops every record, so it cannot go with --where, --in, --not-in or --limit")
	case moves && (f.count || f.noRows || len(q.Select)+len(q.OrderBy) > 0):
		return fault.Usage("--to and --clear take whole records, so they cannot go with --count, --select, --order-by or --limit 0")
	}
	t, err := f.open(ctx, a, location, f.asOf)
	if err != nil {
		return err
	}
	defer t.Close()
	result, err := t.Quarantine(ctx, q)
	if err != nil {
		return err
	}
	if !moves {
		return f.print(a, result, t)
	}
	report, err := f.move(ctx, a, t, q)
	if err == nil {
		report.Lists, err = result.Unmatched()
	}
	if err != nil {
		return err
	}
	f.tellUnmatched(a, report.Lists, f.scope)
	return a.report(f.asJSON, report, func(w io.Writer) { f.printMoved(w, report) })
}

type quarantineReport struct {
	Files []table.QuarantineFile `json:"files"`
	*table.ClearReport
	Lists []table.ListReport `json:"lists,omitempty"`
}

func (f *quarantineFlags) move(ctx context.Context, a *app, t *locate.Table, q table.Query) (report quarantineReport, err error) {
	if report.Files = []table.QuarantineFile{}; f.to != "" {
		to, err := a.openStore(ctx, f.to)
		if err == nil {
			report.Files, err = t.ExportQuarantine(ctx, to, q)
		}
		if err != nil {
			return report, err
		}
	}
	if f.clear {
		report.ClearReport, err = table.ClearQuarantine(ctx, t.Counter, table.ClearOptions{Snapshot: t.Snapshot(), Warn: a.warn})
	}
	return report, err
}

func (f *quarantineFlags) printMoved(w io.Writer, report quarantineReport) {
	var rows [][]string
	var records int64
	for _, file := range report.Files {
		rows, records = append(rows, []string{file.Name, formatCount(file.Records), file.Source}), records+file.Records
	}
	if f.to != "" {
		fmt.Fprintf(w, "Wrote %s to %s\n", countOf(records, "bad record"), f.to)
	}
	if len(rows) > 0 {
		printTable(w, []string{"file", "records", "source"}, rows)
	}
	if f.clear {
		fmt.Fprintf(w, "Cleared %s from the quarantine\n", countOf(report.Records, "bad record"))
	}
}
