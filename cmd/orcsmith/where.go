package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/valuelist"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

// whereFlags are --where, --in and --not-in, with which commands choose rows.
type whereFlags struct {
	where, in, notIn []string
	countryCode      string
	// chosen has the Where, In and NotIn of the flags, once parsed.
	chosen table.Query
	// doubted is set once a list has had a warning.
	doubted bool
}

func (f *whereFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.where, "where", nil, "only rows for which this `SQL` condition is true; if repeated, all must be")
	f.addLists(cmd, "only rows where any of the columns holds a value listed in the file, one a line: `COL[,COL...]=FILE`")
	flags.StringArrayVar(&f.notIn, "not-in", nil, "only rows where none of the columns holds a listed value, and not all are null: `COL[,COL...]=FILE`")
}

// addLists adds only --in, and what goes with it.
func (f *whereFlags) addLists(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVar(&f.in, "in", nil, usage)
	cmd.Flags().StringVar(&f.countryCode, "country-code", "", "match listed phone numbers in all their spellings, national ones as in the country of this `CODE`, such as 44")
}

// given reports whether the flags restrict the rows at all.
func (f *whereFlags) given() bool {
	return len(f.in)+len(f.notIn) > 0 || strings.TrimSpace(strings.Join(f.where, "")) != ""
}

// parse reads the conditions and the lists into chosen.
func (f *whereFlags) parse(ctx context.Context, a *app) error {
	conditions := make([]predicate.Expr, len(f.where))
	var err error
	for i, text := range f.where {
		if conditions[i], err = predicate.Parse(text); err != nil {
			return fmt.Errorf("--where: %w", err)
		}
	}
	code, err := f.parseCountryCode()
	if err != nil {
		return err
	}
	lists := make([]predicate.List, len(f.in)+len(f.notIn))
	for i, spec := range slices.Concat(f.in, f.notIn) {
		warn := func(doubt string) {
			f.doubted = true
			a.warnf("%s: %s", f.label(i), doubt)
		}
		if lists[i], err = readList(ctx, a, spec, warn); err != nil {
			return fmt.Errorf("%s: %w", f.label(i), err)
		}
		lists[i].CountryCode = code
	}
	f.chosen = table.Query{Where: predicate.And(conditions...), In: slices.Clip(lists[:len(f.in)]), NotIn: lists[len(f.in):]}
	return nil
}

func (f *whereFlags) parseCountryCode() (int, error) {
	if f.countryCode == "" {
		return 0, nil
	}
	if len(f.in)+len(f.notIn) == 0 {
		return 0, fault.Usage("--country-code applies to the lists of --in and --not-in, not to --where: put the numbers in a file")
	}
	code, err := valuelist.ParseCountryCode(f.countryCode)
	if err != nil {
		return 0, fmt.Errorf("--country-code: %w", err)
	}
	return code, nil
}

// label names a list by its flag. Those of --in come first.
func (f *whereFlags) label(list int) string {
	if list < len(f.in) {
		return "--in " + f.in[list]
	}
	return "--not-in " + f.notIn[list-len(f.in)]
}

// condition parses the flags, and returns them as one condition.
func (f *whereFlags) condition(ctx context.Context, a *app) (predicate.Expr, error) {
	err := f.parse(ctx, a)
	where := f.chosen.Where
	for _, list := range f.chosen.In {
		where = predicate.And(where, list.Expr())
	}
	for _, list := range f.chosen.NotIn {
		where = predicate.And(where, list.NotIn())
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
