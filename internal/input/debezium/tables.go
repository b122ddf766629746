package debezium

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// shownNames bounds the names that are kept for a message.
const shownNames = 5

// Seen says where the events of an input came from. Each list has only the first few.
type Seen struct {
	// Taken goes on from [layout.CDC.Sources]. Skipped are the other tables.
	Taken, Skipped []string
	// Logs names the logs of the events that were taken.
	Logs []string
}

func withName(names []string, name string) []string {
	if len(names) >= shownNames || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// appendTable appends the full name of an event's table, as in shop.public.orders. It is empty if the event names none.
func appendTable(dst []byte, source *object) []byte {
	table := source.text("table")
	if len(table) == 0 {
		return dst
	}
	for _, key := range []string{"db", "schema"} {
		if part := source.text(key); len(part) > 0 {
			dst = append(append(dst, part...), '.')
		}
	}
	return append(dst, table...)
}

// Names reports whether a pattern fits a full name, or its last parts.
func Names(pattern, table string) bool {
	for more := true; more; _, table, more = strings.Cut(table, ".") {
		if fits, _ := path.Match(strings.ToLower(pattern), strings.ToLower(table)); fits || strings.EqualFold(pattern, table) {
			return true
		}
	}
	return false
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

// sources returns the tables whose events have been taken so far, by this input or an earlier one.
func (in *Input) sources() []string {
	if in.seen.Taken == nil {
		return slices.Clip(in.CDC.Sources)
	}
	return in.seen.Taken
}

func (in *Input) sourcesNamed(pattern string) []string {
	return slices.DeleteFunc(slices.Clone(in.sources()), func(table string) bool { return !Names(pattern, table) })
}

// takes reports whether a table's events are to be applied, and notes it for [Input.Seen].
func (in *Input) takes(table string) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	sources, patterns := in.sources(), in.CDC.Tables
	taken := len(patterns) == 0 && (table == "" || len(sources) == 0 || table == sources[0])
	hasRoom := taken
	for _, pattern := range patterns {
		if Names(pattern, table) {
			taken, hasRoom = true, hasRoom || len(in.sourcesNamed(pattern)) < shownNames
		}
	}
	switch {
	case !taken:
		in.seen.Skipped = withName(in.seen.Skipped, cmp.Or(table, "no table"))
	case hasRoom && table != "" && !slices.Contains(sources, table):
		in.seen.Taken = append(sources, table)
	}
	return taken
}

// joins reports whether the rows may be of other tables than this one, whose events are taken.
func (in *Input) joins(table string) bool {
	patterns := in.CDC.Tables
	return len(patterns) > 1 || slices.ContainsFunc(patterns, hasWildcard) ||
		table != "" && slices.ContainsFunc(in.CDC.Sources, func(other string) bool { return other != table })
}

func (in *Input) sawLog(log string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.seen.Logs = withName(in.seen.Logs, log)
}

// Seen is for when the events are decoded. It fails if they are of several tables that were not meant to be joined.
func (in *Input) Seen() (Seen, error) {
	const fix = "name with --cdc-table each one whose events belong here, and the others are skipped"
	list := func(tables ...[]string) string {
		return strings.Join(slices.Sorted(slices.Values(slices.Concat(tables...))), ", ")
	}
	seen, patterns := in.seen, in.CDC.Tables
	switch seen.Taken = in.sources(); {
	case len(patterns) > 0, len(seen.Skipped) == 0:
	case len(in.CDC.Sources) > 0:
		return seen, fault.Data("the table follows %s, and the input has events of %s: %s", seen.Taken[0], list(seen.Skipped), fix)
	default:
		return seen, fault.Data("the input has events of several tables, such as %s: %s", list(seen.Taken, seen.Skipped), fix)
	}
	for _, name := range patterns {
		onlyHere := slices.DeleteFunc(in.sourcesNamed(name), func(table string) bool {
			return slices.ContainsFunc(patterns, func(other string) bool { return !strings.EqualFold(other, name) && Names(other, table) })
		})
		if len(onlyHere) > 1 && !hasWildcard(name) {
			return seen, fault.Data("%s fits several tables, such as %s: give the full name of each one whose events belong here", fault.Command("--cdc-table", name), list(onlyHere))
		}
	}
	return seen, nil
}
