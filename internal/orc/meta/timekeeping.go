package meta

import "github.com/orcsmith/orcsmith/column"

// Timekeeping is what gives a stripe's stored dates and times their meaning. A copy of those
// numbers under the same Timekeeping reads the same in every engine, whatever its zone rules.
type Timekeeping struct {
	// Zone is the writer's. If it is empty, most readers take their own.
	Zone     string
	Calendar Calendar
}

// OwnTimekeeping is that of the files that orcsmith writes from values.
var OwnTimekeeping = Timekeeping{Zone: "UTC", Calendar: CalendarProleptic}

// Timekeeping returns a stripe's. What none of its columns depends on is as in [OwnTimekeeping].
func (l *Layout) Timekeeping(footer *StripeFooter) Timekeeping {
	k := OwnTimekeeping
	for _, c := range l.Columns {
		switch c.Type.Kind {
		case column.Timestamp:
			k.Zone, k.Calendar = footer.Timezone, l.Calendar
		case column.Date, column.Instant:
			k.Calendar = l.Calendar
		}
	}
	if k.Calendar == CalendarUnknown && l.Hybrid() {
		k.Calendar = CalendarHybrid
	}
	return k
}
