package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newCompactCommand) }

func newCompactCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "compact TABLE",
		GroupID: groupMaintain,
		Short:   "Merge small and overlapping files, and bring old ones to the table's schema",
		Long: `Merge small and overlapping files back into disjoint ranges of keys, so that a
key opens one file in each partition. Rewrite the files from before a column was
added or widened, which other engines misread, and those with deletion vectors.
Good files are left alone.

Many partitions share one commit. It is safe to run beside appends and ingests.`,
		Example: `  orcsmith compact cdr
  orcsmith compact cdr --where "day < '2026-03-03'" --memory 1GiB
  orcsmith compact cdr --dry-run`,
		Args: positional("TABLE"),
	}
	var where string
	var asJSON bool
	partitionsFlag(cmd, &where)
	options := a.upkeepFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		condition, err := predicate.Parse(where)
		if err != nil {
			return fmt.Errorf("--where: %w", err)
		}
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		options.Engine = a.engine
		defer heap.Limit(options.Resources)()
		report, err := table.Compact(cmd.Context(), store, condition, *options)
		if err != nil {
			return err
		}
		return a.report(asJSON, report, func(w io.Writer) { printCompact(w, report) })
	}
	return cmd
}

func printCompact(w io.Writer, r *table.CompactReport) {
	behind := 0
	for _, p := range r.Partitions {
		before := fmt.Sprintf("%s (%s)", countOf(p.FilesBefore, "file"), formatBytes(p.BytesBefore))
		if p.DeletedRows > 0 {
			before = fmt.Sprintf("%s (%s, with %s)", countOf(p.FilesBefore, "file"), formatBytes(p.BytesBefore), countOf(p.DeletedRows, "deleted row"))
		}
		if name := cmp.Or(p.Partition, "the table"); p.Snapshot == 0 {
			fmt.Fprintf(w, "Would merge %s of %s.\n", before, name)
		} else {
			fmt.Fprintf(w, "Merged %s of %s into %d (%s), as snapshot %d.\n", before, name, p.FilesAfter, formatBytes(p.BytesAfter), p.Snapshot)
		}
		behind += p.FilesBehind
	}
	switch {
	case behind > 0 && r.Snapshot == 0:
		fmt.Fprintf(w, "That would bring %s to the table's schema.\n", countOf(behind, "file"))
	case behind > 0:
		fmt.Fprintf(w, "That brought %s to the table's schema.\n", countOf(behind, "file"))
	case len(r.Partitions) > 0:
	case r.Snapshot > 0:
		fmt.Fprintf(w, "The files are in good order. Tidied the index, as snapshot %d.\n", r.Snapshot)
	default:
		fmt.Fprintln(w, "Nothing to compact.")
	}
}
