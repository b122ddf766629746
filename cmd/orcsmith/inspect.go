package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/behind"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newInspectCommand) }

func newInspectCommand(a *app) *cobra.Command {
	var asJSON, all bool
	var engine string
	cmd := &cobra.Command{
		Use:     "inspect TABLE|FILE.orc",
		GroupID: groupRead,
		Short:   "Show the schema, the stripes and what each column costs",
		Long: `Describe a table, a folder of ORC files or one file, from its metadata alone.

For each column, "filters" is the size of its bloom filters, and "oversize" how
many times larger they are than their values need. "overlap" is how many files of
a partition a lookup on that column has to consider: 1.0 if ranges are disjoint.`,
		Example: `  orcsmith inspect cdr
  orcsmith inspect s3://lake/warehouse/calls --json
  orcsmith inspect cdr --ddl trino`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, files, err := a.opener().FolderOrFile(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if files == nil {
				a.opener().WarnOfDropped(cmd.Context(), store)
			}
			if cmd.Flags().Changed("ddl") {
				return printDDL(cmd.Context(), a, store, files, engine, asJSON)
			}
			progress := func(done, total int64) { a.progress("Reading footers", inItems, done, total) }
			report, err := table.Inspect(cmd.Context(), store, table.InspectOptions{Files: files, Progress: progress})
			if err != nil {
				return err
			}
			return a.report(asJSON, report, func(w io.Writer) { printInspection(w, report, args[0], all) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every file and stripe, not only the first few")
	cmd.Flags().StringVar(&engine, "ddl", "", "print only the SQL that registers the folder as an external table of `ENGINE`: hive, spark or trino")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printDDL(ctx context.Context, a *app, store storage.Store, files []string, engine string, asJSON bool) error {
	if len(files) > 0 {
		return fault.Usage("--ddl describes a whole folder, not one file: name %s", store.Location())
	}
	statements, err := table.DDL(ctx, store, table.DDLOptions{Engine: engine})
	if err != nil {
		return err
	}
	return a.report(asJSON, map[string][]string{"statements": statements}, func(w io.Writer) {
		fmt.Fprintln(w, strings.Join(statements, "\n"))
	})
}

func printInspection(w io.Writer, r *table.InspectReport, location string, all bool) {
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "%-11s%s\n", label, render.Printable(text))
		}
	}
	line("Data", fmt.Sprintf("%s, %s in %s and %s", countOf(r.Rows, "row"), formatBytes(r.Bytes), countOf(len(r.Files), "file"), countOf(r.Stripes, "stripe")))
	line("Format", describeFormats(r.Files))
	if r.Table != nil {
		printSummary(line, r.Table)
	}
	line("Schema", r.Schema.String())
	if s := r.Table; s != nil && s.FilesBehind > 0 {
		line("Behind", countOf(s.FilesBehind, "file")+": "+s.BehindReasons)
		if !s.Adopted {
			line("", "Other engines may misread the table until you run: "+behind.CompactCommand(location))
		}
	}
	if s := r.Table; s != nil && s.DeletedRows > 0 {
		line("Deleted", countOf(s.DeletedRows, "row")+" in deletion vectors")
		line("", "Engines that list the folder see them until you run: "+fault.Command("orcsmith", "compact", location))
	}
	fmt.Fprintln(w)
	printColumnCosts(w, r)
	printFileList(w, r, all)
	printStripeList(w, r, all)
}

func describeFormats(files []table.FileSummary) string {
	formats := make(map[string]bool)
	for _, f := range files {
		formats[fmt.Sprintf("ORC %s, compression %s, written by %s", f.Format, f.Compression, f.Writer)] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(formats)), "; ")
}

func printSummary(line func(label, text string), s *table.SnapshotSummary) {
	kind := "written by orcsmith"
	if s.Adopted {
		kind = "adopted from another engine"
	}
	line("Table", fmt.Sprintf("snapshot %d, %s", s.Snapshot, kind))
	line("Partitions", strings.Join(s.PartitionBy, ", "))
	line("Key", s.Key)
	line("Sort", strings.Join(s.Sort, ", "))
	line("Bloom", strings.Join(s.Bloom, ", "))
	line("Layout", string(s.Layout))
	if len(s.Lookups) > 0 {
		line("Lookups", strings.Join(s.Lookups, ", ")+" ("+formatBytes(s.LookupBytes)+")")
	}
	line("Record key", strings.Join(s.RecordKey, ", "))
	line("Precombine", s.Precombine)
	line("Changes", strings.TrimSuffix(s.CDC+" events of "+strings.Join(s.CDCTables, ", "), " events of "))
	if s.WriteMode == table.MergeMode {
		line("Write mode", string(s.WriteMode))
	}
	line("Fact", strings.Join(strings.Fields(s.Fact), " "))
	line("Time zone", s.Timezone)
	line("Input", fault.Command(s.InputFlags...))
	line("Features", strings.Join(s.Features, ", "))
	line("Index", formatBytes(s.IndexBytes))
	if s.Quarantined > 0 {
		line("Quarantine", countOf(s.Quarantined, "record"))
	}
}

func printColumnCosts(w io.Writer, r *table.InspectReport) {
	const longestType = 30
	unlessZero := func(n float64, text string) string {
		if n == 0 {
			return ""
		}
		return text
	}
	var rows [][]string
	for _, c := range r.Columns {
		typ := c.Type.String()
		if len(typ) > longestType {
			typ = c.Type.Kind.String() + "<...>"
		}
		rows = append(rows, []string{
			c.Name, typ, strings.Join(slices.Sorted(maps.Keys(c.Encodings)), ", "), formatBytes(c.DataBytes),
			fmt.Sprintf("%.1f%%", 100*float64(c.DataBytes)/float64(max(r.Bytes, 1))), formatBytes(c.RowIndexBytes),
			unlessZero(float64(c.FilterBytes), formatBytes(c.FilterBytes)),
			unlessZero(c.FilterOversize, fmt.Sprintf("%.1fx", c.FilterOversize)), unlessZero(c.Overlap, fmt.Sprintf("%.1f", c.Overlap)),
		})
	}
	printTable(w, []string{"column", "type", "encoding", "bytes", "share", "row index", "filters", "oversize", "overlap"}, rows)
}

func printFileList(w io.Writer, r *table.InspectReport, all bool) {
	header, anyBehind := []string{"file", "path", "rows", "bytes", "stripes"}, r.Table != nil && r.Table.FilesBehind > 0
	if anyBehind {
		header = append(header, "schema")
	}
	anyDeleted := r.Table != nil && r.Table.DeletedRows > 0
	if anyDeleted {
		header = append(header, "deleted")
	}
	var rows [][]string
	for i, f := range r.Files {
		rows = append(rows, []string{strconv.Itoa(i), f.Path, formatCount(f.Rows), formatBytes(f.Bytes), strconv.Itoa(len(f.Stripes))})
		if anyBehind {
			rows[i] = append(rows[i], map[bool]string{true: "behind", false: "current"}[len(f.Behind) > 0])
		}
		if anyDeleted {
			rows[i] = append(rows[i], formatCount(f.DeletedRows))
		}
	}
	printFirstRows(w, header, rows, all)
}

func printStripeList(w io.Writer, r *table.InspectReport, all bool) {
	var rows [][]string
	for i, f := range r.Files {
		for j, s := range f.Stripes {
			rows = append(rows, []string{
				strconv.Itoa(i), strconv.Itoa(j), formatCount(s.Offset), formatCount(s.Rows), formatBytes(s.IndexBytes), formatBytes(s.DataBytes),
			})
		}
	}
	printFirstRows(w, []string{"file", "stripe", "offset", "rows", "index", "data"}, rows, all)
}

func printFirstRows(w io.Writer, header []string, rows [][]string, all bool) {
	const few = 10
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(w)
	if all || len(rows) <= few {
		printTable(w, header, rows)
		return
	}
	printTable(w, header, rows[:few])
	fmt.Fprintf(w, "and %s more; --all lists them\n", formatCount(int64(len(rows)-few)))
}
