package encode

import (
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const (
	// epoch is 2015-01-01 00:00:00, from which ORC counts seconds.
	epoch = 1420070400
	// maxSeconds keeps a time within the 64-bit milliseconds of statistics.
	maxSeconds = math.MaxInt64/1000 - 1
)

// times encodes both kinds of timestamp. The stripe's zone is UTC, in which
// they are stored alike.
type times struct {
	c              *Column
	seconds, nanos *intStream
}

func newTimes(c *Column) *times {
	return &times{
		c:       c,
		seconds: newIntStream(c.config, meta.StreamData, runPositions, true),
		nanos:   newIntStream(c.config, meta.StreamSecondary, runPositions, false),
	}
}

func (e *times) streams() []*stream { return []*stream{&e.seconds.stream, &e.nanos.stream} }

func (e *times) write(s *Scratch, v *column.Vector) error {
	seconds, nanos := dense(&s.ints, v.Ints[:v.Len], v.Valid), dense(&s.codes, v.Nanos[:v.Len], v.Valid)
	stored := resize(&s.moreInts, len(seconds))
	low, high := seconds[0], seconds[0]
	var fractions uint32
	for i, second := range seconds {
		low, high = min(low, second), max(high, second)
		fractions = max(fractions, uint32(nanos[i]))
		stored[i] = second - epoch
	}
	if low < -maxSeconds || high > maxSeconds || fractions >= 1e9 {
		return fault.Data("a time is over 290 million years from 1970, or its nanoseconds are outside 0 to 999,999,999")
	}
	if fractions == 0 {
		e.c.group.widen(column.Int128{Hi: low}, column.Int128{Hi: high})
		e.seconds.write(s, stored)
		e.nanos.writeRepeat(s, 0, len(nanos))
		return nil
	}
	for i, second := range seconds {
		if second == low || second == high {
			time := column.Int128{Hi: second, Lo: uint64(nanos[i])}
			e.c.group.widen(time, time)
		}
		// Readers take a second off such a time, but only if it is still negative.
		if second < 0 && nanos[i] >= 1e6 {
			if stored[i]++; second == -1 {
				return fault.Data("ORC cannot hold 1969-12-31 23:59:59.%09d, as readers would return it a second late: store the column as text", nanos[i])
			}
		}
	}
	e.seconds.write(s, stored)
	formatNanos(stored, nanos)
	e.nanos.write(s, stored)
	return nil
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
