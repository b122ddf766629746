package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

const (
	// The demo's table is small, so its files and stripes are too: about this
	// many bytes for each row of the whole table.
	demoFileBytesPerRow, demoStripeBytesPerRow = 2.5, 0.6
	demoLeastStripe                            = 32 << 10
	demoOtherColumn                            = "imei"
)

func init() { register(newDemoCommand) }

func newDemoCommand(a *app) *cobra.Command {
	var rows int64
	var stream bool
	cmd := &cobra.Command{
		Use:     "demo [DIR]",
		GroupID: groupTry,
		Short:   "Generate a dump, rewrite it and look records up",
		Long: `Generate call detail records, rewrite them into a table, and run three lookups:
by the key, by another column, and for a value that is not there.

With DIR, the dump and the table are kept there as demo.csv and demo-table, in
place of an earlier demo's. Without it, nothing is left behind.

With --stream, append events to a spool instead, and follow them through forward,
collect, a stand-in for Kafka and stream, all on loopback. DIR then keeps
demo-spool and demo-stream-table.`,
		Example: `  orcsmith demo
  orcsmith demo try --rows 5000000
  orcsmith demo --stream`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if rows < 1 {
				return fault.Usage("--rows %d: the demo needs at least one row", rows)
			}
			demo := a.demo
			if stream {
				if demo = a.demoStream; !cmd.Flag("rows").Changed {
					rows = demoEvents
				}
			}
			if len(args) == 1 {
				return demo(cmd.Context(), args[0], rows, true)
			}
			dir, err := os.MkdirTemp("", "orcsmith-demo-")
			if err != nil {
				return err
			}
			return errors.Join(demo(cmd.Context(), dir, rows, false), os.RemoveAll(dir))
		},
	}
	cmd.Flags().Int64Var(&rows, "rows", 1_000_000, "generate `N` records; with --stream, 20000")
	cmd.Flags().BoolVar(&stream, "stream", false, "show events going from a producer's spool through Kafka into a table")
	return cmd
}

func (a *app) demo(ctx context.Context, dir string, rows int64, kept bool) error {
	dump, location := filepath.Join(dir, "demo.csv"), filepath.Join(dir, "demo-table")
	fmt.Fprintf(a.stdout, "1. Generate %s\n\n", countOf(rows, "call detail record"))
	if err := writeDemoDump(ctx, dump, rows); err != nil {
		return err
	}

	fmt.Fprint(a.stdout, "2. Rewrite them as sorted ORC, with an index\n\n")
	store, err := a.openStore(ctx, location)
	if err != nil {
		return err
	}
	report, err := table.Rewrite(ctx, store, []string{dump}, table.RewriteOptions{
		Mode: table.Overwrite, Key: cdrgen.Key, Bloom: cdrgen.BloomColumns(), Progress: a.showStage, Warn: a.warn,
		FileSize:   max(int64(float64(rows)*demoFileBytesPerRow), demoLeastStripe),
		StripeSize: max(int64(float64(rows)*demoStripeBytesPerRow), demoLeastStripe),
	})
	a.stopProgress()
	if err != nil {
		return err
	}
	printRewrite(a.stdout, location, report)

	fmt.Fprint(a.stdout, "\n3. Look records up\n\n")
	t, err := table.Open(ctx, store, table.Options{Warn: a.warn})
	if err != nil {
		return err
	}
	defer t.Close()
	conditions, err := demoConditions(ctx, t, rows/2)
	if err != nil {
		return err
	}
	var lines [][]string
	for i, kind := range []string{"key", "other column", "absent value"} {
		line, err := demoLookup(ctx, t, conditions[i])
		if err != nil {
			return err
		}
		lines = append(lines, append([]string{kind}, line...))
	}
	printTable(a.stdout, append([]string{"lookup"}, demoLookupHeader...), lines)
	if kept {
		fmt.Fprintf(a.stdout, "\nTry: orcsmith query %q --where %q --stats\n", location, conditions[0])
	} else {
		fmt.Fprint(a.stdout, "\nTo keep the dump and the table, name a folder: orcsmith demo DIR\n")
	}
	return nil
}

func writeDemoDump(ctx context.Context, path string, rows int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := errors.Join(cdrgen.Write(ctx, file, cdrgen.Options{Rows: rows, Seed: 1}), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// demoConditions takes the key and another value from one row, and finds a value
// near the other that no row has.
func demoConditions(ctx context.Context, t *table.Table, row int64) ([]predicate.Expr, error) {
	result, err := t.Scan(ctx, table.Query{Select: []string{cdrgen.Key, demoOtherColumn}, NoPrune: true})
	if err != nil {
		return nil, err
	}
	var key, other int64
	present := map[int64]bool{}
	for batch, err := range result.Batches() {
		if err != nil {
			return nil, err
		}
		for i, value := range batch.Columns[1].Ints {
			if !batch.Columns[1].IsNull(i) && (row >= 0 || len(present) == 0) {
				key, other = batch.Columns[0].Ints[i], value
			}
			present[value] = true
			row--
		}
	}
	absent := other
	for present[absent] {
		absent++
	}
	return []predicate.Expr{
		predicate.Column(cdrgen.Key).Eq(key), predicate.Column(demoOtherColumn).Eq(other), predicate.Column(demoOtherColumn).Eq(absent),
	}, nil
}

var demoLookupHeader = []string{"where", "rows", "stripes skipped", "requests", "bytes read", "time"}

func demoLookup(ctx context.Context, t *table.Table, where predicate.Expr) ([]string, error) {
	start := time.Now()
	result, err := t.Scan(ctx, table.Query{Where: where})
	if err != nil {
		return nil, err
	}
	for _, err := range result.Batches() {
		if err != nil {
			return nil, err
		}
	}
	stats := result.Stats()
	read := stats.Tables[0]
	return []string{
		where.String(), formatCount(stats.Rows), fmt.Sprintf("%d of %d", read.Stripes-read.StripesRead, read.Stripes),
		formatCount(read.Requests), formatBytes(read.BytesRead), formatDuration(time.Since(start)),
	}, nil
}
