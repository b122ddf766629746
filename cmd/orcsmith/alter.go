package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newAlterCommand) }

func newAlterCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "alter TABLE",
		GroupID: groupMaintain,
		Short:   "Change a table's key, order, layout, partitions or columns",
		Long: `Change a table in place, in one commit. Only the files that the change affects are
written again. The ledger, the quarantine and the history stay, so rollback undoes
it. If a value does not fit its new type, nothing is changed.

--rename and --drop take the columns' old names, and the other flags their new ones.
Input flags, such as --time-format, change those that the table remembers.`,
		Example: `  orcsmith alter cdr --type called=string
  orcsmith alter cdr --key imsi --partition-by 'day(event_time)' --dry-run
  orcsmith alter cdr --rename a_number=msisdn --drop debug
  orcsmith alter cdr --record-key session_id,seq_no --precombine event_time`,
		Args: positional("TABLE"),
	}
	options := table.AlterOptions{Rename: map[string]string{}}
	var asJSON bool
	alterFlags(cmd, &options)
	input, upkeep := a.inputFlags(cmd), a.upkeepFlags(cmd)
	cmd.Flag("type").Usage = "convert a column: `COL=TYPE`; may be repeated"
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Input, options.UpkeepOptions = input(), *upkeep
		options.Types, options.Input.Types = options.Input.Types, nil
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		options.Engine = a.engine
		defer heap.Limit(options.Resources)()
		report, err := table.Alter(cmd.Context(), store, options)
		if err != nil {
			return err
		}
		return a.report(asJSON, report, func(w io.Writer) { printAlter(w, report) })
	}
	return cmd
}

func alterFlags(cmd *cobra.Command, o *table.AlterOptions) {
	flags := cmd.Flags()
	flags.StringVar(&o.Key, "key", "", "range-partition on `COL`")
	flags.Func("sort", "sort by `COL,...` after the key, or none (default: planned, if the key changes)", columnList(&o.Sort))
	flags.Func("bloom", "give just `COL,...` bloom filters, or none", columnList(&o.Bloom))
	layoutFlag(cmd, &o.Layout)
	sizeFlag(cmd, &o.StripeSize, "stripe-size", "aim at stripes of this compressed size (default: the table's, or that of a new --layout)")
	flags.Func("partition-by", "make folders by `SPEC`: COL, or [NAME=]day(COL), hour(COL) or month(COL), with commas between; or none", partitionList(&o.PartitionBy))
	flags.StringVar(&o.Timezone, "timezone", "", "convert the timestamps to `ZONE`")
	flags.Func("record-key", "keep one row of a partition for each value of `COL,...`, or none", columnList(&o.RecordKey))
	flags.StringVar(&o.Precombine, "precombine", "", "of the rows with one record key, keep that with the greatest `COL`")
	writeModeFlag(cmd, &o.WriteMode)
	flags.Func("rename", "rename a column: `OLD=NEW`; may be repeated", func(text string) error {
		from, to, _ := strings.Cut(text, "=")
		if _, twice := o.Rename[from]; twice || from == "" || to == "" {
			return errors.New("write a column once, with its new name, like caller=msisdn")
		}
		o.Rename[from] = to
		return nil
	})
	flags.Func("drop", "drop `COL,...`; may be repeated", func(text string) error {
		o.Drop = append(o.Drop, splitNames(text)...)
		return nil
	})
}

func printAlter(w io.Writer, r *table.AlterReport) {
	if len(r.Changes) == 0 && r.FilesRewritten == 0 {
		fmt.Fprintln(w, "Nothing to alter.")
		return
	}
	for _, change := range r.Changes {
		fmt.Fprintln(w, " ", render.Printable(change))
	}
	duplicates, files := "", fmt.Sprintf("%s (%s)", countOf(r.FilesRewritten, "file"), formatBytes(r.BytesBefore))
	if r.DuplicatesDropped > 0 {
		duplicates = ", without " + countOf(r.DuplicatesDropped, "duplicate row")
	}
	if r.Snapshot == 0 {
		fmt.Fprintf(w, "Would rewrite %s%s, and keep %d.\n", files, duplicates, r.FilesKept)
	} else {
		fmt.Fprintf(w, "Rewrote %s as %d (%s)%s, and kept %d, as snapshot %d.\n", files, r.FilesWritten, formatBytes(r.BytesAfter), duplicates, r.FilesKept, r.Snapshot)
	}
}
