package decode

import (
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const (
	secondsPerDay  = 24 * 60 * 60
	nanosPerSecond = 1_000_000_000
	// gregorianStart is 15 October 1582, in days since 1970.
	gregorianStart = -141427
)

func (c *columnReader) readTimes(v *column.Vector, r rows) {
	secondSlots, nanoSlots := extend(&v.Ints, r.n), extend(&v.Nanos, r.n)
	seconds, nanos := secondSlots[:r.values], nanoSlots[:r.values]
	if c.zone == nil && !c.loadZone(v.Type) {
		return
	}
	c.values[0].readInts(seconds)
	negativeNanos := c.readNanos(nanos)
	epoch, early := c.zone.epoch, int64(0)
	for i := range seconds {
		seconds[i] += epoch
		early |= seconds[i]
	}
	if early < 0 || negativeNanos {
		roundDown(seconds, nanos, c.stripe.Layout.Writer)
	}
	if !c.asStored {
		c.toWallClock(seconds, nanos, early < 0)
	} else if early < 0 {
		c.checkCopyable(seconds, nanos)
	}
	spread(secondSlots, r)
	spread(nanoSlots, r)
}

func (c *columnReader) toWallClock(seconds []int64, nanos []int32, early bool) {
	if c.marksIn != nil {
		for i, instant := range seconds {
			_, mark := c.marksIn.Wall(instant)
			nanos[i] |= mark
		}
	}
	c.zone.toWallClock(seconds)
	if early && c.stripe.Layout.Hybrid() {
		for i, s := range seconds {
			seconds[i] = ProlepticSeconds(s)
		}
	}
}

func (c *columnReader) loadZone(t *column.Type) bool {
	name := c.stripe.Footer.Timezone
	if t.Kind == column.Instant {
		name = "UTC"
	}
	var err error
	if c.zone, err = newZone(name, c.stripe.Layout.Writer); err != nil {
		c.values[0].failWith(err)
	}
	return err == nil
}

// nanoFactors restores the trailing zeros that a value's low three bits stand for.
var nanoFactors = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// readNanos reports whether any value is negative, as Arrow writes them before 1970.
func (c *columnReader) readNanos(nanos []int32) bool {
	var signs int64
	for i, stored := range c.scratch.readInts(c.values[1], len(nanos)) {
		n := stored >> 3 * nanoFactors[stored&7]
		if stored>>3 != int64(int32(stored>>3)) || n <= -nanosPerSecond || n >= nanosPerSecond {
			c.values[1].fail("a fraction is not less than a second")
			break
		}
		nanos[i] = int32(n)
		signs |= n
	}
	return signs < 0
}

// roundDown undoes the writers' rounding toward zero of times before 1970.
// Apache's writers round the milliseconds, and Trino's the nanoseconds.
func roundDown(seconds []int64, nanos []int32, writer meta.Writer) {
	least := int32(1e6)
	if roundsNanos(writer) {
		least = 1
	}
	for i, n := range nanos {
		switch {
		case n < 0:
			seconds[i]--
			nanos[i] += nanosPerSecond
		case seconds[i] < 0 && n >= least:
			seconds[i]--
		}
	}
}

func roundsNanos(writer meta.Writer) bool {
	return writer == meta.WriterTrino || writer == meta.WriterPresto
}

// ProlepticDay converts a day of the hybrid calendar to the proleptic Gregorian
// day with the same year, month and day. A 29 February that only the Julian
// calendar has becomes 1 March, as in Spark.
func ProlepticDay(day int64) int64 {
	if day >= gregorianStart {
		return day
	}
	// Years start on 1 March, so that a leap day ends its four-year cycle.
	const julianMarch0, daysPerCycle = -719470, 4*365 + 1
	days := day - julianMarch0
	year := floorDiv(4*days+3, daysPerCycle)
	dayOfYear := days - floorDiv(year*daysPerCycle, 4)
	return time.Date(int(year), time.March, 1, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay + dayOfYear
}

// ProlepticSeconds is [ProlepticDay] for a time, which keeps its time of day.
func ProlepticSeconds(seconds int64) int64 {
	day := floorDiv(seconds, secondsPerDay)
	return seconds + (ProlepticDay(day)-day)*secondsPerDay
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
