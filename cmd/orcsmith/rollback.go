package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newRollbackCommand) }

func newRollbackCommand(a *app) *cobra.Command {
	var to int64
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "rollback TABLE --to N",
		GroupID: groupMaintain,
		Short:   "Return a table to an earlier snapshot",
		Long: `Commit the state of an earlier snapshot again: rows, schema, quarantine and
ledger. A later "ingest" therefore loads the files that came after it once more.
The snapshots in between stay readable until a vacuum expires them.

In another engine's lake, bring back the files that "optimize" has replaced since
that snapshot. What other engines have written meanwhile stays.`,
		Example: `  orcsmith history cdr
  orcsmith rollback cdr --to 3`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("to") {
				return fault.Usage("missing --to N: `orcsmith history %s` lists the snapshots", args[0])
			}
			store, err := a.openStore(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			report, err := table.Rollback(cmd.Context(), store, to, table.RollbackOptions{Warn: a.warn})
			if err != nil {
				return err
			}
			return a.report(asJSON, report, func(w io.Writer) {
				if report.LeftAlone > 0 {
					fmt.Fprintf(w, "Could not roll back %s: see the warnings.\n", countOf(report.LeftAlone, "partition"))
				}
				if report.Snapshot == 0 && report.LeftAlone > 0 {
					return
				}
				if report.Snapshot == 0 {
					fmt.Fprintf(w, "Nothing to do: the table is already as in snapshot %d.\n", to)
					return
				}
				fmt.Fprintf(w, "Rolled back to snapshot %d, as snapshot %d: %s; %s restored, %s removed.\n",
					to, report.Snapshot, countOf(report.Rows, "row"), countOf(report.FilesRestored, "file"), formatCount(int64(report.FilesRemoved)))
			})
		},
	}
	cmd.Flags().Int64Var(&to, "to", 0, "the snapshot's number `N`")
	jsonFlag(cmd, &asJSON)
	return cmd
}
