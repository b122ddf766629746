package debezium

import (
	"path"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// shownTables bounds the names that are kept for a message.
const shownTables = 5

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

// names reports whether a pattern fits a full name, or its last parts.
func names(pattern, table string) bool {
	for more := true; more; _, table, more = strings.Cut(table, ".") {
		if fits, _ := path.Match(strings.ToLower(pattern), strings.ToLower(table)); fits || strings.EqualFold(pattern, table) {
			return true
		}
	}
	return false
}

// takes reports whether a table's events are to be applied, and notes it for [Input.Source].
func (in *Input) takes(table string) bool {
	if patterns := in.CDC.Tables; len(patterns) > 0 {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return names(pattern, table) })
	}
	if table == "" {
		return true
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.tables) == 0 && in.CDC.Source != "" {
		in.tables = append(in.tables, in.CDC.Source)
	}
	if !slices.Contains(in.tables, table) && len(in.tables) < shownTables {
		in.tables = append(in.tables, table)
	}
	return table == in.tables[0]
}

// Source returns the one table that the events are of, or "" if that is not known or some were chosen.
// Call it once they are decoded: if it fails, the decoders have passed over the events of other tables.
func (in *Input) Source() (string, error) {
	const fix = "name with --cdc-table each one whose events belong here, and the others are skipped"
	switch {
	case len(in.tables) == 0:
		return "", nil
	case len(in.tables) == 1:
		return in.tables[0], nil
	case in.CDC.Source != "":
		return "", fault.Data("the table follows %s, and the input has events of %s: %s", in.CDC.Source, strings.Join(in.tables[1:], ", "), fix)
	}
	return "", fault.Data("the input has events of several tables, such as %s: %s", strings.Join(slices.Sorted(slices.Values(in.tables)), ", "), fix)
}
