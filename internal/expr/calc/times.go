package calc

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

const (
	secondsPerDay = 24 * 60 * 60
	// A computed time lies in the years 1 to 9999, counted here in days from 1970.
	firstDay, lastDay = -719_162, 2_932_896
	// maxCount of any unit still fits in seconds.
	maxCount = 1 << 36
)

// unit is so many seconds or, for those of the calendar, so many months.
type unit struct{ seconds, months int64 }

var units = map[string]unit{
	"second": {seconds: 1}, "minute": {seconds: 60}, "hour": {seconds: 3600}, "day": {seconds: secondsPerDay}, "week": {seconds: 7 * secondsPerDay},
	"month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
}

func unitOf(name string, e *Expr) (unit, error) {
	u, known := units[strings.ToLower(name)]
	switch {
	case !known:
		return u, fmt.Errorf("%.30q is no unit: write second, minute, hour, day, week, month, quarter or year", name)
	case !isTime(e.Type):
		return u, fmt.Errorf("it needs a date or a time, not %s", e.Type)
	}
	return u, nil
}

func (u unit) withinDay() bool { return u.months == 0 && u.seconds < secondsPerDay }

// around returns the start of the unit that holds a time, and that of the next.
func (u unit) around(wall int64) (start, end int64) {
	if u.months == 0 {
		const monday = 4 * secondsPerDay
		start = wall - ((wall-monday)%u.seconds+u.seconds)%u.seconds
		return start, start + u.seconds
	}
	year, month, _ := time.Unix(wall, 0).UTC().Date()
	first := time.Date(year, month-(month-1)%time.Month(u.months), 1, 0, 0, 0, 0, time.UTC)
	return first.Unix(), first.AddDate(0, int(u.months), 0).Unix()
}

// tick returns the seconds that 1 stands for among a time's Ints.
func tick(t *column.Type) int64 {
	if t.Kind == column.Date {
		return secondsPerDay
	}
	return 1
}

// Truncate returns the start of the unit that holds a time, on the clocks of its table. A week starts on Monday.
func Truncate(name string, e *Expr) (*Expr, error) {
	u, err := unitOf(name, e)
	if err != nil {
		return nil, err
	}
	zone, tick := clock.Of(e.Type), tick(e.Type)
	return folded(&Expr{Type: e.Type, Args: []*Expr{e}, op: fmt.Sprint("truncate", u), implies: u.implied, kernel: func(s *step) error {
		in, out := s.args[0], s.out
		var start, end, result int64
		for i, n := range in.Ints[:out.Len] {
			if wall := n * tick; wall < start || wall >= end {
				if start, end = u.around(wall); tick == 1 {
					result = start
				} else {
					result = start / tick
				}
			}
			out.Ints[i] = result
		}
		if clear(out.Nanos); u.withinDay() && clock.Marked(in) {
			// The two passes through a repeated hour stay two hours.
			zone.EachRepeated(out, func(row int, _ clock.Hour) { out.Nanos[row] = in.Nanos[row] & clock.SecondPass })
		}
		return nil
	}}), nil
}

// implied extends each range of truncated times to the end of its last unit.
func (u unit) implied(l *filter.Leaf) *filter.Node {
	ranges := slices.Clone(l.Ranges)
	for i, r := range ranges {
		last := r.Hi.Num.Hi
		if l.Type.Kind == column.Date {
			last = min(max(int64(r.Hi.Num.Lo), firstDay), lastDay+1) * secondsPerDay
		}
		if r.Hi.Num.Lo == 0 || l.Type.Kind == column.Date {
			last--
		}
		_, end := u.around(last)
		switch {
		case last < firstDay*secondsPerDay || last >= lastDay*secondsPerDay:
			ranges[i].Hi = filter.Everything().Hi
		case l.Type.Kind == column.Date:
			ranges[i].Hi = filter.Int(end / secondsPerDay)
		default:
			ranges[i].Hi = filter.Time(end, 0)
		}
	}
	return filter.Within(0, l.Type, ranges, l.Null)
}

// Shift returns a time that is moved by a number of units. Hours and less are time that passes, and
// days and more keep the time on the clock. A date with hours is a time on the clocks of dateZone. text names the result in errors.
func Shift(e *Expr, count int64, name, dateZone, text string) (*Expr, error) {
	u, err := unitOf(name, e)
	if err != nil {
		return nil, err
	}
	if count < -maxCount || count > maxCount {
		return nil, fmt.Errorf("%d is too many for an interval", count)
	}
	zone := clock.Of(e.Type)
	if e.Type.Kind == column.Date && u.withinDay() {
		e = Convert(e, clock.Zoned(&column.Type{Kind: column.Timestamp}, dateZone))
	}
	if count == 0 {
		return e, nil // A time in a second pass stays there.
	}
	tick := tick(e.Type)
	return folded(&Expr{Type: e.Type, Args: []*Expr{e}, Text: text, op: fmt.Sprint("shift", count, u, zone), kernel: func(s *step) error {
		in, out := s.args[0], s.out
		for i := range out.Nanos {
			out.Nanos[i] = in.Nanos[i] &^ clock.SecondPass
		}
		for i, n := range in.Ints[:out.Len] {
			switch {
			case u.withinDay():
				wall, mark := zone.Wall(zone.Instant(n, in.Nanos[i]) + count*u.seconds)
				out.Ints[i], out.Nanos[i] = wall, out.Nanos[i]|mark
			case u.months == 0:
				out.Ints[i] = n + count*u.seconds/tick
			default:
				out.Ints[i] = addMonths(n*tick, count*u.months) / tick
			}
		}
		return s.checkYears(secondsPerDay / tick)
	}}), nil
}

// addMonths ends on the month's last day, if that lacks the day.
func addMonths(wall, months int64) int64 {
	t := time.Unix(wall, 0).UTC()
	moved := t.AddDate(0, int(months), 0)
	if moved.Day() != t.Day() {
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	return moved.Unix()
}

func (s *step) checkYears(perDay int64) error {
	for i, n := range s.out.Ints {
		if (n < firstDay*perDay || n >= (lastDay+1)*perDay) && s.counts(i) {
			return s.overflow()
		}
	}
	return nil
}
