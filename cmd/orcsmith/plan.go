package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newPlanCommand) }

func newPlanCommand(a *app) *cobra.Command {
	var (
		options table.PlanOptions
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:     "plan SRC...",
		Short:   "Show how a rewrite would order the rows, and why",
		GroupID: groupWrite,
		Long: `Plan reads the sources and writes nothing. It shows their dialect and schema, which columns
fix which, the key, sort order, bloom filters and layout that rewrite would choose, the size to expect,
and what a key would cost in each layout.

Flags fix parts of the plan. The JSON form can be edited and given to rewrite --plan.`,
		Example: `  orcsmith plan cdr.csv
  orcsmith plan dumps/ --workload queries.sql
  orcsmith plan cdr.csv --key msisdn --json > plan.json`,
		Args: positional("SRC..."),
	}
	orderFlags(cmd, &options.Key, &options.Sort, &options.Bloom, &options.Workload)
	layoutFlag(cmd, &options.Layout)
	placementFlags(cmd, &options.PartitionBy, &options.Timezone)
	compressionFlag(cmd, &options.Compression)
	threadsFlag(cmd, &options.Threads)
	input := a.readingFlags(cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		options.Input = input()
		options.Progress = func(done, total int64) { a.progress("reading", inBytes, done, total) }
		report, err := table.Plan(cmd.Context(), sources, options)
		if err != nil {
			return err
		}
		for _, warning := range report.Warnings {
			a.warn(warning)
		}
		return a.report(asJSON, report, func(w io.Writer) { printPlan(w, report) })
	}
	return cmd
}

func printPlan(w io.Writer, r *table.PlanReport) {
	fmt.Fprintf(w, "Input    %s, %s; %s sampled", countOf(r.Rows, "row"), formatBytes(r.InputBytes), formatCount(int64(r.SampleRows)))
	if r.BadRecords > 0 {
		fmt.Fprintf(w, "; %s", countOf(r.BadRecords, "bad record"))
	}
	fmt.Fprintln(w)
	for _, d := range r.Dialects {
		if fmt.Fprintf(w, "Dialect  %s", d.Description); len(r.Dialects) > 1 {
			fmt.Fprintf(w, " (%s, from %s)", countOf(d.Files, "file"), d.FirstFile)
		}
		fmt.Fprintln(w)
	}
	if len(r.Schema.Fields) == 0 {
		fmt.Fprintln(w, "\nThe input has no columns, so there is nothing to plan.")
		return
	}
	fmt.Fprintln(w)
	printColumnProfiles(w, r)
	if len(r.Dependencies) > 0 {
		fmt.Fprintln(w, "\nDependencies (a column fixes those beneath it)")
		printDependencies(w, r.Dependencies)
	}
	fmt.Fprintln(w)
	if len(r.PartitionBy) > 0 {
		fmt.Fprintln(w, "Partitions", strings.Join(r.PartitionBy, ", "))
	}
	printChoices(w, "Sort order, starting with the key", r.Sort, r.SortReasons)
	printChoices(w, "Bloom filters", r.Bloom, r.BloomReasons)
	printLayouts(w, &r.Plan)
	if r.Rows > 0 && r.ArrivalBytes > 0 {
		fmt.Fprintf(w, "Predicted size  %s, against %s in arrival order (%.0f%%); %.1f bytes a row\n", formatBytes(r.PredictedBytes),
			formatBytes(r.ArrivalBytes), 100*float64(r.PredictedBytes)/float64(r.ArrivalBytes), float64(r.PredictedBytes)/float64(r.Rows))
		fmt.Fprintf(w, "Largest key     about %s of the rows\n", formatShare(r.TopKeyShare))
	}
}

func printLayouts(w io.Writer, plan *sortplan.Plan) {
	fmt.Fprintf(w, "Layout  %s: %s\n", plan.Layout, plan.LayoutReason)
	for _, c := range plan.Layouts {
		fmt.Fprintf(w, "  %-6s  %s (%.0f%%); a key takes %s and %s in each partition\n", c.Layout, formatBytes(c.Bytes),
			100*float64(c.Bytes)/float64(plan.Layouts[0].Bytes), countOf(c.KeyRequests, "request"), formatBytes(c.KeyBytes))
	}
	fmt.Fprintln(w)
}

func printColumnProfiles(w io.Writer, r *table.PlanReport) {
	var rows [][]string
	for _, field := range r.Schema.Fields {
		row := []string{field.Name, field.Type.String(), "", "", "", "", ""}
		if at := slices.IndexFunc(r.Columns, func(c sortplan.ColumnProfile) bool { return c.Name == field.Name }); at >= 0 {
			c := r.Columns[at]
			row = append(row[:2], formatCount(int64(c.Distinct)), formatShare(c.NullShare), formatShare(c.TopShare),
				formatBytes(c.ArrivalBytes), formatBytes(c.PredictedBytes))
		}
		rows = append(rows, row)
	}
	printTable(w, []string{"column", "type", "distinct in sample", "null", "commonest", "arrival order", "planned"}, rows)
}

func formatShare(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func printChoices(w io.Writer, title string, columns []string, reasons map[string]string) {
	fmt.Fprintln(w, title)
	width := 0
	for _, name := range columns {
		width = max(width, len(name))
	}
	for _, name := range columns {
		fmt.Fprintf(w, "  %-*s  %s\n", width, name, reasons[name])
	}
	if len(columns) == 0 {
		fmt.Fprintln(w, "  none")
	}
	fmt.Fprintln(w)
}

func printDependencies(w io.Writer, dependencies []sortplan.Dependency) {
	children := map[string][]sortplan.Dependency{}
	var parents []string
	isChild := map[string]bool{}
	for _, d := range dependencies {
		parent := strings.Join(d.From, " + ")
		if children[parent] == nil {
			parents = append(parents, parent)
		}
		children[parent], isChild[d.To] = append(children[parent], d), true
	}
	var branch func(parent, indent string)
	branch = func(parent, indent string) {
		for i, d := range children[parent] {
			fork, below := "├─ ", "│  "
			if i == len(children[parent])-1 {
				fork, below = "└─ ", "   "
			}
			if fmt.Fprint(w, indent, fork, d.To); d.Strength < 1 {
				fmt.Fprintf(w, " (%s of rows)", formatShare(min(d.Strength, 0.999)))
			}
			fmt.Fprintln(w)
			branch(d.To, indent+below)
		}
	}
	for _, parent := range parents {
		if !isChild[parent] {
			fmt.Fprintln(w, " ", parent)
			branch(parent, "  ")
		}
	}
}
