package pipeline

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// hourCounter counts rows by the hour on the table's clock. Rows are in the order of
// their key, so the hour changes often, and a map for each row would be slow.
type hourCounter struct {
	zone *clock.Zone
	// recent has an hour at its number modulo the length.
	recent [1024]struct{ hour, rows int64 }
	all    ledger.Hours
}

func (c *hourCounter) add(v *column.Vector) {
	for row, seconds := range v.Ints[:v.Len] {
		if v.Type.Kind == column.Instant {
			seconds, _ = c.zone.Wall(seconds)
		}
		if seconds < 0 || seconds >= ledger.EndOfHours*ledger.HourSeconds || v.IsNull(row) {
			continue
		}
		hour := seconds / ledger.HourSeconds
		slot := &c.recent[uint64(hour)%uint64(len(c.recent))]
		if slot.hour != hour {
			c.all.Add(slot.hour, slot.rows)
			slot.hour, slot.rows = hour, 0
		}
		slot.rows++
	}
}

func (c *hourCounter) finish() ledger.Hours {
	for _, slot := range c.recent {
		c.all.Add(slot.hour, slot.rows)
	}
	return c.all
}
