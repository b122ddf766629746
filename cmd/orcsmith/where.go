package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/orcsmith/orcsmith/internal/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// whereFlags are --where and --in, with which commands choose rows.
type whereFlags struct {
	where, in []string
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
	lists := make([]predicate.List, len(f.in))
	var err error
	for i, text := range f.where {
		if conditions[i], err = predicate.Parse(text); err != nil {
			return predicate.Expr{}, nil, fmt.Errorf("--where: %w", err)
		}
	}
	for i, spec := range f.in {
		if lists[i], err = readList(ctx, a, spec); err != nil {
			return predicate.Expr{}, nil, fmt.Errorf("--in %s: %w", spec, err)
		}
	}
	return predicate.And(conditions...), lists, nil
}

// condition returns both flags as one condition.
func (f *whereFlags) condition(ctx context.Context, a *app) (predicate.Expr, error) {
	where, lists, err := f.parse(ctx, a)
	for _, list := range lists {
		where = predicate.And(where, list.Expr())
	}
	return where, err
}

func readList(ctx context.Context, a *app, spec string) (predicate.List, error) {
	columns, location, _ := strings.Cut(spec, "=")
	if columns == "" || location == "" {
		return predicate.List{}, fault.Usage("write COL[,COL...]=FILE, such as caller,called=numbers.txt")
	}
	data, err := readListFile(ctx, a, location)
	if err != nil {
		return predicate.List{}, err
	}
	// A spreadsheet may have saved the list with a byte order mark, even as UTF-16.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return predicate.List{}, fault.Data("%w", err)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return predicate.List{}, fault.Data("the file is not text; save it as plain text with one value a line")
	}
	list := predicate.List{Columns: splitNames(columns)}
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" {
			list.Values = append(list.Values, unquoteValue(line))
		}
	}
	return list, nil
}

func readListFile(ctx context.Context, a *app, location string) ([]byte, error) {
	switch {
	case location == "-":
		return io.ReadAll(a.stdin)
	case !strings.Contains(location, "://"):
		return os.ReadFile(location) // it may be a pipe
	}
	store, name, err := storage.OpenObject(ctx, location, a.storage)
	if err != nil {
		return nil, err
	}
	return storage.ReadAll(ctx, store, name)
}

// unquoteValue undoes CSV quoting, so that one query's output can be another's list.
func unquoteValue(text string) string {
	if len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' {
		return text
	}
	return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
}

// splitNames cuts a list of column names at the commas outside double quotes.
func splitNames(list string) []string {
	var names []string
	start, quoted := 0, false
	for i, c := range list + "," {
		if c == '"' {
			quoted = !quoted
		} else if c == ',' && (!quoted || i == len(list)) {
			names, start = append(names, unquoteValue(strings.TrimSpace(list[start:i]))), i+1
		}
	}
	return names
}
