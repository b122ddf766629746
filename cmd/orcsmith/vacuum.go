package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newVacuumCommand) }

func newVacuumCommand(a *app) *cobra.Command {
	options := table.VacuumOptions{OlderThan: table.DefaultRetention, OrphanAge: table.DefaultOrphanAge, Warn: a.warn}
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "vacuum TABLE",
		GroupID: groupMaintain,
		Short:   "Expire old snapshots and delete what no kept one needs",
		Long: `Expire old snapshots and exports, never the newest, and delete the objects that
no kept one needs. What killed runs left goes once it is older than --orphan-age.
That includes the folder of a killed first load. Only names that orcsmith writes
are deleted, and the originals that "optimize" has moved aside. On a full disk,
vacuum first frees the room that it needs. The audit trail stays.`,
		Example: `  orcsmith vacuum cdr --dry-run
  orcsmith vacuum cdr --older-than 30d
  orcsmith vacuum cdr --older-than 0s --orphan-age 0s    # all history, with no writer running`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := a.openStore(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			// To the library a zero age means the default.
			options.OlderThan, options.OrphanAge = max(options.OlderThan, time.Nanosecond), max(options.OrphanAge, time.Nanosecond)
			report, err := table.Vacuum(cmd.Context(), store, options)
			if err != nil {
				return err
			}
			return a.report(asJSON, report, func(w io.Writer) { printVacuum(w, store, report, options.DryRun) })
		},
	}
	durationFlag(cmd, &options.OlderThan, "older-than", "expire snapshots and exports older than this")
	durationFlag(cmd, &options.OrphanAge, "orphan-age", "delete uncommitted objects older than this; keep it above your longest run")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "list what would be deleted, and change nothing")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printVacuum(w io.Writer, store storage.Store, report *table.VacuumReport, dryRun bool) {
	if report.KeptForRollback > 0 {
		defer fmt.Fprintf(w, "%s of replaced files stay for a rollback, until their swaps are older than --older-than.\n", formatBytes(report.KeptForRollback))
	}
	if len(report.Deleted) == 0 && report.Snapshot == 0 {
		fmt.Fprintln(w, "Nothing to vacuum.")
		if limited, ok := store.(interface{ SweepLimit() string }); ok && limited.SweepLimit() != "" {
			fmt.Fprintln(w, limited.SweepLimit())
		}
		return
	}
	wording := "Expired %s and deleted %s (%s), %s of them left by unfinished runs.\n"
	if dryRun {
		wording = "Would expire %s and delete %s (%s), %s of them left by unfinished runs.\n"
		for _, name := range report.Deleted {
			fmt.Fprintln(w, name)
		}
	}
	expired := countOf(report.ExpiredSnapshots, "snapshot")
	if report.ExpiredExports > 0 {
		expired += ", " + countOf(report.ExpiredExports, "export")
	}
	fmt.Fprintf(w, wording, expired, countOf(len(report.Deleted), "object"), formatBytes(report.Bytes), formatCount(int64(report.Orphans)))
	if report.Oldest > 0 {
		fmt.Fprintf(w, "The oldest snapshot kept is %d.\n", report.Oldest)
	}
}
