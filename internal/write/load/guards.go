package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
)

// This file is what a table's holds and erased values mean for a load, apart from its sieve.

// Guarded are a table's guards, with the definition whose columns they name.
type Guarded struct {
	snapshot.Guards
	Definition *layout.Definition `json:"definition"`
}

// guardsOf returns nil if a table, which may be nil, has none.
func guardsOf(s *snapshot.Snapshot) *Guarded {
	if s == nil || len(s.Holds)+len(s.Erased) == 0 {
		return nil
	}
	return &Guarded{s.Guards, s.Definition}
}

func (l *Load) holds() *guard.Holds {
	if g := l.Settings.Guarded; g != nil && l.opened == nil {
		l.opened = guard.OpenHolds(l.Txn.Store(), g.Holds)
	}
	return l.opened
}

// harmToGuards says what it does to them if a column of the table is not among some of the input.
func (l *Load) harmToGuards(name string, input *column.Schema) string {
	g := l.Settings.Guarded
	if g == nil {
		return ""
	}
	for _, hold := range g.Holds {
		if slices.Contains(guard.OpenHolds(l.Txn.Store(), []snapshot.Hold{hold}).Tested(g.Definition), name) {
			return fmt.Sprintf("Hold %q tests %q, and may miss rows that lack it", hold.Name, name)
		}
	}
	for _, erased := range g.Erased {
		if erased.Column() == name && !namesAny(input, erased) {
			return fmt.Sprintf("Values were erased from %q, and are not kept out under another name", name)
		}
	}
	return ""
}

// checkHoldsTake fails if a hold would cover other rows once a column has widened to the field's type.
func (l *Load) checkHoldsTake(wider column.Field) error {
	g := l.Settings.Guarded
	if g == nil {
		return nil
	}
	next := *g.Definition
	next.Columns = slices.Clone(next.Columns)
	for i, c := range next.Columns {
		if strings.EqualFold(c.Name, wider.Name) {
			next.Columns[i].Type = wider.Type
		}
	}
	_, err := g.Follow(g.Definition, &next)
	return err
}

func namesAny(columns *column.Schema, erased snapshot.Erased) bool {
	return slices.ContainsFunc(erased.Columns, func(name string) bool { return columns.Index(name) >= 0 })
}

// lostErased returns the columns with erased values that an overwrite leaves out.
func (l *Load) lostErased(next *layout.Definition) (names []string) {
	if g := l.Settings.Guarded; g != nil {
		for _, erased := range g.Erased {
			if namesAny(g.Definition.Schema(), erased) && !namesAny(next.Schema(), erased) {
				names = append(names, erased.Column())
			}
		}
	}
	return names
}

// refuseLostGuards stops an overwrite that may bring erased values back under another name.
func (l *Load) refuseLostGuards(next *layout.Definition) error {
	lost := l.lostErased(next)
	if len(lost) == 0 || l.Settings.Input.OnDrift == "warn" {
		return nil
	}
	was := l.Settings.Guarded.Definition.Schema()
	added := slices.DeleteFunc(next.Schema().Names(), func(name string) bool { return was.Index(name) >= 0 })
	if len(added) == 0 {
		return nil
	}
	d := drift{file: "it", changes: fmt.Sprintf("lacks the column %q", lost[0]), harm: l.harmToGuards(lost[0], next.Schema())}
	d.askForSuccessor(lost[0], added)
	return fault.Data("a table with erased values refuses input that --on-drift warn would load: %s", d.describe(l.Settings.location, ""))
}

func (l *Load) warnOfLostGuards(next *layout.Definition) {
	for _, name := range l.lostErased(next) {
		l.events.warnf("values were erased from %q, which the table no longer has: %s", name, guard.RenameBack)
	}
}

// carryHeld writes the held rows of the files that an overwrite drops again, unless the input has them too.
func (l *Load) carryHeld(ctx context.Context, c *change, staged segment.State, fresh []segment.File, result *Result) error {
	if l.holds() == nil {
		return nil
	}
	def := *c.definition
	setWriting(&def, &l.Config.Table)
	leaving := edit.Files{Definition: l.Txn.Base.Definition, Index: l.Txn.Base.Index, Paths: c.dropped}
	out, kept, err := edit.CarryHeld(ctx, l.Txn.Store(), leaving, edit.Files{Definition: &def, Index: staged, Paths: commit.Paths(fresh)}, l.editOptions())
	if err != nil {
		return err
	}
	c.carried, c.features = out.Added, append(c.features, out.Features...)
	result.Replaced -= kept.Rows
	result.Held.Add(kept)
	return nil
}

// scrubNotes takes erased values out of what the ledger is to say of a file, as an error may quote one.
func (l *Load) scrubNotes(ctx context.Context, c *change) error {
	var erased guard.Erased
	for i, entry := range c.Entries {
		if entry.Note == "" || l.Settings.Guarded == nil {
			continue
		}
		if erased == nil {
			var err error
			if erased, err = guard.ReadErased(ctx, l.Txn.Store(), l.Settings.Guarded.Erased); err != nil {
				return err
			}
		}
		c.Entries[i].Note = erased.ScrubDistinctive(entry.Note)
	}
	return nil
}

// inheritGuards gives a new table the holds and erased values of those that it is a copy of.
func (l *Load) inheritGuards(ctx context.Context, c *change) error {
	next := &c.inherited
	for _, o := range l.origins {
		if l.Txn.Base != nil {
			if !o.self && guardsOf(o.Snapshot) != nil {
				l.events.warnf("only a new table inherits the holds and erased values of %s: repeat `orcsmith hold add` or `orcsmith erase` on this one if it needs them", o.Location)
			}
			continue
		}
		copied, err := guard.Copy(ctx, o.Store, l.Txn.Store(), o.Snapshot.Guards)
		if err != nil {
			return err
		}
		if o.Snapshot.Unpurged && o.Snapshot.Definition.Fact == nil {
			l.events.warnf("an erasure of %s has not finished, so the copy may have its rows: run `orcsmith erase --again` on both", o.Location)
			next.Unpurged = true
		}
		// A copy's columns go by their names.
		renumbered := *c.definition
		renumbered.Succeed(o.Snapshot.Definition)
		holds := len(next.Holds)
		for _, hold := range copied.Holds {
			followed, err := hold.Follow(o.Snapshot.Definition, &renumbered)
			cause := "a column that it tests has gone, or has another type, time zone or partition"
			if slices.ContainsFunc(next.Holds, func(other snapshot.Hold) bool { return other.Name == hold.Name }) {
				cause = "another source has a hold of that name"
			} else if err == nil {
				next.Holds = append(next.Holds, followed)
				continue
			}
			l.events.warnf("the copy lacks hold %q of %s, as %s: add it with `orcsmith hold add`", hold.Name, o.Location, cause)
		}
		if len(next.Holds) < holds+len(copied.Holds) && len(copied.Erased) > 0 {
			l.events.warnf("the copy may have rows that only such a hold kept from an erasure: once it has the holds that it needs, run `%s`", fault.Command("orcsmith", "erase", l.Settings.location, "--again"))
			next.Unpurged = true
		}
		next.Erased = append(next.Erased, copied.Erased...)
	}
	if l.Txn.Base == nil {
		l.opened = guard.OpenHolds(l.Txn.Store(), next.Holds)
	}
	return nil
}

// guardWarnings say what the guards have done to a load.
func guardWarnings(result *Result, heldErased guard.Kept) (warnings []string) {
	if result.Held.Rows > 0 {
		warnings = append(warnings, fmt.Sprintf("kept %s that would have been replaced or deleted", result.Held))
	}
	if heldErased.Rows > 0 {
		warnings = append(warnings, fmt.Sprintf("kept %s with an erased value: run `orcsmith erase --again` after the release", heldErased))
	}
	if result.Erased > 0 {
		warnings = append(warnings, fmt.Sprintf("rows with an erased value were dropped (%s)", humanize.Comma(result.Erased)))
	}
	return warnings
}
