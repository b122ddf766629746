package load

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// This file checks that change events come from where the user thinks they do.

// oneLog returns the log of the table and of the events. Positions of two logs have no order.
func (l *Load) oneLog(cdc *layout.CDC, seen debezium.Seen) (string, error) {
	log := cmp.Or(cdc.Log, cmp.Or(seen.Logs...))
	at := slices.IndexFunc(seen.Logs, func(other string) bool { return other != log })
	switch {
	case at < 0:
		return log, nil
	case cdc.Log == "":
		return "", fault.Data("the events have positions of several logs (%s), which have no order: load only those of the newest, from its snapshot on",
			strings.Join(slices.Sorted(slices.Values(seen.Logs)), ", "))
	}
	return "", fault.Data("the table's positions are of one log (%s), and an event's is of another (%s), so they have no order. If the source has a new log, take a new snapshot and start anew: %s",
		log, seen.Logs[at], l.restartCommand(cdc))
}

// restartCommand spells the load that replaces the table's rows, with the flags that an overwrite would forget.
func (l *Load) restartCommand(cdc *layout.CDC) string {
	def := &l.Config.Table
	words := []string{"orcsmith", "rewrite", "SNAPSHOT", "--to", l.Settings.location, "--overwrite", "--cdc", cdc.Format, "--record-key", nameList(def.RecordKey)}
	if len(def.Partitions) > 0 {
		words = append(words, "--force") // the source may no longer have a row for each
	}
	if def.Key != "" && !strings.EqualFold(def.Key, def.RecordKey[0]) {
		words = append(words, "--key", def.Key)
	}
	for _, table := range cdc.Tables {
		words = append(words, "--cdc-table", table)
	}
	if cdc.Decimals != "" {
		words = append(words, "--cdc-decimals", cdc.Decimals)
	}
	decimals := make(map[string]*column.Type)
	for _, c := range def.Columns {
		if scale, declared := cdc.Scale(c.Name); declared {
			decimals[c.Name] = &column.Type{Kind: column.Decimal, Precision: max(cmp.Or(c.Type.Precision, column.MaxPrecision), scale), Scale: scale}
		}
	}
	return fault.Command(append(words, l.toRemember().With(layout.Input{Types: decimals}).Flags()...)...)
}

// checkTableNames looks for a mistake in --cdc-table: a value that has fitted no event, while others are skipped.
func (l *Load) checkTableNames(seen debezium.Seen) error {
	if len(seen.Skipped) == 0 {
		return nil
	}
	had := cmp.Or(l.Settings.followed(l.Txn.Base), new(layout.CDC))
	for _, name := range l.Config.Table.CDC.Tables {
		fits := func(table string) bool { return debezium.Names(name, table) }
		if l.Config.Planned && slices.Contains(had.Tables, name) || slices.ContainsFunc(seen.Taken, fits) {
			continue
		}
		problem := "no event so far is of a table that " + fault.Command("--cdc-table", name) + " names, and those of " + strings.Join(seen.Skipped, ", ") + " are skipped"
		// A stream's first commit may well lack a quiet table's events.
		leavesSource := slices.ContainsFunc(seen.Skipped, func(table string) bool { return slices.Contains(had.Sources, table) })
		if l.Config.Planned && l.changes.Events == 0 && (leavesSource || !l.Settings.Stream) {
			return fault.Usage("%s: check the name, or give it once that table has events; nothing was changed", problem)
		}
		l.events.warnf("%s", problem)
	}
	return nil
}

// hintAtChanges warns if a plain load has given the table the members of change events as columns.
func (l *Load) hintAtChanges(def *layout.Definition) {
	gained := func(name string) bool {
		_, has := def.Column(name)
		_, had := l.Config.Table.Column(name)
		return has && !had
	}
	if def.CDC == nil && len(l.origins) == 0 && (gained("op") && gained("source") && gained("after") || gained("schema") && gained("payload")) {
		l.events.warnf("the records look like Debezium's change events, and each is stored as it is: to apply them to rows instead, load them with --cdc debezium --record-key COL,...")
	}
}
