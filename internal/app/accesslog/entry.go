// Package accesslog writes and reads the record of who looked at what, and of what that cost
// the store. docs/access.md describes the lines.
package accesslog

import (
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// The users that are in no users file.
const (
	// SharedToken is whoever has the server's single token.
	SharedToken = "(token)"
	// Anonymous sent no token that the server knows, or was asked for none.
	Anonymous = "(anonymous)"
	// Server is the server itself, as it follows snapshots, finds tables and writes exports.
	Server = "(server)"
)

// Entry is one request or command.
type Entry struct {
	// Time is when it began, in UTC.
	Time   time.Time `json:"time"`
	User   string    `json:"user"`
	Team   string    `json:"team,omitempty"`
	Client string    `json:"client,omitempty"`
	Route  string    `json:"route"`
	// Code is the HTTP status, or a command's exit code.
	Code   int      `json:"code"`
	Error  string   `json:"error,omitempty"`
	Tables []*Table `json:"tables,omitempty"`
	// Condition is a WHERE clause or a statement.
	Condition string `json:"condition,omitempty"`
	// Filter is an engine's tree in JSON, which rows must pass as well.
	Filter string `json:"filter,omitempty"`
	Lists  []List `json:"lists,omitempty"`
	// Rows and Bytes are those of the answer.
	Rows    int64   `json:"rows"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// List is a list of values that a query looked for, or left out.
type List struct {
	Columns     []string `json:"columns"`
	NotIn       bool     `json:"not_in,omitempty"`
	CountryCode int      `json:"country_code,omitempty"`
	Values      []string `json:"values"`
}

// Table is what an entry did with one table.
type Table struct {
	// Name is that under which it is served. Location is empty if the name led to no table.
	Name     string `json:"table,omitempty"`
	Location string `json:"location,omitempty"`
	Snapshot int64  `json:"snapshot,omitempty"`
	// Columns were read or tested. ColumnsUnknown is set if a client may go on to read any.
	Columns        []string `json:"columns,omitempty"`
	ColumnsUnknown bool     `json:"columns_unknown,omitempty"`
	Cost
	// EngineRequests and EngineBytes are the ranges that a client was told to read for itself.
	EngineRequests int64 `json:"engine_requests,omitempty"`
	EngineBytes    int64 `json:"engine_bytes,omitempty"`
}

// Cost is what was asked of a store.
type Cost struct {
	Requests int64 `json:"store_requests"`
	// ListsAndWrites are among the requests. Stores charge more for them.
	ListsAndWrites int64 `json:"store_lists_and_writes,omitempty"`
	BytesRead      int64 `json:"store_read_bytes"`
}

func (c *Cost) add(more Cost) {
	c.Requests += more.Requests
	c.ListsAndWrites += more.ListsAndWrites
	c.BytesRead += more.BytesRead
}

// Table returns the entry's record of a table, which it adds if there is none.
func (e *Entry) Table(name string, store storage.Store) *Table {
	return e.table(place{name, store.Location()})
}

func (e *Entry) table(p place) *Table {
	for _, t := range e.Tables {
		if t.Name == p.name && t.Location == p.location {
			return t
		}
	}
	e.Tables = append(e.Tables, &Table{Name: p.name, Location: p.location})
	return e.Tables[len(e.Tables)-1]
}

// AddColumns adds those that the record lacks.
func (t *Table) AddColumns(names ...string) {
	t.Columns = append(t.Columns, names...)
	slices.Sort(t.Columns)
	t.Columns = slices.Compact(t.Columns)
}

// AddLists records those of a query.
func (e *Entry) AddLists(q table.Query) {
	for i, list := range slices.Concat(q.In, q.NotIn) {
		e.Lists = append(e.Lists, List{list.Columns, i >= len(q.In), list.CountryCode, list.Values})
	}
}

// Read records what a query has read of the entry's tables.
func (e *Entry) Read(result *table.Result) {
	stats, columns := result.Stats(), result.ColumnsRead()
	e.Rows = stats.Rows
	for i, scan := range stats.Tables {
		for _, t := range e.Tables {
			if t.Location == scan.Location {
				t.Snapshot = max(t.Snapshot, scan.Snapshot)
				t.AddColumns(columns[i]...)
			}
		}
	}
}

// Finish records the outcome.
func (e *Entry) Finish(code int, err error) {
	e.Code, e.Seconds = code, time.Since(e.Time).Round(time.Microsecond).Seconds()
	if err != nil {
		e.Error = err.Error()
	}
}
