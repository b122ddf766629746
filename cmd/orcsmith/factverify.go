package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

func newFactVerifyCommand(a *app) *cobra.Command {
	var asJSON bool
	options := table.VerifyFactOptions{Warn: a.warn}
	cmd := &cobra.Command{
		Use:   "verify FACT",
		Short: "Compare a fact with its query, and name the rows that differ",
		Long: `Run a fact's query on the snapshots that it reflects, and compare the rows. If any
differ, the exit code is 3. Sources that have changed since are listed.`,
		Example: `  orcsmith fact verify report
  orcsmith fact verify report --sample 1%
  orcsmith fact verify report --newest`,
		Args: positional("FACT"),
	}
	cmd.Flags().Func("sample", "compare only about this `SHARE` of the rows, such as 1% or 0.01", shareOf(&options.Sample))
	cmd.Flags().BoolVar(&options.Newest, "newest", false, "run the query on the sources as they are now")
	cmd.Flags().IntVar(&options.Shown, "show", 10, "name up to `N` missing rows, and as many extra ones")
	resourceFlags(cmd, &options.Resources)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Shown < 1 {
			return fault.Usage("--show %d: give 1 or more", options.Shown)
		}
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		options.FactSources = a.factSources()
		defer heap.Limit(options.Resources)()
		report, err := table.VerifyFact(cmd.Context(), store, options)
		if err == nil {
			err = a.report(asJSON, report, func(w io.Writer) { printFactVerdict(w, report) })
		}
		if err != nil || report.Missing+report.Extra == 0 {
			return err
		}
		fix := fault.Command("orcsmith", "fact", "refresh", args[0])
		if !options.Newest || len(report.Stale) == 0 {
			fix += " --full"
		}
		return fault.Data("%s differs from its query: run `%s`", args[0], fix)
	}
	return cmd
}

func shareOf(share *float64) func(string) error {
	return func(text string) (err error) {
		number, isPercent := strings.CutSuffix(text, "%")
		if *share, err = strconv.ParseFloat(number, 64); isPercent {
			*share /= 100
		}
		if err != nil || !(*share > 0 && *share <= 1) {
			return errors.New("write a share such as 1% or 0.01")
		}
		return nil
	}
}

func printFactVerdict(w io.Writer, r *table.VerifyFactReport) {
	outcome := "the fact equals its query"
	if r.Missing+r.Extra > 0 {
		outcome = fmt.Sprintf("%s missing, %s extra", formatCount(r.Missing), formatCount(r.Extra))
	}
	fmt.Fprintf(w, "Compared %s of %s (snapshot %d): %s\n", formatCount(r.Compared), countOf(r.Rows, "row"), r.Snapshot, outcome)
	list := func(label string, rows []json.RawMessage) {
		for _, row := range rows {
			fmt.Fprintf(w, "  %-7s %s\n", label, render.Printable(string(row)))
		}
	}
	list("missing", r.MissingRows)
	list("extra", r.ExtraRows)
	if len(r.Stale) > 0 {
		fmt.Fprintln(w, "The fact is stale, as these sources have later commits:")
		printFactSources(w, r.Stale)
	}
}
