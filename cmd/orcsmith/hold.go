package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newHoldCommand) }

func newHoldCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hold",
		GroupID: groupMaintain,
		Short:   "Keep rows from being destroyed, as for a court order",
		Long: `A hold is a named condition or list. While it stands, no command destroys a row
that matches, whether the table has it now or gets it later. A command passes over
held rows and says so. One that cannot, such as a rollback, exits with 4.`,
		Example: `  orcsmith hold add cdr case-114 --in caller,called=numbers.txt --reason "Order of 3 March"
  orcsmith hold list cdr
  orcsmith hold release cdr case-114 --reason "Case closed"`,
	}
	cmd.AddCommand(newHoldAddCommand(a), newHoldListCommand(a), newHoldReleaseCommand(a))
	return cmd
}

// holdAddReport is what hold add --json prints.
type holdAddReport struct {
	*table.HoldReport
	// Rows counts those that match now.
	Rows  int64              `json:"rows"`
	Lists []table.ListReport `json:"lists,omitempty"`
}

func newHoldAddCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add TABLE NAME --where SQL|--in COL=FILE",
		Short: "Keep the rows that match, now and later",
		Long: `Keep the rows that match, now and later. If several of --where, --in and --not-in
are given, a row must match all. --where TRUE holds the whole table.`,
		Example: `  orcsmith hold add cdr case-114 --in caller,called=numbers.txt --country-code 44 --reason "Order of 3 March"
  orcsmith hold add cdr march --where "day BETWEEN '2026-03-01' AND '2026-03-31'" --reason "Billing dispute"`,
		Args: positional("TABLE", "NAME"),
	}
	var where whereFlags
	var asJSON bool
	options := table.HoldOptions{Warn: a.warn}
	where.add(cmd)
	resourceFlags(cmd, &options.Resources)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if !where.given() {
			return fault.Usage("missing --where SQL or --in COL=FILE: say which rows to keep")
		}
		condition, err := holdCondition(ctx, a, &where)
		if err != nil {
			return err
		}
		store, err := a.openStore(ctx, args[0])
		if err != nil {
			return err
		}
		defer heap.Limit(options.Resources)()
		var report holdAddReport
		if report.HoldReport, err = table.AddHold(ctx, store, args[1], condition, options); err != nil {
			return err
		}
		if audit.Reason(ctx) == "" && report.Snapshot > 0 {
			a.warnf("the hold has no --reason, so nothing will say why it stands")
		}
		if err := report.count(ctx, a, store, &where, table.Query{Where: condition, Resources: options.Resources}); err != nil {
			return fmt.Errorf("the hold stands, but its rows could not be counted: %w", err)
		}
		return a.report(asJSON, report, func(w io.Writer) {
			if report.Snapshot == 0 {
				fmt.Fprintf(w, "Nothing to do: hold %q stands already, and covers %s.\n", report.Name, countOf(report.Rows, "row"))
			} else {
				fmt.Fprintf(w, "Added hold %q (snapshot %d). It covers %s now, and any that match later.\n", report.Name, report.Snapshot, countOf(report.Rows, "row"))
			}
		})
	}
	return cmd
}

// holdCondition errs towards keeping: a phone number is held in each spelling that may be meant, even one that another's number shares.
func holdCondition(ctx context.Context, a *app, where *whereFlags) (predicate.Expr, error) {
	if err := where.parse(ctx, a); err != nil {
		return predicate.Expr{}, err
	}
	all := []predicate.Expr{where.chosen.Where}
	for i, list := range where.chosen.In {
		spellings, err := list.Spellings(nil)
		if err == nil && len(spellings) == 0 {
			err = fault.Usage("the list is empty, so the hold would keep nothing")
		}
		if err != nil {
			return predicate.Expr{}, fmt.Errorf("%s: %w", where.label(i), err)
		}
		all = append(all, predicate.List{Columns: list.Columns, Values: slices.Compact(spellings)}.Expr())
	}
	for _, list := range where.chosen.NotIn {
		all = append(all, list.NotIn())
	}
	return predicate.And(all...), nil
}

func (r *holdAddReport) count(ctx context.Context, a *app, store storage.Store, where *whereFlags, held table.Query) error {
	t, err := table.Open(ctx, store, table.Options{CacheDir: a.cacheDir()})
	if err != nil {
		return err
	}
	defer t.Close()
	result, err := t.Scan(ctx, held)
	if err == nil {
		r.Rows, err = result.Count()
	}
	if where.chosen.Resources = held.Resources; err == nil {
		r.Lists, err = t.Unmatched(ctx, where.chosen)
	}
	where.warnOfMisfits(a, t.Schema())
	where.tellUnmatched(a, r.Lists, "")
	return err
}

// holdListReport is what hold list --json prints.
type holdListReport struct {
	Holds []listedHold `json:"holds"`
}

type listedHold struct {
	table.Hold
	// SQL is the whole condition, with every listed value.
	SQL string `json:"where"`
}

func newHoldListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list TABLE",
		Short:   "Show the holds that stand",
		Long:    "Show the holds that stand. Only --json gives the values of their lists.",
		Example: "  orcsmith hold list cdr",
		Args:    positional("TABLE"),
	}
	var asJSON bool
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		holds, err := table.Holds(cmd.Context(), store)
		if err != nil {
			return err
		}
		report, rows := holdListReport{[]listedHold{}}, [][]string{}
		for _, hold := range holds {
			report.Holds = append(report.Holds, listedHold{hold, hold.Where.String()})
			rows = append(rows, []string{hold.Name, hold.Since.Format(time.RFC3339), hold.Condition, hold.Reason})
		}
		return a.report(asJSON, report, func(w io.Writer) {
			if len(rows) == 0 {
				fmt.Fprintln(w, "The table has no hold.")
			} else {
				printTable(w, []string{"name", "since", "condition", "reason"}, rows)
			}
		})
	}
	return cmd
}

func newHoldReleaseCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "release TABLE NAME",
		Short:   "End a hold",
		Long:    "End a hold. Its rows stay until some command takes them out.",
		Example: `  orcsmith hold release cdr case-114 --reason "Case closed"`,
		Args:    positional("TABLE", "NAME"),
	}
	var asJSON bool
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		report, err := table.ReleaseHold(cmd.Context(), store, args[1], table.HoldOptions{Warn: a.warn})
		if err != nil {
			return err
		}
		return a.report(asJSON, report, func(w io.Writer) {
			fmt.Fprintf(w, "Released hold %q (snapshot %d). The rows that it kept are still there.\n", report.Name, report.Snapshot)
		})
	}
	return cmd
}
