package load

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
)

// The most warnings of drift for one commit, and columns named in a list.
const (
	shownDrifts  = 10
	shownColumns = 8
)

// drift is how the columns of some files differ from the table's.
type drift struct {
	file string
	// others counts the further files that differ alike.
	others  int
	changes string
	// harm, if set, says that a column is missing by which rows are found.
	harm string
	// rename is OLD=NEW if that column may have come under another name.
	rename string
	// candidates, if set, are the columns of which the user must choose one as NEW.
	candidates []string
	// undoesHold, if set, is why no flag lets the files in.
	undoesHold error
	// unnamed is set if one side has no names for its columns.
	unnamed bool
}

// findDrift compares each delivery with the table, or for a new table with the first that has rows. That
// would not do for change events, as the first may have only deletes.
// def gives the roles of the columns.
func (l *Load) findDrift(deliveries []*delivery, def *layout.Definition) (found []*drift) {
	var expected *column.Schema
	if l.Config.Planned {
		expected = l.Config.Table.Schema()
	} else if first := slices.IndexFunc(deliveries, func(d *delivery) bool { return d.rows > 0 && d.Columns != nil }); first >= 0 && !l.readsEvents() {
		expected = deliveries[first].Columns
	} else {
		return nil
	}
	type kind struct {
		columns *column.Schema
		hasRows bool
	}
	byKind, byChanges := make(map[kind]*drift), make(map[string]*drift)
	for _, d := range deliveries {
		key := kind{d.Columns, d.rows > 0}
		if _, compared := byKind[key]; !compared && d.Columns != nil {
			byKind[key] = l.compare(d, expected, def)
		}
		switch one := byKind[key]; {
		case one == nil:
		case byChanges[one.changes] != nil:
			byChanges[one.changes].others++
		default:
			byChanges[one.changes], found = one, append(found, one)
		}
	}
	slices.SortStableFunc(found, func(a, b *drift) int { return min(len(b.harm), 1) - min(len(a.harm), 1) })
	return found
}

func byLowerName(schema *column.Schema) map[string]column.Field {
	fields := make(map[string]column.Field, len(schema.Fields))
	for _, f := range schema.Fields {
		fields[strings.ToLower(f.Name)] = f
	}
	return fields
}

// compare returns nil if the delivery has the expected columns.
func (l *Load) compare(d *delivery, expected *column.Schema, def *layout.Definition) *drift {
	var added, missing, widened []string
	var undoesHold error
	known, present := byLowerName(expected), byLowerName(d.Columns)
	for _, f := range d.Columns.Fields {
		if was, ok := known[strings.ToLower(f.Name)]; !ok {
			if !l.readsEvents() || f.Name != layout.PositionColumn && f.Name != layout.InheritedColumn {
				added = append(added, f.Name)
			}
		} else if l.Config.Planned && !was.Type.Equal(f.Type) {
			widened = append(widened, fmt.Sprintf("%q from %s to %s", f.Name, was.Type, f.Type))
			undoesHold = cmp.Or(undoesHold, l.checkHoldsTake(f))
		}
	}
	harmOf := func(name string) string {
		if len(added) == 0 {
			return harmOfLacking(def, name)
		}
		return cmp.Or(l.harmToGuards(name, d.Columns), harmOfLacking(def, name))
	}
	// The few messages of one commit often lack a column by chance.
	for _, f := range expected.Fields {
		if _, ok := present[strings.ToLower(f.Name)]; !ok && d.rows > 0 && (!l.Settings.Stream || harmOf(f.Name) != "") {
			missing = append(missing, f.Name)
		}
	}
	changes := slices.Concat(listOf("has the new column", quoted(added)), listOf("lacks the column", quoted(missing)), listOf("widens the column", widened))
	if len(changes) == 0 {
		return nil
	}
	found := &drift{file: d.name, changes: strings.Join(changes, "; it "), undoesHold: undoesHold}
	found.unnamed = hive.Unnamed(added) && len(missing) > 0 || hive.Unnamed(missing) && len(added) > 0
	for _, name := range missing {
		if found.harm = harmOf(name); found.harm == "" {
			continue
		}
		if len(added) > 0 && l.Config.Planned && !l.Settings.Stream {
			if l.harmToGuards(name, d.Columns) != "" {
				found.askForSuccessor(name, added)
			} else {
				found.rename = name + "=" + successor(name, expected, d.Columns, added)
			}
		}
		break
	}
	return found
}

func quoted(names []string) []string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = strconv.Quote(name)
	}
	return texts
}

// listOf returns one phrase, or none if there is no item.
func listOf(lead string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	if len(items) > 1 {
		lead += "s"
	}
	return []string{lead + " " + someOf(items, shownColumns)}
}

func someOf(items []string, shown int) string {
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

func harmOfLacking(def *layout.Definition, name string) string {
	isNamed := func(other string) bool { return strings.EqualFold(other, name) }
	switch {
	case isNamed(def.Key):
		return fmt.Sprintf("%q is the table's key, and no lookup finds rows that lack it", name)
	case slices.ContainsFunc(def.Partitions, func(p layout.Partition) bool { return isNamed(p.Column) }):
		return fmt.Sprintf("%q decides the partition, and rows that lack it all go to %s", name, layout.NullFolder)
	case slices.ContainsFunc(def.RecordKey, isNamed):
		return fmt.Sprintf("%q is in the record key, and rows that lack it replace none", name)
	case isNamed(def.Precombine):
		return fmt.Sprintf("%q is the precombine column, and rows that lack it lose to all others", name)
	}
	return ""
}

// successor guesses which added column stands for a missing one: that in its place, or else the first.
func successor(missing string, expected, columns *column.Schema, added []string) string {
	if at := expected.Index(missing); at < len(columns.Fields) && slices.Contains(added, columns.Fields[at].Name) {
		return columns.Fields[at].Name
	}
	return added[0]
}

// askForSuccessor makes no guess among several columns. A wrong one would move a hold or an erasure to other rows.
func (d *drift) askForSuccessor(missing string, added []string) {
	if d.rename = missing + "=" + added[0]; len(added) > 1 {
		d.rename, d.candidates = missing+"=NEW", added
	}
}

// describe returns the drift in words. undo, if set, is the command that takes the files out again.
func (d *drift) describe(location, undo string) string {
	text := d.file
	if d.others > 0 {
		text += fmt.Sprintf(" (like %d more)", d.others)
	}
	if text += " " + d.changes; d.harm != "" {
		text += ". " + d.harm
	}
	if d.unnamed {
		return text + ". " + hive.UnnamedAdvice
	}
	if d.rename != "" {
		commands := fault.Command("orcsmith", "alter", location, "--rename", d.rename)
		if undo != "" {
			commands = undo + " && " + commands
		}
		text += ". If it was renamed, run this and then load the input again"
		if len(d.candidates) > 0 {
			text += ", with the right one of " + someOf(quoted(d.candidates), shownColumns) + " for NEW"
		}
		text += ": " + commands
	}
	return text
}

// refuseDrift fails at the first drift, if the user has asked for that. A table with holds or erased values
// also refuses a likely rename unasked: the rows would escape those, and a hold may forbid the rollback.
func (l *Load) refuseDrift(found []*drift) error {
	for _, d := range found {
		if d.undoesHold != nil {
			// As bad data, the file can be set aside, and does not stop the others.
			return &source.FileError{Location: d.file, Err: fault.Data("%s cannot be loaded, as %s", d.file, d.undoesHold.Error())}
		}
	}
	at, who := -1, "--on-drift fail"
	switch action := l.Settings.Input.OnDrift; {
	case action == "fail" && len(found) > 0:
		at = 0
	case action == "" && l.Settings.Guarded != nil:
		at, who = slices.IndexFunc(found, func(d *drift) bool { return d.rename != "" }), "a table with holds or erased values"
	}
	if at < 0 {
		return nil
	}
	first := *found[at]
	first.others = 0
	return &source.FileError{Location: first.file, Err: fault.Data("%s refuses input that --on-drift warn would load: %s",
		who, first.describe(l.Settings.location, ""))}
}

// warnOfDrift tells of the drift in a snapshot. With 0 it is not committed yet.
func (l *Load) warnOfDrift(found []*drift, number int64) {
	var undo string
	if number > 1 {
		// The table now has both names, and a column cannot be renamed to another's.
		undo = fault.Command("orcsmith", "rollback", l.Settings.location, "--to", strconv.FormatInt(number-1, 10))
	}
	for _, d := range found[:min(len(found), shownDrifts)] {
		l.events.warnf("schema drift: %s", d.describe(l.Settings.location, undo))
	}
	if len(found) > shownDrifts {
		l.events.warnf("schema drift: %d more kinds of it are not shown", len(found)-shownDrifts)
	}
}
