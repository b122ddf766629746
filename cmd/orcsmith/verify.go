package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newVerifyCommand) }

func newVerifyCommand(a *app) *cobra.Command {
	var options table.VerifyOptions
	var where, asOf string
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:     "verify TABLE|FILE.orc",
		GroupID: groupMaintain,
		Short:   "Read everything, and name each damaged object",
		Long: `Decode every row, and check content hashes, statistics, bloom filters, the index
and lookup indexes against the rows, and check the audit trail. It takes a table,
a folder of ORC files or one file, and changes nothing.
The exit code is 3 if anything is damaged.

A stray file is one that an engine listing the folder would count although it is
not in the table. Strays are reported, and fail the check only with --strict.

A warning names a sound file that other engines may misread until compact has run,
or whose times in a repeated hour an earlier release merged. It never fails the check.`,
		Example: `  orcsmith verify cdr
  orcsmith verify s3://lake/cdr --where "day >= '2026-03-01'" --json
  orcsmith verify warehouse/calls/000000_0`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, files, err := a.opener().FolderOrFile(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if files == nil {
				a.opener().WarnOfDropped(cmd.Context(), store)
			}
			if options.Where, err = predicate.Parse(where); err != nil {
				return fmt.Errorf("--where: %w", err)
			}
			var at table.Options
			if err := locate.ParseAsOf(asOf, &at); err != nil {
				return err
			}
			options.Files, options.Snapshot, options.Time = files, at.Snapshot, at.Time
			options.Progress = func(done, total int64) { a.progress("Verifying", inBytes, done, total) }
			report, err := table.Verify(cmd.Context(), store, options)
			if err != nil {
				return err
			}
			printErr := a.report(asJSON, report, func(w io.Writer) { printVerification(w, report) })
			return cmp.Or(verdict(store, report, strict), printErr)
		},
	}
	flags := cmd.Flags()
	partitionsFlag(cmd, &where)
	flags.StringVar(&asOf, "as-of", "", "check the snapshot of this number, or the last one by this time: `N|TIME`")
	flags.BoolVar(&strict, "strict", false, "exit with 3 for a stray file too")
	threadsFlag(cmd, &options.Threads)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printVerification(w io.Writer, r *table.VerifyReport) {
	for _, f := range r.Damaged {
		fmt.Fprintln(w, "Damaged", render.Printable(f.Object+": "+f.Detail))
	}
	for _, f := range r.Stray {
		fmt.Fprintln(w, "Stray  ", render.Printable(f.Object+": "+f.Detail))
	}
	for _, f := range r.Warnings {
		fmt.Fprintln(w, "Warning", render.Printable(f.Object+": "+f.Detail))
	}
	fmt.Fprintf(w, "Checked %s in %s and %s, %s", countOf(r.Rows, "row"), countOf(r.Stripes, "stripe"), countOf(r.Files, "file"), formatBytes(r.Bytes))
	if r.Snapshot > 0 {
		fmt.Fprintf(w, ", of snapshot %d", r.Snapshot)
	}
	if len(r.Damaged) == 0 {
		fmt.Fprint(w, ": no damage")
	}
	fmt.Fprintln(w)
}

// verdict names the objects again, for whoever sees only standard error.
func verdict(store storage.Store, r *table.VerifyReport, strict bool) error {
	findings, noun := r.Damaged, "damaged object"
	if len(findings) == 0 && strict {
		findings, noun = r.Stray, "stray file"
	}
	if len(findings) == 0 {
		return nil
	}
	objects := make([]string, len(findings))
	for i, f := range findings {
		objects[i] = f.Object
	}
	objects = slices.Compact(objects)
	return fault.Data("%s in %s: %s", countOf(len(objects), noun), store.Location(), firstFew(objects))
}

func firstFew(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
