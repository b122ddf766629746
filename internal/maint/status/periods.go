package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// The values of Options.By and Coverage.By.
const (
	ByHour = "hour"
	ByDay  = "day"
	ByNone = "none"
)

const (
	// A period at an end of the table is a stray if it has under one row in strayShare of a typical one's.
	strayShare = 100
	// Empty periods are normal where the others have under sparseRows, if they are over one in sparseShare, in at least sparseGaps places.
	sparseRows, sparseShare, sparseGaps = 10, 4, 3
)

// Coverage is table.StatusCoverage.
type Coverage struct {
	Column, Zone string
	From, To     time.Time
	By           string
	ByHour       int
	ByDay        int
	Unchecked    int
	Note         string
}

// Period is table.StatusPeriod.
type Period struct {
	Start time.Time
	Hours int
	Rows  *int64
}

// judged is the part of a series that is checked.
type judged struct {
	series
	// The feed's own cells are from first to last. Both may be partly filled.
	first, last int
	// Those from from up to to are in the window, and have settled.
	from, to int
}

// checkPeriods looks for gaps and unusual volumes among the rows from one second to another.
func (c *checker) checkPeriods(e *evidence, first, last int64) {
	hourly, daily := e.timeline(first, last)
	days := judged{series: daily}
	days.trim(e, 0, len(daily.cells)-1)
	hours := judged{series: hourly}
	hours.trim(e, max(days.first*dayHours, hourly.indexOf(first)), min((days.last+1)*dayHours-1, hourly.indexOf(last)))
	settled, _ := e.zone.Wall(c.Now.Add(-c.Settle).Unix())
	end := min(hourly.hourOf(hours.last+1)*hourSeconds, settled)
	for _, j := range []*judged{&hours, &days} {
		j.from, j.to = max(j.first, j.indexOf(end-int64(c.Window/time.Second))), min(j.last+1, j.indexOf(settled))
	}
	if newest := hourly.indexOf(last); hours.last < newest {
		c.findTrickle(e, hours, min(newest+1, hourly.indexOf(settled)))
	}
	if hours.from >= hours.to {
		c.Coverage.Note = fmt.Sprintf("no hour with rows ended over %s ago (--settle)", Span(c.Settle))
		return
	}
	c.Coverage.From, c.Coverage.To = e.instant(hours.hourOf(hours.from)*hourSeconds), e.instant(hours.hourOf(hours.to)*hourSeconds)
	switch c.Coverage.By = cmp.Or(c.By, ByHour); {
	case c.By != "" || !hours.isSparse() && !hours.isDaily():
	case days.isSparse():
		c.Coverage.By, c.Coverage.Note = ByNone, "the rows are so few that empty days are normal; --by checks them all the same"
		return
	default:
		c.Coverage.By, c.Coverage.Note = ByDay, "empty hours are normal in this table; --by hour checks them all the same"
	}
	if c.Coverage.By == ByHour {
		c.findGaps(e, hours)
		c.findVolumes(e, hours, func(int) bool { return true })
	} else {
		c.findGaps(e, days)
	}
	c.findVolumes(e, days, func(i int) bool {
		return c.Coverage.By == ByDay || slices.ContainsFunc(hours.cells[i*dayHours:][:dayHours], func(c cell) bool { return !c.known })
	})
	c.describeCoverage(e, hours, days)
}

// trim sets first and last within some cells. A few rows with wrong times must not make a gap of all that lies between.
func (j *judged) trim(e *evidence, first, last int) {
	// Nor must the held rows that a delete of the oldest periods has left.
	isIntact := func(c cell) bool { return !c.known || c.rows > 0 && 2*c.rows >= c.loaded }
	if intact := slices.IndexFunc(j.cells[first:last+1], isIntact); e.held && intact > 0 {
		first += intact
	}
	least := typical(j.cells[first : last+1])
	isStray := func(i int) bool { return j.cells[i].known && j.cells[i].rows*strayShare < max(least, 1) }
	for first < last && isStray(first) {
		first++
	}
	end := last
	for end > first && isStray(end) {
		end--
	}
	// The newest period may simply have begun just now. So it counts unless a whole day lies before it.
	if int64(last-end-1)*j.step >= dayHours {
		last = end
	}
	j.first, j.last = first, last
}

// typical returns the rows of the cell that the median row is in.
func typical(cells []cell) int64 {
	var sizes []int64
	var total int64
	for _, c := range cells {
		if c.known && c.rows > 0 {
			sizes, total = append(sizes, c.rows), total+c.rows
		}
	}
	slices.Sort(sizes)
	rest := total / 2
	for _, rows := range sizes {
		if rest -= rows; rest < 0 {
			return rows
		}
	}
	return 0
}

func (j judged) isSparse() bool {
	cells := j.cells[j.from:max(j.to, j.from)]
	empty, gaps := 0, 0
	for i, c := range cells {
		if !c.isEmpty() {
			continue
		}
		if empty++; i == 0 || !cells[i-1].isEmpty() {
			gaps++
		}
	}
	rows := typical(cells)
	return rows > 0 && rows < sparseRows && gaps >= sparseGaps && empty*sparseShare > len(cells)
}

// isDaily reports whether several days have rows, and all in the same hour, as dates that are stored as timestamps are.
func (j judged) isDaily() bool {
	filled := 0
	for i := j.first; i <= j.last; i++ {
		if c := j.cells[i]; !c.isEmpty() && !c.skipped {
			if filled++; (i-j.first)%dayHours != 0 {
				return false
			}
		}
	}
	return filled > 1
}

func (c *checker) describeCoverage(e *evidence, hours, days judged) {
	cover := &c.Coverage
	for i := hours.from; i < hours.to; i++ {
		switch hour, day := hours.cells[i], days.cells[i/dayHours]; {
		case hour.skipped:
		case cover.By == ByHour && (hour.known || hour.present):
			cover.ByHour++
		case day.known || day.present:
			cover.ByDay++
		default:
			cover.Unchecked++
		}
	}
	if cover.By == ByHour && cover.ByDay+cover.Unchecked > 0 {
		cover.Note = "no load has counted those hours' rows by this column, and their files span several hours"
	}
	if !c.Options.Periods {
		return
	}
	shown := hours
	if cover.By == ByDay {
		shown = days
	}
	for i := shown.from; i < shown.to; i++ {
		p := Period{Start: e.instant(shown.hourOf(i) * hourSeconds), Hours: int(shown.step)}
		if shown.cells[i].known {
			p.Rows = &shown.cells[i].rows
		}
		if !shown.cells[i].skipped {
			c.Report.Periods = append(c.Report.Periods, p)
		}
	}
}

// over starts a finding about the cells from first to last, and returns how to name them.
func (j judged) over(e *evidence, check string, first, last int) (Finding, string) {
	from, to := j.hourOf(first), j.hourOf(last+1)
	wall := func(hour int64) time.Time { return time.Unix(hour*hourSeconds, 0).UTC() }
	f := Finding{Check: check, ID: wall(from).Format(hourFormat), From: e.instant(from * hourSeconds), To: e.instant(to * hourSeconds)}
	if to-from > 1 {
		f.ID += ".." + wall(to-1).Format(hourFormat)
	}
	const minute = "2006-01-02 15:04"
	var hours int64
	for _, c := range j.cells[first : last+1] {
		if !c.skipped {
			hours += j.step
		}
	}
	switch wholeDays := from%dayHours == 0 && to%dayHours == 0; {
	case wholeDays && to-from == dayHours:
		return f, fmt.Sprintf("the day %s (%s)", wall(from).Format(time.DateOnly), e.zone)
	case wholeDays:
		return f, fmt.Sprintf("the %s from %s to %s (%s)", countOf((to-from)/dayHours, "day"), wall(from).Format(time.DateOnly), wall(to-1).Format(time.DateOnly), e.zone)
	case hours == 1:
		return f, fmt.Sprintf("the hour from %s (%s)", wall(from).Format(minute), e.zone)
	}
	return f, fmt.Sprintf("the %s from %s until %s (%s)", countOf(hours, "hour"), wall(from).Format(minute), wall(to).Format(minute), e.zone)
}

func (c *checker) findGaps(e *evidence, j judged) {
	for first := j.first; first < j.to; first++ {
		if !j.cells[first].isEmpty() {
			continue
		}
		last, loaded := first, int64(0)
		for i := first; i < j.to && (j.cells[i].isEmpty() || j.cells[i].skipped); i++ {
			if loaded += j.cells[i].loaded; !j.cells[i].skipped {
				last = i
			}
		}
		// A gap that reaches into the window is given whole, so that its ID stays as the window moves.
		if last >= j.from {
			f, when := j.over(e, Gap, first, last)
			if f.Message, f.Fix = "no row in "+when, c.reload(); loaded > 0 {
				f.Message, f.Fix = fmt.Sprintf("%s: loads brought %s, since deleted or overwritten", f.Message, countOf(loaded, "row")), ""
			}
			c.add(f)
		}
		first = last
	}
}
