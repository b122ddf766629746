package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

var (
	instantType = &column.Type{Kind: column.Instant}
	dateType    = &column.Type{Kind: column.Date}
)

// window is the times that a column may hold. Both ends are within it.
type window struct {
	column      string
	first, last bound
}

// bound is a fixed time, or else a distance from the arrival.
type bound struct {
	isSet    bool
	fixed    *time.Time
	distance time.Duration
}

func (b bound) at(arrived time.Time) time.Time {
	if b.fixed != nil {
		return *b.fixed
	}
	return arrived.Add(b.distance)
}

func (s *settings) setWindows() error {
	for _, name := range slices.Sorted(maps.Keys(s.TimeWindows)) {
		text := s.TimeWindows[name]
		past, future, isPair := strings.Cut(text, ",")
		first, firstOK := s.parseBound(past, false)
		last, lastOK := s.parseBound(future, true)
		switch t, _ := s.declaredType(name); {
		case name == "" || !isPair || !firstOK || !lastOK || !first.isSet && !last.isSet:
			return fault.Usage("--time-window %q: write COL=PAST,FUTURE, where each is a duration like 7d, a time like 2026-03-01, or empty for no limit", name+"="+text)
		case first.fixed != nil && last.fixed != nil && first.fixed.After(*last.fixed):
			return fault.Usage("--time-window %q ends before it starts", name+"="+text)
		case t != nil && !layout.IsTime(t) && t.Kind != column.String:
			return fault.Usage("--time-window names column %q, which is a %s: it must hold times", name, t)
		}
		s.windows = append(s.windows, window{name, first, last})
	}
	return nil
}

func (s *settings) parseBound(text string, isLast bool) (_ bound, ok bool) {
	if text = strings.TrimSpace(text); text == "" {
		return bound{}, true
	}
	if distance, ok := clock.ParseDuration(text); ok {
		if !isLast {
			distance = -distance
		}
		return bound{isSet: true, distance: distance}, true
	}
	r := newTimeReader(spelling.Rules{Zone: s.Zone, NoNullWords: true})
	from, to, why := r.read([]byte(text), true)
	if isLast {
		from = to
	}
	return bound{isSet: true, fixed: &from}, why == "" && !r.rules.NeedsOrder([]byte(text))
}

// timeReader finds the instants that values stand for. A date stands for its whole day in the table's zone.
type timeReader struct {
	rules        spelling.Rules
	zone         *clock.Zone
	instant, day *column.Vector
}

func newTimeReader(rules spelling.Rules) *timeReader {
	return &timeReader{rules, clock.In(rules.Zone), column.NewVector(instantType), column.NewVector(dateType)}
}

// Why a value stands for no instant. A null is in every window.
const (
	nullTime = "is null"
	noTime   = "is no time, which --time-window needs; for an epoch number or an unusual spelling, give --time-format"
)

// read returns the first and the last instant of a text, or why it has none.
func (r *timeReader) read(text []byte, mayBeDate bool) (from, to time.Time, why string) {
	r.instant.Reset()
	r.day.Reset()
	switch {
	case !r.rules.Append(r.instant, text):
		return from, to, noTime
	case mayBeDate && !slices.Contains(text, ':') && (r.rules.Format == nil || !r.rules.Format.HasClock()) && r.rules.Append(r.day, text):
		return r.span(r.day, 0)
	}
	return r.span(r.instant, 0)
}

// span is read for a vector of times.
func (r *timeReader) span(v *column.Vector, row int) (from, to time.Time, why string) {
	switch {
	case v.IsNull(row):
		return from, to, nullTime
	case v.Type.Kind == column.Date:
		midnight := v.Ints[row] * secondsPerDay
		return time.Unix(r.zone.Instant(midnight, 0), 0), time.Unix(r.zone.Instant(midnight+secondsPerDay, 0), -1), ""
	case v.Type.Kind == column.Instant:
		from = time.Unix(v.Ints[row], int64(v.Nanos[row]))
	default:
		from = time.Unix(r.zone.Instant(v.Ints[row], v.Nanos[row]), int64(v.Nanos[row]&^clock.SecondPass))
	}
	return from, from, ""
}

// judge tests the values of one column of one file.
type judge struct {
	window
	*timeReader
	arrived   time.Time
	mayBeDate bool
}

func (f *file) newJudge(w window, table *dialect.Table) judge {
	spec := f.run.spec(w.column, table, func() []string { return nil })
	return judge{w, newTimeReader(spec.Rules), f.arrived(), spec.Type == nil || spec.Type.Layout() != column.LayoutTime}
}

// verdict says why a value is refused, given what its reader found. It is empty for one within the window.
func (j *judge) verdict(from, to time.Time, why string) string {
	outside := func(side string, limit time.Time) string {
		return fmt.Sprintf("is %s the --time-window, whose limit was %s", side, limit.In(j.zone.Location()).Format(time.RFC3339))
	}
	switch first, last := j.first.at(j.arrived), j.last.at(j.arrived); {
	case why == nullTime:
		return ""
	case why != "":
		return why
	case j.first.isSet && to.Before(first):
		return outside("before", first)
	case j.last.isSet && from.After(last):
		return outside("after", last)
	}
	return ""
}

// verdictOn is verdict for a text. Only the end of the input shows whether days or months come first, so both must agree.
func (j *judge) verdictOn(text []byte) string {
	dayFirst := j.verdict(j.read(text, j.mayBeDate))
	if !j.rules.NeedsOrder(text) {
		return dayFirst
	}
	j.rules.MonthFirst = true
	monthFirst := j.verdict(j.read(text, j.mayBeDate))
	switch j.rules.MonthFirst = false; {
	case dayFirst == noTime:
		return monthFirst
	case monthFirst != noTime && (dayFirst == "") != (monthFirst == ""):
		return "may have its day or its month first, and only one of the two is within the --time-window: give --time-format"
	}
	return dayFirst
}

// judgeText tells refuse of each value that is outside the window.
func (j *judge) judgeText(values textcol.Values, refuse refuser) {
	for row, s := range values.Spans {
		if s.Len == spelling.Null {
			continue
		}
		if why := j.verdictOn(s.Of(values.Data)); why != "" {
			refuse(row, dialect.Excerpt(s.Of(values.Data))+" "+why)
		}
	}
}

// judgeTimes is judgeText for a typed column.
func (j *judge) judgeTimes(v *column.Vector, refuse refuser) {
	if !layout.IsTime(v.Type) {
		j.judgeText(asText(v, j.zone), refuse)
		return
	}
	for row := range v.Len {
		if why := j.verdict(j.span(v, row)); why != "" {
			refuse(row, dialect.Excerpt(j.zone.Format(nil, v, row))+" "+why)
		}
	}
}

// withinWindows rejects the records with a time outside its window, before they can bear on any type. It returns the others.
func (p *parser) withinWindows(r records, rows, present int) (records, int) {
	var reasons []string
	for _, w := range p.worker.run.windows {
		c := p.columnNamed(w.column, present)
		if c < 0 {
			continue
		}
		j := p.file.newJudge(w, p.Table)
		j.judgeText(p.valuesOf(r, c), func(row int, why string) {
			if reasons == nil {
				reasons = make([]string, rows)
			}
			reasons[row] = p.columnLabel(c) + ": " + why
		})
	}
	if reasons == nil {
		return r, rows
	}
	within := &p.block.within
	within.all, within.rows = r, p.refuse(r, reasons, within.rows[:0])
	return within, len(within.rows)
}

// columnNamed returns the position of a column among the first present ones, or -1.
func (p *parser) columnNamed(name string, present int) int {
	return slices.IndexFunc(p.columns[:present], func(b *textcol.Builder) bool { return strings.EqualFold(b.Name(), name) })
}

// checkWindowFolders refuses a window on a column that only a folder gives.
func (f *file) checkWindowFolders() error {
	for _, name := range f.folderNames() {
		if _, has := lookUp(f.run.TimeWindows, name); has {
			return flagError{fault.Usage("--time-window judges records, and column %q comes from a folder's name: choose folders with a glob", name)}
		}
	}
	return nil
}
