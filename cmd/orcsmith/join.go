package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newJoinCommand) }

func newJoinCommand(a *app) *cobra.Command {
	flags := queryFlags{scope: "of the join"}
	var on table.JoinOn
	var columns []string
	var kind string
	cmd := &cobra.Command{
		Use:     "join LEFT RIGHT --on COL[=COL]",
		GroupID: groupRead,
		Short:   "Join two tables, reading only the ranges that can match",
		Long: `Join two tables on equal values of some columns. Null keys never match.

--where, --in, --not-in, --select and --order-by take columns of both tables.
Write left. or right. before a name that is in both. The keys that pass on one
side prune the other.

If both tables are keyed on the join column, the join is a merge. Otherwise
both go through --spill-dir, unless the smaller side fits in --memory.`,
		Example: `  orcsmith join cdr subscribers --on msisdn --where "right.plan = 'gold'" --stats
  orcsmith join cdr cells --on cell_id=id --left --select msisdn,cell_id,site`,
		Args: positional("LEFT", "RIGHT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := completeJoin(&on, columns, kind); err != nil {
				return err
			}
			q, err := flags.query(cmd, a)
			if err != nil {
				return err
			}
			var sides [2]*locate.Table
			for i, asOf := range asOfEachSide(flags.asOf) {
				if sides[i], err = flags.open(cmd.Context(), a, args[i], asOf); err != nil {
					return err
				}
				defer sides[i].Close()
			}
			result, err := sides[0].Join(cmd.Context(), sides[1].Table, on, q)
			if err != nil {
				return err
			}
			flags.warnOfMisfits(a, sides[0].Schema(), sides[1].Schema())
			return flags.print(a, result, sides[:]...)
		},
	}
	cmd.Flags().StringArrayVar(&columns, "on", nil, "the column to join on, or the left and the right one: `COL[=COL]`; may be repeated")
	cmd.Flags().StringVar(&kind, "type", "inner", "the `KIND` of join: inner or left")
	cmd.Flags().BoolVar(&on.KeepUnmatched, "left", false, "keep left rows that match nothing; the same as --type left")
	cmd.Flags().BoolVar(&on.NoPropagation, "no-propagation", false, "prune each table by its own conditions alone, for comparison")
	flags.add(cmd, "read both tables as of a snapshot or a time, or each as of its own: `N|TIME[,N|TIME]`")
	return flags.logged(a, cmd)
}

func completeJoin(on *table.JoinOn, columns []string, kind string) error {
	if len(columns) == 0 {
		columns = []string{""}
	}
	pair := on
	for i, names := range columns {
		if i > 0 {
			pair.And = new(table.JoinOn)
			pair = pair.And
		}
		left, right, two := strings.Cut(names, "=")
		pair.Left, pair.Right = locate.Unquote(strings.TrimSpace(left)), locate.Unquote(strings.TrimSpace(right))
		if pair.Left == "" || two && pair.Right == "" {
			return fault.Usage("name the join column: --on COL, or --on LEFT_COL=RIGHT_COL")
		}
	}
	if kind != "inner" && kind != "left" {
		return fault.Usage("--type %q: want inner or left", kind)
	}
	on.KeepUnmatched = on.KeepUnmatched || kind == "left"
	return nil
}

func asOfEachSide(asOf string) [2]string {
	if left, right, two := strings.Cut(asOf, ","); two {
		return [2]string{left, right}
	}
	return [2]string{asOf, asOf}
}
