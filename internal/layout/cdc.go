package layout

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// The columns that a table of change events adds to its source's.
const (
	// PositionColumn says where in the source's log the row was last changed.
	PositionColumn = "_position"
	// InheritedColumn is null unless that change left some values out. It is then a JSON object
	// that has for each of them the position of the event that gave it, or "" if none has.
	InheritedColumn = "_inherited"
)

// Debezium is the value of --cdc.
const Debezium = "debezium"

// The values of --cdc-decimals.
const (
	DecimalsBase64 = "base64"
	DecimalsText   = "text"
)

// CDC marks a table that follows a database's changes. Its input is change events.
type CDC struct {
	// Format, Tables and Decimals are as their flags give them.
	Format   string   `json:"format"`
	Tables   []string `json:"tables,omitempty"`
	Decimals string   `json:"decimals,omitempty"`

	// Scales has, by a column's name in lower case, the scale that a load declared for the source's decimal.
	// Its bytes do not carry that, and the column's own may change.
	Scales map[string]int `json:"scales,omitempty"`
	// Sources are the tables whose events have been applied, up to a few for each of Tables.
	Sources []string `json:"sources,omitempty"`
	// Log names the log that the positions are of.
	Log string `json:"log,omitempty"`
	// Series starts the names of the ledger's notes of deleted keys. An overwrite begins a new one.
	Series string `json:"series,omitempty"`
	// Truncated is the position at which the source was last emptied.
	Truncated string `json:"truncated,omitempty"`
	// Awaited is the plan that was asked for, until a row gives the table its columns.
	Awaited *Definition `json:"awaited,omitempty"`
}

// Check refuses an unknown value of a flag. c may be nil.
func (c *CDC) Check() error {
	switch {
	case c == nil:
	case c.Format != "" && c.Format != Debezium:
		return fault.Usage("--cdc %q: the one format is %s", c.Format, Debezium)
	case !slices.Contains([]string{"", DecimalsBase64, DecimalsText}, c.Decimals):
		return fault.Usage("--cdc-decimals %q: choose %s or %s", c.Decimals, DecimalsBase64, DecimalsText)
	case slices.Contains(c.Tables, ""):
		return fault.Usage("--cdc-table needs a name, such as public.orders")
	}
	return nil
}

// Declaring returns a copy that has the scales of these types. A column of another type loses its scale.
func (c CDC) Declaring(schema *column.Schema, types map[string]*column.Type) CDC {
	scales := make(map[string]int)
	maps.Copy(scales, c.Scales)
	declare := func(name string, t *column.Type) {
		if delete(scales, strings.ToLower(name)); t.Kind == column.Decimal {
			scales[strings.ToLower(name)] = t.Scale
		}
	}
	for _, f := range cmp.Or(schema, new(column.Schema)).Fields {
		declare(f.Name, f.Type)
	}
	for name, t := range types {
		declare(name, t)
	}
	if c.Scales = scales; len(scales) == 0 {
		c.Scales = nil
	}
	return c
}

// Scale returns the scale that was declared for a column.
func (c *CDC) Scale(name string) (scale int, declared bool) {
	scale, declared = c.Scales[strings.ToLower(name)]
	return scale, declared
}

// StopFollowing ends a message that refuses to change what change events need.
const StopFollowing = "load the events anew with --overwrite, or stop following them with alter --record-key none, which forgets the deleted keys"

// CheckFollows refuses a definition, made of an earlier one by an alteration or a copy, under which
// change events would miss what the table knows. The record key's columns must be in the same order.
func (d *Definition) CheckFollows(earlier *Definition) error {
	if d.CDC == nil || earlier.CDC == nil || len(d.Columns) == 0 {
		return nil
	}
	for _, name := range []string{PositionColumn, InheritedColumn} {
		_, had := earlier.Column(name)
		if c, has := d.Column(name); had && !has || has && c.Type.Kind != column.String {
			return fault.Usage("change events need the column %q as it is: %s", name, StopFollowing)
		}
	}
	for i, name := range d.RecordKey {
		was, _ := earlier.Column(earlier.RecordKey[i])
		now, _ := d.Column(name)
		keepsText := now.Type.Kind == column.String && was.Type.Kind >= column.TinyInt && was.Type.Kind <= column.BigInt
		if !keepsText && !widen.Holds(now.Type, was.Type) || now.Type.Kind == column.Timestamp && d.Clock() != earlier.Clock() {
			return fault.Usage("the table knows the keys that change events have deleted by their values, so %q may only widen, and keeps its zone: %s", name, StopFollowing)
		}
	}
	return nil
}
