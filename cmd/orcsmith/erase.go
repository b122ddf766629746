package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newEraseCommand) }

func newEraseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "erase TABLE --in COL[,COL]=FILE|--again",
		GroupID: groupMaintain,
		Short:   "Remove every copy of some subscribers' rows, and keep them out",
		Long: `Remove the rows that have a listed value, for good: from the data, the index, the
quarantine, exports, the audit trail and this machine's cache. All earlier snapshots
expire, so nothing can be rolled back. Held rows stay. It then checks the result, and
prints a receipt; a failed check is exit 5. After a failure or a kill, run it again.

Later loads drop such rows. For that the table keeps a keyed hash of each value, with
the key. That hides a phone number only from a casual look: whoever can read the
table's folder can try every number in minutes.`,
		Example: `  orcsmith erase cdr --in caller,called=numbers.txt --country-code 44 --dry-run
  orcsmith erase cdr --in caller,called=numbers.txt --country-code 44 --reason "Request 2291"`,
		Args: positional("TABLE"),
	}
	var where whereFlags
	var asJSON bool
	var options table.EraseOptions
	where.addLists(cmd, "erase the rows where any of the columns holds a value listed in the file, one a line: `COL[,COL...]=FILE`; if repeated, any list may match")
	upkeep := a.upkeepFlags(cmd)
	cmd.Flags().BoolVar(&options.ClearQuarantine, "clear-quarantine", false, "drop all bad records, and not only those in which a value can be found")
	cmd.Flags().BoolVar(&options.SkipOtherColumns, "skip-other-columns", false, "do not search the table's other columns for the values")
	cmd.Flags().BoolVar(&options.Again, "again", false, "take out the rows of every value that was erased before, as after a hold's release; needs no list")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !where.given() && !options.Again {
			return fault.Usage("missing --in COL=FILE: say which values to erase, or give --again for those that were erased before")
		}
		if err := where.parse(cmd.Context(), a); err != nil {
			return err
		}
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		t, err := table.Open(cmd.Context(), store, table.Options{})
		if err != nil {
			return err
		}
		where.warnOfMisfits(a, t.Schema())
		if t.Close(); where.doubted {
			return fault.Usage("nothing was changed, as an erasure cannot be undone: mend the list, and give --country-code (44 for the UK) if it has phone numbers")
		}
		options.UpkeepOptions, options.CacheDir = *upkeep, a.cacheDir()
		defer heap.Limit(options.Resources)()
		report, err := table.Erase(cmd.Context(), store, where.chosen.In, options)
		if err != nil {
			return err
		}
		// This names no value, as it is likely to be kept in a log.
		if report.Unmatched > 0 {
			hint := "; if they are phone numbers, --country-code (44 for the UK) matches their other spellings too"
			if where.countryCode != "" {
				hint = ""
			}
			a.warnf("%s of %s matched no row%s", formatCount(int64(report.Unmatched)), countOf(report.Values, "listed value"), hint)
		}
		if err := a.report(asJSON, report, func(w io.Writer) { printErase(w, report) }); err != nil || len(report.Failures) == 0 {
			return err
		}
		return fmt.Errorf("%s %w: the erasure is not complete, so run the same command again", render.Printable(args[0]), errUnhealthy)
	}
	return cmd
}

func printErase(w io.Writer, r *table.EraseReport) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(w, "  %-11s %s\n", label, fmt.Sprintf(format, args...))
	}
	if r.Snapshot == 0 {
		fmt.Fprintf(w, "Would erase %s from %s\n", countOf(r.Rows, "row"), r.Table)
	} else {
		fmt.Fprintf(w, "Erased %s from %s at %s (snapshot %d)\n", countOf(r.Rows, "row"), r.Table, r.Time.Format(time.RFC3339), r.Snapshot)
	}
	if r.Values > 0 {
		line("values", "%s listed for %s; %s matched no row", formatCount(int64(r.Values)), strings.Join(r.Columns, ", "), formatCount(int64(r.Unmatched)))
	}
	if r.Again {
		line("again", "the counts include every value that was erased before")
	}
	line("files", "%s rewritten, %s dropped whole", formatCount(int64(r.FilesRewritten)), formatCount(int64(r.FilesDropped)))
	if r.Held != nil {
		line("kept", "%s", r.Held)
	}
	line("quarantine", "%s removed", countOf(r.BadRecords, "bad record"))
	if r.Snapshot > 0 {
		line("scrubbed", "%s of the ledger, %s of the audit trail", countOf(r.LedgerEntries, "entry"), formatCount(int64(r.AuditEntries)))
		line("history", "%s and %s expired, %s deleted", countOf(r.ExpiredSnapshots, "snapshot"), countOf(r.ExpiredExports, "export"), countOf(r.ObjectsDeleted, "object"))
		if r.Export != "" {
			line("export", "point Iceberg readers at %s", r.Export)
		}
		if r.Cache != "" {
			line("cache", "emptied %s", r.Cache)
		}
		line("later loads", "drop these values, by a keyed hash that anyone who can read the table can test a guess against")
		if len(r.Failures) == 0 {
			line("check", "passed")
		}
		for _, failure := range r.Failures {
			line("check", "FAILED: %s", failure)
		}
	}
	fmt.Fprintln(w, "Not reached:")
	for _, place := range r.NotReached {
		fmt.Fprintln(w, "  -", place)
	}
}
