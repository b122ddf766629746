// Command orcsmith-bench measures orcsmith beside other tools, and writes a report.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/bench"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && interrupted {
		os.Exit(130)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "orcsmith-bench:", err)
		os.Exit(exitCode(err))
	}
}

func exitCode(err error) int {
	for class, code := range map[error]int{fault.ErrUsage: 2, fault.ErrData: 3, fault.ErrConflict: 4} {
		if errors.Is(err, class) {
			return code
		}
	}
	return 1
}

func newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "orcsmith-bench",
		Short: "Measure orcsmith beside Spark, DuckDB, pyarrow and Trino",
		Long: `orcsmith-bench runs the size, rewrite, query and pruning suites, on generated data or on your own
dump, and writes results.json and a Markdown report with charts. Runs into one folder add up to one report.
Three more run only if --suites names them: memory, operators (an operator's questions over two weeks)
and engines (queries from Spark and Trino).

It finds peers through $ORCSMITH_PEERS and $ORCSMITH_TRINO, which scripts/install-peers.sh prints. One that is
not installed is reported as not run. With the defaults, a run takes hours and about 60 GB of disk.`,
		Example: `  orcsmith-bench --tiny
  orcsmith-bench --rows 5M --suites rewrite --formats plain --peers duckdb,spark:1 --work /tmp/bench
  orcsmith-bench --rows 5M --suites rewrite,memory --generators cdr,voice --formats jsonl,parquet,orc --peers duckdb
  orcsmith-bench --suites engines --peers spark,trino/served --work /tmp/bench
  orcsmith-bench --input calls.csv --key caller`,
		SilenceUsage:  true,
		SilenceErrors: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fault.Usage("unexpected argument %q: give a dump with --input", args[0])
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fault.Usage("%w", err) })
	configure := addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config := configure()
		config.Log = cmd.ErrOrStderr()
		err := bench.Run(cmd.Context(), config)
		if err == nil && !config.Prepare {
			fmt.Fprintln(cmd.OutOrStdout(), filepath.Join(config.Out, "README.md"))
		}
		return err
	}
	return cmd
}
