package main

import (
	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
)

func init() { register(newGenCommand) }

func newGenCommand(a *app) *cobra.Command {
	var options cdrgen.Options
	cmd := &cobra.Command{
		Use:     "gen",
		Short:   "Generate call detail records as CSV",
		GroupID: groupTry,
		Long: `Gen writes a day of synthetic mobile data records to standard output, in arrival order:
28 columns, about 260 bytes a row, 60 rows a subscriber and 12 a session.

The same flags give the same bytes. Another --day gives new traffic from the same
subscribers and cells.`,
		Example: `  orcsmith gen --rows 1000000 > cdr.csv
  orcsmith gen --day 1 | orcsmith rewrite - --to cdr --key msisdn`,
		Args: positional(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cdrgen.Write(cmd.Context(), a.stdout, options)
		},
	}
	cmd.Flags().Int64Var(&options.Rows, "rows", 100_000, "write `N` records")
	cmd.Flags().Uint64Var(&options.Seed, "seed", 1, "the number `N` that chooses the subscribers and their traffic")
	cmd.Flags().IntVar(&options.Day, "day", 0, "write the day `N` days after 2026-03-02")
	return cmd
}
