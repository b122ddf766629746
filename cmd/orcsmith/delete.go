package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newDeleteCommand) }

func newDeleteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete TABLE --where SQL",
		GroupID: groupMaintain,
		Short:   "Remove the rows that match a condition",
		Long: `Remove the rows that match, in one commit. Whole partitions go without being
read; otherwise only the files that hold a match are rewritten. In a table with
--write-mode merge they get deletion vectors instead.

--not-in names what to keep. It also keeps a row whose listed columns are all
null. It is refused if the list is empty, has a value that fits no column, or has
none that the table holds.

Held rows stay. Earlier snapshots still have the others: "erase" removes a
subscriber for good.`,
		Example: `  orcsmith delete cdr --where "day < '2026-01-01'"
  orcsmith delete cdr --where "msisdn = '447700900123'" --dry-run
  orcsmith delete cdr --in msisdn=erase.txt --country-code 44
  orcsmith delete cdr --where "day < '2026-01-01'" --not-in caller,called=keep.txt`,
		Args: positional("TABLE"),
	}
	var where whereFlags
	var asJSON bool
	where.add(cmd)
	options := a.upkeepFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !where.given() {
			return fault.Usage("missing --where SQL or --in COL=FILE: say which rows to delete")
		}
		condition, err := where.condition(cmd.Context(), a)
		if err != nil {
			return err
		}
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		defer heap.Limit(options.Resources)()
		lists, err := where.checkLists(cmd.Context(), a, store, options.Resources)
		if err != nil {
			return err
		}
		report, err := table.Delete(cmd.Context(), store, condition, *options)
		if err != nil {
			return err
		}
		return a.report(asJSON, deleteReport{report, lists}, func(w io.Writer) { printDelete(w, report) })
	}
	return cmd
}

// deleteReport is what delete --json prints.
type deleteReport struct {
	*table.DeleteReport
	Lists []table.ListReport `json:"lists,omitempty"`
}

// upkeepFlags adds the flags that delete and compact share.
func (a *app) upkeepFlags(cmd *cobra.Command) *table.UpkeepOptions {
	options := &table.UpkeepOptions{Warn: a.warn, Progress: func(done, total int64) { a.progress("rewriting", inItems, done, total) }}
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would be done, and change nothing")
	resourceFlags(cmd, &options.Resources)
	return options
}

func printDelete(w io.Writer, r *table.DeleteReport) {
	rows, dropped, others := countOf(r.Rows, "row"), countOf(r.FilesDropped, "file"), formatCount(int64(r.FilesRewritten))+" rewritten"
	if r.FilesMarked > 0 {
		others = formatCount(int64(r.FilesMarked)) + " given deletion vectors"
	}
	switch {
	case r.Rows == 0 && r.Held != nil:
		fmt.Fprintln(w, "Nothing to delete: every row that matches is held.")
	case r.Rows == 0:
		fmt.Fprintln(w, "Nothing to delete: no row matches.")
	case r.Snapshot == 0:
		fmt.Fprintf(w, "Would delete %s: %s dropped whole, %s.\n", rows, dropped, others)
	default:
		fmt.Fprintf(w, "Deleted %s (snapshot %d): %s dropped whole, %s.\n", rows, r.Snapshot, dropped, others)
	}
	if r.Held != nil {
		fmt.Fprintf(w, "Kept %s.\n", r.Held)
	}
}
