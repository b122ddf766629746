package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func init() { register(newChangesCommand) }

func newChangesCommand(a *app) *cobra.Command {
	flags := queryFlags{scope: "of the changes"}
	var from, to uint64
	cmd := &cobra.Command{
		Use:     "changes TABLE --from N [--to N]",
		GroupID: groupRead,
		Short:   "Print the rows inserted and deleted between two snapshots",
		Long: `Print the rows that a table has lost and gained after one snapshot, up to another.
The first column, _change, is delete or insert, and the deleted rows come first.
An update gives one of each. A compaction gives none, and is not read.

"orcsmith history" lists the snapshots. From 0, every row is an insert.`,
		Example: `  orcsmith changes subscribers --from 12
  orcsmith changes cdr --from 12 --to 14 --where "_change = 'delete'" --count`,
		Args: positional("TABLE"),
	}
	cmd.Flags().Uint64Var(&from, "from", 0, "start after the snapshot of this number: `N`")
	cmd.Flags().Uint64Var(&to, "to", 0, "end with the snapshot of this number (default the newest): `N`")
	flags.addChoice(cmd)
	flags.addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !cmd.Flags().Changed("from"):
			return fault.Usage("missing --from N: the snapshot after which the changes start (see `orcsmith history`)")
		case cmd.Flags().Changed("to") && to == 0:
			return fault.Usage("--to 0: snapshots count from 1")
		}
		q, err := flags.query(cmd, a)
		if err != nil {
			return err
		}
		if to > 0 {
			flags.asOf = strconv.FormatUint(to, 10)
		}
		t, err := a.opener().Table(cmd.Context(), args[0], flags.asOf)
		if err != nil {
			return err
		}
		defer t.Close()
		result, err := t.Changes(cmd.Context(), int64(from), q)
		if err != nil {
			return err
		}
		flags.warnOfMisfits(a, t.Schema())
		return flags.print(a, result, t)
	}
	return flags.logged(a, cmd)
}
