package encode

import (
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const (
	// maxSeconds keeps a time within the 64-bit milliseconds of statistics.
	maxSeconds = math.MaxInt64/1000 - 1
	// Readers' zone rules differ by up to recentSlack seconds, and before 1970 by up to earlySlack.
	recentSlack, earlySlack = 2 * 60 * 60, 25 * 60 * 60
)

// times encodes both kinds of timestamp. Values are instants, which in UTC are also wall-clock times.
type times struct {
	c              *Column
	seconds, nanos *intStream
	zoneName       string
	zone           decode.WriterZone
	zoneErr        error
}

func newTimes(c *Column) *times {
	e := &times{
		c:        c,
		zoneName: meta.OwnTimekeeping.Zone,
		seconds:  newIntStream(c.config, meta.StreamData, runPositions, true),
		nanos:    newIntStream(c.config, meta.StreamSecondary, runPositions, false),
	}
	if c.typ.Kind == column.Timestamp {
		e.zoneName = c.config.Timekeeping().Zone
	}
	e.zone, e.zoneErr = decode.NewWriterZone(e.zoneName)
	return e
}

func (e *times) streams() []*stream { return []*stream{&e.seconds.stream, &e.nanos.stream} }

func (e *times) write(s *Scratch, v *column.Vector) error {
	if e.zoneErr != nil {
		return e.zoneErr
	}
	seconds, nanos := dense(&s.ints, v.Ints[:v.Len], v.Valid), dense(&s.codes, v.Nanos[:v.Len], v.Valid)
	low, high, fractions := seconds[0], seconds[0], uint32(0)
	for i, second := range seconds {
		low, high = min(low, second), max(high, second)
		fractions = max(fractions, uint32(nanos[i]))
	}
	if low < -maxSeconds || high > maxSeconds || fractions >= 1e9 {
		return fault.Data("a time is over 290 million years from 1970, or its nanoseconds are outside 0 to 999,999,999")
	}
	stored := resize(&s.moreInts, len(seconds))
	switch {
	case e.zoneName == "":
		// The times mean something else in each reader's zone, so no bounds hold.
	case !e.zone.IsUTC():
		e.boundInZone(append(stored[:0], seconds...))
	case fractions == 0:
		e.c.group.widen(column.Int128{Hi: low}, column.Int128{Hi: high})
	default:
		for i, second := range seconds {
			if second == low || second == high {
				time := column.Int128{Hi: second, Lo: uint64(nanos[i])}
				e.c.group.widen(time, time)
			}
		}
	}
	epoch := e.zone.Epoch()
	for i, second := range seconds {
		stored[i] = second - epoch
	}
	if low < 0 && fractions != 0 {
		if err := offsetEarly(stored, seconds, nanos); err != nil {
			return err
		}
	}
	e.seconds.write(s, stored)
	if fractions == 0 {
		e.nanos.writeRepeat(s, 0, len(nanos))
		return nil
	}
	formatNanos(stored, nanos)
	e.nanos.write(s, stored)
	return nil
}

// offsetEarly adds the second that readers take off a time before 1970 with a millisecond
// or more. They do so only if it is still negative.
func offsetEarly(stored, seconds []int64, nanos []int32) error {
	for i, second := range seconds {
		if second < 0 && nanos[i] >= 1e6 {
			if stored[i]++; second == -1 {
				return fault.Data("ORC cannot hold 1969-12-31 23:59:59.%09d, as readers would return it a second late: store the column as text", nanos[i])
			}
		}
	}
	return nil
}

// boundInZone records wall-clock bounds that hold under any reader's copy of the zone's rules.
// It overwrites the instants.
func (e *times) boundInZone(instants []int64) {
	e.zone.ToWallClock(instants)
	slack := func(wall int64) int64 {
		if wall < earlySlack {
			return earlySlack
		}
		return recentSlack
	}
	low, high := slices.Min(instants), slices.Max(instants)
	e.c.group.widen(column.Int128{Hi: max(low-slack(low), -maxSeconds)}, column.Int128{Hi: min(high+slack(high), maxSeconds)})
}

// formatNanos moves trailing decimal zeros into the low three bits, as their
// count less one. Dropping the same number from every value compresses better
// than dropping the most from each.
func formatNanos(dst []int64, nanos []int32) {
	switch {
	case !slices.ContainsFunc(nanos, func(n int32) bool { return n%1e6 != 0 }):
		for i, n := range nanos {
			dst[i] = int64(n/1e6)<<3 | 5
		}
	case !slices.ContainsFunc(nanos, func(n int32) bool { return n%1e3 != 0 }):
		for i, n := range nanos {
			dst[i] = int64(n/1e3)<<3 | 2
		}
	default:
		for i, n := range nanos {
			dst[i] = int64(n) << 3
		}
	}
}
