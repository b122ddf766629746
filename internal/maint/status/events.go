package status

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// checkEvents judges the times of the rows.
func (c *checker) checkEvents(ctx context.Context) error {
	def := c.latest.Definition
	events, err := c.eventColumn()
	if err != nil {
		return err
	}
	c.Coverage = Coverage{Column: events.Name, Zone: def.Clock().String(), By: ByNone}
	// A table may hold local times under the name of UTC, and no clock is a day ahead.
	e := &evidence{zone: def.Clock(), tight: !def.Adopted, held: len(c.latest.Holds) > 0}
	e.horizon, _ = e.zone.Wall(c.Now.Add(day).Unix())
	if events.Type != nil {
		if err := c.gather(ctx, e, events); err != nil {
			return err
		}
	}
	c.checkNewest(e, events)
	if def.Adopted && c.TimeColumn == "" {
		if times, names := folderTimes(def, c.view.Files()); len(times) > 0 {
			if e.times, c.Coverage.Column = times, strings.Join(names, ", "); c.NewestEvent.IsZero() {
				c.checkNewest(e, layout.Column{})
			}
		}
	}
	asked := c.By != "" || c.TimeColumn != ""
	switch first, last := e.extent(); {
	case c.skips(Gap) && c.skips(Volume):
		c.Coverage.Note = "--skip leaves them out"
	case c.Coverage.Column == "":
		c.Coverage.Note = "the table has no column of times"
	case first > last:
		c.Coverage.Note = "no row is known to have a time from 1970 to now"
	case !asked && (def.Fact != nil || def.CDC != nil || c.fanOutTable() == source.RestTable):
		c.Coverage.Note = "the rows of a fact, of change events and of a fan-out's rest are no feed; --by checks them all the same"
	default:
		c.checkPeriods(e, first, last)
	}
	return nil
}

func (c *checker) gather(ctx context.Context, e *evidence, events layout.Column) (err error) {
	if e.times, err = c.timesOf(ctx, events); err != nil {
		return err
	}
	e.tight = e.tight && events.Type.Kind != column.Date
	tally := c.latest.Ledger.Feed.Tally
	if tally.Column == events.ID && tally.Zone == c.latest.Definition.Timezone && events.Type.Kind != column.Date {
		e.counted, e.uncounted = true, tally.Uncounted
		e.counts, err = c.ledger.Hours(ctx, c.latest.Ledger)
	}
	return err
}

// instant returns the time at which the table's clock showed a second.
func (e *evidence) instant(wall int64) time.Time {
	return time.Unix(e.zone.Instant(wall, 0), 0).In(e.zone.Location())
}

// checkNewest takes the zero column for the times of folders.
func (c *checker) checkNewest(e *evidence, events layout.Column) {
	isFuture := func(t prune.Times) bool { return t.Last > e.horizon && t.Last != math.MaxInt64 }
	if events.Type != nil && slices.ContainsFunc(e.times, isFuture) {
		from := time.Unix(e.horizon, 0).UTC().Format(time.DateOnly)
		c.add(Finding{
			Check: Event, ID: "future", Level: Advice,
			Message: fmt.Sprintf("some rows' %s is over a day in the future, and is not taken for the newest event", events.Name),
			Fix:     c.command("query", "--where", fmt.Sprintf(`"%s" >= '%s'`, strings.ReplaceAll(events.Name, `"`, `""`), from)),
		})
	}
	first, last := e.extent()
	if first > last {
		if c.MaxEventAge > 0 && events.Type != nil && !c.latest.Definition.Adopted {
			c.add(Finding{Check: Event, ID: "none", Fix: c.reload(), Message: fmt.Sprintf("no row has a time in %s (--max-event-age %s)", events.Name, Span(c.MaxEventAge))})
		}
		return
	}
	c.NewestEvent = e.instant(last)
	if age := c.Now.Sub(c.NewestEvent); c.MaxEventAge > 0 && age > c.MaxEventAge {
		c.add(Finding{
			Check: Event, ID: time.Unix(last, 0).UTC().Format("2006-01-02T15:04:05"), Fix: c.reload(),
			Message: fmt.Sprintf("the newest event is %s old, of %s (--max-event-age %s)", Span(age), c.NewestEvent.Format(time.RFC3339), Span(c.MaxEventAge)),
		})
	}
}
