package filter

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

const secondsPerDay = 24 * 60 * 60

// equalTo returns the values of type t that equal a literal. If there are
// none, the range is empty and lies where the literal would.
func equalTo(t *column.Type, literal syntax.Literal, in pass) (Range, error) {
	var r Range
	var ok bool
	var wanted string
	switch t.Kind {
	case column.String, column.Varchar, column.Binary, column.Char:
		r, ok = equalText(t, literal.Text), literal.Kind != syntax.Boolean
		wanted = "text in single quotes"
	case column.Date, column.Timestamp, column.Instant:
		r, ok = equalTime(t, literal.Text, in)
		wanted = "a time such as '2026-03-02' or '2026-03-02 10:00:00'"
	case column.Boolean:
		r, ok = equalBoolean(t, literal.Text)
		wanted = "TRUE or FALSE"
	default:
		r, ok = equalNumber(t, strings.TrimSpace(literal.Text))
		wanted = "a number"
	}
	if !ok || literal.Kind == syntax.Invalid || literal.Kind == syntax.Bytes && t.Layout() != column.LayoutBytes {
		return Range{}, fmt.Errorf("compare it with %s, not with %.60s", wanted, literal)
	}
	return r, nil
}

// maxCharPadding keeps a damaged or absurd char length from costing memory.
const maxCharPadding = 1 << 16

func equalText(t *column.Type, text string) Range {
	if t.Kind != column.Char {
		return Point(t, Bytes([]byte(text)))
	}
	bare := strings.TrimRight(text, " ")
	padding := strings.Repeat(" ", min(max(0, t.Length-utf8.RuneCountInString(bare)), maxCharPadding))
	return Closed(t, Bytes([]byte(bare)), Bytes([]byte(bare+padding)))
}

func equalBoolean(t *column.Type, text string) (Range, bool) {
	switch strings.ToLower(text) {
	case "false", "0":
		return Point(t, Int(0)), true
	case "true", "1":
		return Point(t, Int(1)), true
	}
	return Range{}, false
}

// equalTime takes a time with an offset for an instant, and one without for what a clock shows.
func equalTime(t *column.Type, text string, in pass) (Range, bool) {
	text, between := cutSubNanoseconds(strings.TrimSpace(text))
	moment, hasOffset, ok := parseTime(text)
	if !ok {
		return Range{}, false
	}
	seconds, nanos := moment.Unix(), int32(moment.Nanosecond())
	switch {
	case hasOffset && t.Kind == column.Timestamp:
		zone, mark := clock.Of(t), int32(0)
		seconds, mark = zone.Wall(seconds)
		if hour, repeated := zone.Repeated(seconds); repeated && !in.admits(mark) {
			return in.otherPass(hour), true
		}
	case t.Kind != column.Instant:
		_, offset := moment.Zone()
		seconds += int64(offset)
	}
	floor := Time(seconds, nanos)
	if t.Kind == column.Date {
		days, rest := splitDays(seconds)
		floor, between = Int(days), between || rest != 0 || nanos != 0
	}
	return around(t, floor, between), true
}

func splitDays(seconds int64) (days, rest int64) {
	rest = (seconds%secondsPerDay + secondsPerDay) % secondsPerDay
	return (seconds - rest) / secondsPerDay, rest
}

// around returns the range of values that equal a literal. The literal is floor or, if between is set,
// lies between floor and the next value.
func around(t *column.Type, floor Value, between bool) Range {
	r := Point(t, floor)
	if between {
		r.Lo = r.Hi
	}
	return r
}

// cutSubNanoseconds drops a fraction's digits past the ninth, and reports
// whether any was not zero.
func cutSubNanoseconds(text string) (string, bool) {
	start := strings.IndexByte(text, '.') + 1
	end := len(text) - len(strings.TrimLeft(text[start:], "0123456789"))
	if start == 0 || end-start <= 9 {
		return text, false
	}
	return text[:start+9] + text[end:], strings.Trim(text[start+9:end], "0") != ""
}

// signedYear finds a year outside 0 to 9999, as ISO 8601 spells it. Engines use such times for "no limit".
var signedYear = lazy.Regexp(`^([+-]\d{4,9})(-.*)`)

// HasOffset reports whether text is a time with an offset from UTC, and so an instant.
func HasOffset(text string) bool {
	text, _ = cutSubNanoseconds(strings.TrimSpace(text))
	_, hasOffset, _ := parseTime(text)
	return hasOffset
}

func parseTime(text string) (moment time.Time, hasOffset, ok bool) {
	if strings.IndexAny(text, "+-") == 0 {
		return parseFarTime(signedYear().FindStringSubmatch(text))
	}
	if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == 'T' {
		text = strings.Replace(text, "T", " ", 1)
	}
	for _, offset := range [...]string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07"} {
		for _, clock := range [...]string{time.DateTime, time.DateOnly, "2006-01-02 15:04"} {
			if moment, err := time.ParseInLocation(clock+offset, text, time.UTC); err == nil {
				return moment, offset != "", true
			}
		}
	}
	return time.Time{}, false, false
}

// parseFarTime borrows a year that Go can parse. The calendar repeats every 400 years.
func parseFarTime(parts []string) (moment time.Time, hasOffset, ok bool) {
	if parts == nil {
		return time.Time{}, false, false
	}
	year, _ := strconv.Atoi(parts[1])
	alike := 2000 + year%400
	moment, hasOffset, ok = parseTime(strconv.Itoa(alike) + parts[2])
	return moment.AddDate(year-alike, 0, 0), hasOffset, ok
}
