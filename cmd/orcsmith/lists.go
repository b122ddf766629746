package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/valuelist"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// readList reads the list that one --in or --not-in names.
func readList(ctx context.Context, a *app, spec string, warn func(doubt string)) (predicate.List, error) {
	columns, location, _ := strings.Cut(spec, "=")
	if columns == "" || location == "" {
		return predicate.List{}, fault.Usage("write COL[,COL...]=FILE, such as caller,called=numbers.txt")
	}
	data, err := readListFile(ctx, a, location)
	if err != nil {
		return predicate.List{}, err
	}
	list := predicate.List{Columns: splitNames(columns)}
	list.Values, err = valuelist.Parse(data, list.Columns, warn)
	return list, err
}

func readListFile(ctx context.Context, a *app, location string) ([]byte, error) {
	switch {
	case location == "-" && a.stdin == nil:
		return nil, fault.Usage("standard input can be read only once; put the other list in a file")
	case location == "-":
		stdin := a.stdin
		a.stdin = nil
		return io.ReadAll(stdin)
	case !strings.Contains(location, "://"):
		return os.ReadFile(location) // it may be a pipe
	}
	store, name, err := storage.OpenObject(ctx, location, a.storage)
	if err != nil {
		return nil, err
	}
	return storage.ReadAll(ctx, store, name)
}

// checkLists is for a command that destroys the chosen rows, before it starts. It says which listed values match
// nothing, and refuses a --not-in that cannot spare what it names. If there is no table, the command is about to say so.
func (f *whereFlags) checkLists(ctx context.Context, a *app, store storage.Store, resources table.Resources) ([]table.ListReport, error) {
	if len(f.in)+len(f.notIn) == 0 {
		return nil, nil
	}
	t, err := table.Open(ctx, store, table.Options{CacheDir: a.cacheDir()})
	if errors.Is(err, table.ErrNoTable) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer t.Close()
	q := f.chosen
	q.Resources = resources
	reports, err := t.Unmatched(ctx, q)
	if err != nil {
		return nil, err
	}
	for i, list := range q.NotIn {
		if err := valuelist.CheckSpares(ctx, t, list, reports[len(f.in)+i]); err != nil {
			return nil, fmt.Errorf("%s: %w", f.label(len(f.in)+i), err)
		}
	}
	f.warnOfMisfits(a, t.Schema())
	f.tellUnmatched(a, reports, "")
	return reports, nil
}

// warnOfMisfits warns of listed values that cannot match as they should, which
// would otherwise pass for values without records. A join gives two schemas.
func (f *whereFlags) warnOfMisfits(a *app, schemas ...*column.Schema) {
	for i, list := range slices.Concat(f.chosen.In, f.chosen.NotIn) {
		misfits, shared := valuelist.Doubts(list, schemas...)
		if misfits != "" {
			f.doubted = true
			a.warnf("%s: %s", f.label(i), misfits)
		}
		if shared != "" && i < len(f.in) {
			a.warnf("%s: %s", f.label(i), shared)
		}
	}
}

// tellUnmatched says how many values of each list matched nothing. Scope, such
// as "of the join", says which rows were looked at, unless those are the table's.
func (f *whereFlags) tellUnmatched(a *app, reports []table.ListReport, scope string) {
	for i, report := range reports {
		scope, others := scope, len(f.in)+len(f.notIn)-1
		if report.NotIn {
			others = len(f.in)
		}
		if len(f.where) > 0 || others > 0 && !report.AtLeast {
			scope = strings.TrimSpace(scope + " that passes the other conditions")
		}
		text := f.label(i) + ": " + valuelist.Describe(report, scope)
		switch {
		case report.Listed == 0: // reading the file has warned of that
		case report.Unmatched == 0:
			a.notef("%s", text)
		case f.countryCode == "" && valuelist.LookLikeNumbers(report.Values):
			a.warnf("%s; if these are phone numbers, --country-code (44 for the UK) matches their other spellings too", text)
		default:
			a.warn(text)
		}
	}
}

// scopeOf describes the rows that --as-of chooses.
func scopeOf(asOf string) string {
	if asOf == "" {
		return ""
	}
	return "as of " + asOf
}
