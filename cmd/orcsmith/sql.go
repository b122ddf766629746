package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newSQLCommand) }

func newSQLCommand(a *app) *cobra.Command {
	var flags queryFlags
	var file string
	var explain bool
	cmd := &cobra.Command{
		Use:     "sql SELECT|--file FILE",
		GroupID: groupRead,
		Short:   "Run one SELECT over one or more tables",
		Long: `Run one SELECT. A table is its folder or URL in single quotes.

It has arithmetic, CASE, COALESCE, date_trunc and INTERVAL; JOIN and LEFT JOIN on
equal columns; WHERE; GROUP BY with count, sum, min, max and avg; HAVING, DISTINCT,
UNION ALL, ORDER BY and LIMIT. For any other SQL, give the table to DuckDB with the
Python package.

Conditions and join keys prune every table. Joins, groups and sorts that do not
fit in --memory go through --spill-dir.`,
		Example: `  orcsmith sql "SELECT cell_id, count(*) AS calls FROM 'cdr' GROUP BY 1 ORDER BY 2 DESC LIMIT 10"
  orcsmith sql "SELECT s.plan, sum(c.charge) FROM 'cdr' c JOIN 'subscribers' s ON s.msisdn = c.msisdn GROUP BY 1"
  orcsmith sql --file report.sql --explain`,
		Args: positional("[SELECT]"),
	}
	cmd.Flags().StringVar(&file, "file", "", "read the SELECT from `FILE`, or from standard input for -")
	cmd.Flags().BoolVar(&explain, "explain", false, "show the plan and what its conditions prune, and read no row")
	flags.addOutput(cmd)
	flags.addReading(cmd, "read every table as of this time, or at the snapshot of this number: `TIME|N`")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if strings.Contains(err.Error(), "\n") {
			return errors.New("a statement that starts with a comment looks like a flag: put -- before it, or give it with --file")
		}
		return explainNumbers(cmd, err)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		q, err := flags.query(cmd, a)
		if err != nil {
			return err
		}
		text, err := statementOf(ctx, a, args, file)
		if err != nil {
			return err
		}
		flags.statement = text
		var tables []*locate.Table
		defer func() {
			for _, t := range tables {
				t.Close()
			}
		}()
		options := table.SQLOptions{Limit: q.Limit, UTC: q.UTC, NoPrune: q.NoPrune, Resources: q.Resources}
		options.Table = func(ctx context.Context, name string) (*table.Table, error) {
			t, err := flags.open(ctx, a, name, flags.asOf)
			if err != nil {
				return nil, err
			}
			tables = append(tables, t)
			return t.Table, nil
		}
		result, err := table.SQL(ctx, text, options)
		if err != nil {
			return inFile(file, err)
		}
		if explain {
			return printPlanOf(a.stdout, result)
		}
		return flags.print(a, result, tables...)
	}
	return flags.logged(a, cmd)
}

// statementOf returns the SELECT that is given as an argument or in a file.
func statementOf(ctx context.Context, a *app, args []string, file string) (string, error) {
	switch {
	case (len(args) == 1) == (file != ""):
		return "", fault.Usage("give either a SELECT in quotes, or --file FILE")
	case file == "" && strings.HasSuffix(args[0], ".sql") && !strings.Contains(args[0], " "):
		return "", fault.Usage("to run a file, write `%s`", fault.Command("orcsmith", "sql", "--file", args[0]))
	case file == "" && args[0] != "-":
		return args[0], nil
	}
	return readStatement(ctx, a, cmp.Or(file, "-"))
}

// inFile names the file of a statement, in an error that gives a place in it.
func inFile(file string, err error) error {
	if file == "" || file == "-" || !errors.Is(err, syntax.ErrSQL) {
		return err
	}
	return fmt.Errorf("%s: %w", file, err)
}

func readStatement(ctx context.Context, a *app, file string) (string, error) {
	data, err := readListFile(ctx, a, file)
	if err != nil && strings.HasPrefix(strings.ToUpper(strings.TrimSpace(file)), "SELECT ") {
		return "", fault.Usage("the flag takes a file, not a statement: put the SELECT in one, or pipe it in and give -")
	}
	if err != nil {
		return "", fault.Usage("read the SELECT: %w", err)
	}
	text := charset.DecodeText(data)
	if strings.TrimSpace(text) == "" {
		return "", fault.Usage("%s is empty: write a SELECT in it", file)
	}
	return text, nil
}

func printPlanOf(w io.Writer, result *table.Result) error {
	plan, err := result.Explain()
	for line := range strings.Lines(plan) {
		fmt.Fprintln(w, render.Printable(strings.TrimSuffix(line, "\n")))
	}
	return err
}
