package main

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newHistoryCommand) }

func newHistoryCommand(a *app) *cobra.Command {
	var asJSON bool
	var last uint
	cmd := &cobra.Command{
		Use:     "history TABLE",
		GroupID: groupMaintain,
		Short:   "List a table's snapshots",
		Long: `List the snapshots that are kept, oldest first, with the size of the whole table
at each. Read one with "query --as-of", or return to it with "rollback".
"audit" says who made each and why, and lists expired ones too.`,
		Example: `  orcsmith history cdr
  orcsmith history cdr --last 1 --json`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := a.openStore(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			commits, err := table.History(cmd.Context(), store, table.HistoryOptions{Last: int(last)})
			if err != nil {
				return err
			}
			return a.report(asJSON, commits, func(w io.Writer) { printHistory(w, commits) })
		},
	}
	cmd.Flags().UintVar(&last, "last", 0, "list only the newest `N`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printHistory(w io.Writer, commits []table.Commit) {
	var rows [][]string
	for _, c := range commits {
		rows = append(rows, []string{
			strconv.FormatInt(c.Snapshot, 10), c.Time.Format("2006-01-02T15:04:05.000Z07:00"), c.Operation,
			formatCount(c.Rows), formatCount(int64(c.Files)), formatBytes(c.Bytes), formatCount(c.Quarantined),
		})
	}
	printTable(w, []string{"snapshot", "time", "operation", "rows", "files", "bytes", "quarantined"}, rows)
}
