package status

import (
	"math"

	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

const (
	hourSeconds = ledger.HourSeconds
	dayHours    = ledger.DayHours
)

// cell is what metadata proves of an hour or a day.
type cell struct {
	// rows counts only if known is set. Otherwise present may still prove that there are some.
	rows           int64
	known, present bool
	// loaded is what loads have counted, whatever has become of those rows.
	loaded int64
	// A skipped period is one that the clock never showed, and a repeated one it showed twice.
	skipped, repeated bool
}

func (c cell) isEmpty() bool { return c.known && c.rows == 0 && !c.skipped }

// series has a cell for each hour or day from a midnight on.
type series struct {
	// start is an hour, and step the hours of a cell.
	start, step int64
	cells       []cell
}

func (s series) hourOf(i int) int64 { return s.start + int64(i)*s.step }

// indexOf gives -1 and the length for all that is before and after the cells.
func (s series) indexOf(seconds int64) int {
	if seconds < s.start*hourSeconds {
		return -1
	}
	return int(min((seconds/hourSeconds-s.start)/s.step, int64(len(s.cells))))
}

// evidence is all that is known of when a table's rows are.
type evidence struct {
	times []prune.Times
	// tight means that the bounds are times of rows.
	tight bool
	// counts are complete but for the hours from uncounted[0] up to uncounted[1]. counted is false if there are none.
	counted   bool
	counts    ledger.Hours
	uncounted [2]int64
	// held means that deletes may have left a few rows of a period.
	held bool
	zone *clock.Zone
	// horizon is the last second that can be a real event's.
	horizon int64
}

// extent returns the first and the last second that has a row, as far as those can be real.
func (e *evidence) extent() (first, last int64) {
	first, last = math.MaxInt64, math.MinInt64
	var early, late bool
	take := func(seconds int64) {
		if early, late = early || seconds < 0, late || seconds > e.horizon; seconds >= 0 && seconds <= e.horizon {
			first, last = min(first, seconds), max(last, seconds)
		}
	}
	for _, t := range e.times {
		take(t.First)
		take(t.Last)
	}
	// One wrong time hides the true end of its stripe, but not from the counts.
	for hour := range e.counts {
		if seconds := hour * hourSeconds; seconds <= e.horizon && (early && seconds < first || late && seconds > last) {
			take(seconds)
		}
	}
	return first, last
}

// fromBounds returns the cells from the day of first to that of last. One is known if each file that may have rows there has no others.
func (e *evidence) fromBounds(first, last, step int64) series {
	const daySeconds = dayHours * hourSeconds
	s := series{start: first / daySeconds * dayHours, step: step}
	s.cells = make([]cell, ((last/daySeconds+1)*dayHours-s.start)/step)
	inside := func(i int) bool { return i >= 0 && i < len(s.cells) }
	// wide counts the stripes of other files that begin at a cell, less those that end before it.
	wide := make([]int, len(s.cells)+1)
	for from, to := 0, 0; from < len(e.times); from = to {
		file, least, greatest := e.times[from].File, len(s.cells), -1
		for ; to < len(e.times) && e.times[to].File == file; to++ {
			least, greatest = min(least, s.indexOf(e.times[to].First)), max(greatest, s.indexOf(e.times[to].Last))
		}
		if least == greatest && inside(least) {
			s.cells[least].rows += file.LiveRows()
			continue
		}
		for _, t := range e.times[from:to] {
			low, high := s.indexOf(t.First), s.indexOf(t.Last)
			wide[max(low, 0)]++
			wide[min(high+1, len(s.cells))]--
			for _, end := range []int{low, high} {
				if inside(end) && e.tight && file.Deleted.Rows == 0 {
					s.cells[end].present = true
				}
			}
		}
	}
	open := 0
	for i := range s.cells {
		open += wide[i]
		s.cells[i].known, s.cells[i].present = open == 0, s.cells[i].present || s.cells[i].rows > 0
	}
	return s
}

// timeline returns the hours and the days from first to last.
func (e *evidence) timeline(first, last int64) (hours, days series) {
	hours, days = e.fromBounds(first, last, 1), e.fromBounds(first, last, dayHours)
	for i := range hours.cells {
		c, hour := &hours.cells[i], hours.hourOf(i)
		c.loaded = e.counts[hour]
		complete := e.counted && (hour < e.uncounted[0] || hour >= e.uncounted[1]) && (c.loaded > 0 || !c.present)
		if complete && !c.known {
			c.rows, c.known = c.loaded, true
		}
		c.present = c.present || !c.known && c.loaded > 0 || c.known && c.rows > 0
		c.skipped = e.isSkipped(hour*hourSeconds) && e.isSkipped((hour+1)*hourSeconds-1)
		_, c.repeated = e.zone.Repeated((hour+1)*hourSeconds - 1)
	}
	for i := range days.cells {
		sum := cell{known: true, skipped: true}
		for _, c := range hours.cells[i*dayHours:][:dayHours] {
			sum.rows, sum.loaded = sum.rows+c.rows, sum.loaded+c.loaded
			sum.known, sum.present, sum.skipped = sum.known && c.known, sum.present || c.present, sum.skipped && c.skipped
		}
		if bounds := days.cells[i]; bounds.known {
			sum.rows, sum.known = bounds.rows, true
		}
		sum.present = sum.present || days.cells[i].present
		days.cells[i] = sum
	}
	return hours, days
}

func (e *evidence) isSkipped(wall int64) bool {
	shown, _ := e.zone.Wall(e.zone.Instant(wall, 0))
	return shown != wall
}
