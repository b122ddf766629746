package table

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/maint/erase"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/predicate"
)

// check looks for the values again, in all that the table stores.
func (e *erasure) check(ctx context.Context, newest *snapshot.Snapshot) error {
	e.scrubber.AllBadRecords, e.Failures, e.namingHolds = false, []string{}, nil
	deletion, traces, err := e.find(ctx, newest)
	if err != nil {
		return err
	}
	leftovers, err := erase.Leftovers(ctx, e.store, newest)
	if err != nil {
		return err
	}
	edits, err := audit.FindEdits(ctx, e.store, e.scrubber.Erased.Scrub)
	if err != nil {
		return err
	}
	failIf := func(failed bool, format string, args ...any) {
		if failed {
			e.Failures = append(e.Failures, fmt.Sprintf(format, args...))
		}
	}
	files := deletion.Dropped + deletion.Rewritten
	failIf(files > 0, "data files still have a value in rows that are not held (%d)", files)
	failIf(traces.BadRecords > 0, "bad records still have a value (%d)", traces.BadRecords)
	failIf(traces.LedgerEntries > 0, "entries of the ledger still have a value (%d)", traces.LedgerEntries)
	failIf(!edits.None(), "the audit trail still has a value")
	if len(leftovers) > 0 {
		failIf(true, "objects from before the erasure are still there (%d), such as %s", len(leftovers), e.scrubber.Erased.Scrub(leftovers[0]))
	}
	holds, err := Holds(ctx, e.store)
	for _, hold := range holds {
		if e.scrubber.Erased.In([]byte(hold.Name + " " + hold.Where.String())) {
			e.namingHolds = append(e.namingHolds, fmt.Sprintf("%q", e.scrubber.Erased.Scrub(hold.Name)))
		}
	}
	return err
}

// searchOtherColumns counts the rows that have a value in a column which its list does not name, as the called party.
func (e *erasure) searchOtherColumns(ctx context.Context) error {
	t, err := Open(ctx, e.store, Options{})
	if err != nil {
		return err
	}
	defer t.Close()
	// Spelling and sorting a long list takes longer than the search, so that is done once for text and once for numbers.
	type spelling struct {
		list   int
		isText bool
	}
	spelled := map[spelling][]string{}
	for _, field := range t.Schema().Fields {
		var elsewhere []predicate.Expr
		for i, list := range e.lists {
			if !erase.Identifies(field.Type) || slices.ContainsFunc(list.Columns, func(name string) bool { return strings.EqualFold(name, field.Name) }) {
				continue
			}
			as := spelling{i, field.Type.Layout() == column.LayoutBytes}
			if spelled[as] == nil {
				if spelled[as], err = list.Spellings(field.Type); err != nil {
					return err
				}
				slices.Sort(spelled[as])
			}
			elsewhere = append(elsewhere, predicate.List{Columns: []string{field.Name}, Values: spelled[as]}.Expr())
		}
		if len(elsewhere) == 0 {
			continue
		}
		result, err := t.Scan(ctx, Query{Where: predicate.Or(elsewhere...), Resources: e.options.Resources})
		if err != nil {
			return err
		}
		rows, err := result.Count()
		if err != nil {
			return err
		}
		if rows > 0 {
			if e.OtherColumns == nil {
				e.OtherColumns = map[string]int64{}
			}
			e.OtherColumns[field.Name] = rows
		}
	}
	return nil
}

// notReached lists first what is known to have a value, and then what no erasure can see.
func (e *erasure) notReached() (places []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			places = append(places, fmt.Sprintf(format, args...))
		}
	}
	if e.Held != nil {
		add(true, "%s: run `erase --again` after the release", e.Held)
	}
	add(e.HeldBadRecords > 0, "bad records that also have a value which a hold names (%d): run `erase --again` after the release", e.HeldBadRecords)
	add(len(e.namingHolds) > 0, "the holds that name a value themselves: %s", strings.Join(e.namingHolds, ", "))
	for _, name := range slices.Sorted(maps.Keys(e.OtherColumns)) {
		add(true, "rows that have a value in column %q (%d): to erase them too, add that column to --in", name, e.OtherColumns[name])
	}
	for _, name := range e.goneColumns {
		add(true, "the values that were erased from %q, which the table no longer has: %s", name, guard.RenameBack)
	}
	add(e.options.SkipOtherColumns || len(e.lists) == 0, "other columns, which were not searched")
	add(e.ledgerNames > 0, "tokens and names of source files that have a value (%d), which the ledger needs", e.ledgerNames)
	add(e.OtherBadRecords > 0, "bad records in which no value was found (%d), though one may be cut or encoded there: --clear-quarantine drops them all", e.OtherBadRecords)
	return append(places,
		"rows that have a value inside longer text or a nested column, or with spaces or dashes that the list lacks",
		"facts that read this table, until each is refreshed",
		"copies of the table, source files, topics, backups, and old versions in a versioned bucket",
		"the caches of other machines and users, running servers until they restart, access logs, and what servers have printed")
}
