package main

import (
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newLedgerCommand) }

func newLedgerCommand(a *app) *cobra.Command {
	var asJSON bool
	var options table.LedgerOptions
	cmd := &cobra.Command{
		Use:     "ledger TABLE",
		GroupID: groupMaintain,
		Short:   "List the source files that a table has taken in",
		Long: `List each source file that the table has recorded: its content hash, its rows
read, written and rejected, and the snapshot that took it in, with its time.
"ingest" skips these files.`,
		Example: `  orcsmith ledger cdr
  orcsmith ledger cdr --json | jq '.[] | select(.status == "set aside")'`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := a.openStore(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			files := []table.SourceFile{}
			err = table.Ledger(cmd.Context(), store, options, func(file table.SourceFile) error {
				files = append(files, file)
				return nil
			})
			if err != nil {
				return err
			}
			return a.report(asJSON, files, func(w io.Writer) { printLedger(w, files) })
		},
	}
	cmd.Flags().Int64Var(&options.Snapshot, "as-of", 0, "list the ledger of snapshot `N` (default: the newest)")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printLedger(w io.Writer, files []table.SourceFile) {
	var rows [][]string
	for _, f := range files {
		status := f.Status
		if f.Note != "" {
			status += ": " + f.Note
		}
		if !f.Changed.IsZero() {
			status += " (has since changed)"
		}
		taken := "unknown"
		if !f.Time.IsZero() {
			taken = f.Time.UTC().Format(time.RFC3339)
		}
		rows = append(rows, []string{
			f.File, f.Hash, formatCount(f.Read), formatCount(f.Written), formatCount(f.Rejected), strconv.FormatInt(f.Snapshot, 10), taken, status,
		})
	}
	printTable(w, []string{"file", "hash", "read", "written", "rejected", "snapshot", "time", "status"}, rows)
}
