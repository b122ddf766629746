package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/predicate"
)

// whereFlags are --where and --in, with which commands choose rows.
type whereFlags struct {
	where, in []string
	// lists are those of --in, once parsed.
	lists []predicate.List
}

func (f *whereFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.where, "where", nil, "only rows for which this `SQL` condition is true; if repeated, all must be")
	cmd.Flags().StringArrayVar(&f.in, "in", nil, "only rows where any of the columns holds a value listed in the file, one a line: `COL[,COL...]=FILE`")
}

// given reports whether the flags restrict the rows at all.
func (f *whereFlags) given() bool {
	return len(f.in) > 0 || strings.TrimSpace(strings.Join(f.where, "")) != ""
}

// parse returns the condition of --where and the lists of --in.
func (f *whereFlags) parse(ctx context.Context, a *app) (predicate.Expr, []predicate.List, error) {
	conditions := make([]predicate.Expr, len(f.where))
	f.lists = make([]predicate.List, len(f.in))
	var err error
	for i, text := range f.where {
		if conditions[i], err = predicate.Parse(text); err != nil {
			return predicate.Expr{}, nil, fmt.Errorf("--where: %w", err)
		}
	}
	for i, spec := range f.in {
		if f.lists[i], err = readList(ctx, a, spec); err != nil {
			return predicate.Expr{}, nil, fmt.Errorf("--in %s: %w", spec, err)
		}
	}
	return predicate.And(conditions...), f.lists, nil
}

// condition returns both flags as one condition.
func (f *whereFlags) condition(ctx context.Context, a *app) (predicate.Expr, error) {
	where, lists, err := f.parse(ctx, a)
	for _, list := range lists {
		where = predicate.And(where, list.Expr())
	}
	return where, err
}

// partitionsFlag adds a --where that chooses partitions. If it is repeated, all conditions must be true.
func partitionsFlag(cmd *cobra.Command, where *string) {
	cmd.Flags().Func("where", "only partitions that may hold a row for which this `SQL` condition is true; if repeated, all must be", func(text string) error {
		switch {
		case strings.TrimSpace(*where) == "":
			*where = text
		case strings.TrimSpace(text) != "":
			// A line end closes a comment.
			*where = "(" + *where + "\n) AND (" + text + "\n)"
		}
		return nil
	})
}

// splitNames cuts a list of column names at the commas outside double quotes.
func splitNames(list string) []string {
	var names []string
	start, quoted := 0, false
	for i, c := range list + "," {
		if c == '"' {
			quoted = !quoted
		} else if c == ',' && (!quoted || i == len(list)) {
			names, start = append(names, locate.Unquote(strings.TrimSpace(list[start:i]))), i+1
		}
	}
	return names
}
