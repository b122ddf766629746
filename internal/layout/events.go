package layout

import (
	"strings"

	"github.com/orcsmith/orcsmith/column"
)

// EventColumn returns the column that most likely says when a row's event took place: the one that
// partitions are derived from, else the first timestamp, else a date that names the folders.
func (d *Definition) EventColumn() (Column, bool) {
	for _, p := range d.Partitions {
		if p.Derived() {
			return d.Column(p.Column)
		}
	}
	var arrival Column
	for _, c := range d.Columns {
		switch {
		case c.Type.Layout() != column.LayoutTime:
		case d.Input != nil && strings.EqualFold(c.Name, d.Input.ArrivalTime):
			arrival = c
		default:
			return c, true
		}
	}
	for _, p := range d.Partitions {
		if c, _ := d.Column(p.Column); arrival.Type == nil && c.Type != nil && c.Type.Kind == column.Date {
			return c, true
		}
	}
	return arrival, arrival.Type != nil
}

// CountedColumn returns the column by whose hours loads count their rows. A fact and
// a table of change events have none, as their rows do not arrive in the order of time.
func (d *Definition) CountedColumn() (Column, bool) {
	c, ok := d.EventColumn()
	return c, ok && c.Type.Kind != column.Date && d.Fact == nil && d.CDC == nil
}
