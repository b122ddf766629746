package tabletest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/table"
)

// CallSchema describes a [Call] without its note.
const CallSchema = "struct<id:bigint,caller:bigint,version:bigint,at:timestamp>"

// Call is one row.
type Call struct {
	ID, Caller, Version int
	// Day is a day of March 2026.
	Day int
	// Note is a column that a dump has only if one of its calls does.
	Note string
}

// Calls returns count calls with consecutive ids, spread over ten callers and the days.
func Calls(first, count int, days ...int) []Call {
	calls := make([]Call, count)
	for i := range calls {
		id := first + i
		calls[i] = Call{ID: id, Caller: 100 + id*7%10, Version: 1, Day: days[i%len(days)]}
	}
	return calls
}

// Revised returns the calls with another version.
func Revised(calls []Call, version int) []Call {
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].Version = version
	}
	return calls
}

// Without returns the calls for which drop is false.
func Without(calls []Call, drop func(Call) bool) []Call {
	return slices.DeleteFunc(slices.Clone(calls), drop)
}

// Row returns the call as columntest writes a row. A null note is left out.
func (c Call) Row() string {
	row := fmt.Sprintf("%d|%d|%d|2026-03-%02d 10:00:00", c.ID, c.Caller, c.Version, c.Day)
	if c.Note != "" {
		row += "|" + c.Note
	}
	return row
}

// Rows returns the calls' rows, sorted.
func Rows(calls ...[]Call) []string {
	var rows []string
	for _, call := range slices.Concat(calls...) {
		rows = append(rows, call.Row())
	}
	slices.Sort(rows)
	return rows
}

// CSV returns a dump of the calls.
func CSV(calls []Call) string {
	var csv strings.Builder
	noted := slices.ContainsFunc(calls, func(c Call) bool { return c.Note != "" })
	if csv.WriteString("id,caller,version,at"); noted {
		csv.WriteString(",note")
	}
	for _, call := range calls {
		if csv.WriteString("\n" + strings.ReplaceAll(call.Row(), "|", ",")); noted && call.Note == "" {
			csv.WriteString(",")
		}
	}
	return csv.String() + "\n"
}

// Resources are small, so that a run allocates little.
func Resources() table.Resources { return table.Resources{Memory: 64 << 20, Threads: 1} }

// CallOptions plan a table that is keyed by caller and partitioned by day.
func CallOptions(mode table.Mode) table.RewriteOptions {
	return table.RewriteOptions{
		Mode: mode, Key: "caller", Sort: []string{"id"}, Bloom: []string{"id"}, PartitionBy: "day(at)",
		Input: table.InputOptions{Header: true}, Resources: Resources(),
	}
}

// Merging is [Correcting] in merge mode.
func Merging() table.RewriteOptions {
	options := Correcting()
	options.WriteMode = table.MergeMode
	return options
}

// Correcting is [CallOptions] for an append with the record key id.
func Correcting() table.RewriteOptions {
	options := CallOptions(table.Append)
	options.RecordKey, options.Precombine = []string{"id"}, "version"
	return options
}
