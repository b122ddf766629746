package status

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// eventColumn has no type if the table has no time.
func (c *checker) eventColumn() (layout.Column, error) {
	def := c.latest.Definition
	if c.TimeColumn == "" {
		column, _ := def.EventColumn()
		return column, nil
	}
	at, err := fault.Column(def.Schema(), c.TimeColumn)
	if err != nil {
		return layout.Column{}, fault.Usage("--time-column: %w", err)
	}
	if column := def.Columns[at]; !layout.IsTime(column.Type) {
		return column, fault.Usage("--time-column: %q is %s: name a timestamp or a date", column.Name, column.Type)
	}
	return def.Columns[at], nil
}

// timesOf returns the stripes' bounds, cut to their partitions.
func (c *checker) timesOf(ctx context.Context, column layout.Column) ([]prune.Times, error) {
	def := c.latest.Definition
	times, err := c.view.Times(ctx, column)
	for level, p := range def.Partitions {
		if !p.Derived() || p.Column != column.Name || !p.FollowsClock(column, def.Timezone) {
			continue
		}
		for i, t := range times {
			if value := t.File.Partition[level]; value != nil {
				if start, end, ok := p.Unit.Span(*value); ok {
					times[i].First, times[i].Last = min(max(t.First, start), end-1), max(min(t.Last, end-1), start)
				}
			}
		}
	}
	return times, err
}

// folderTimes returns the days or hours that another engine's folders name, and the partitions that do so. They
// say more than its files' bounds, which are widened or left out where its clock is in doubt.
func folderTimes(def *layout.Definition, files []*segment.File) (times []prune.Times, names []string) {
	for _, file := range files {
		t := prune.Times{File: file}
		var ok bool
		if t.First, t.Last, names, ok = folderSpan(def.Partitions, file.Partition, names); ok && file.Rows > 0 {
			times = append(times, t)
		}
	}
	return times, names
}

// folderSpan reads dt=2026-03-02, dt=20260302, hour=2026-03-02-10 and year=2026/month=3/day=2, and an hour=10 below a day.
func folderSpan(partitions []layout.Partition, values layout.Values, used []string) (first, last int64, _ []string, _ bool) {
	var date time.Time
	var names, partNames []string
	length, parts := day, map[string]int{}
	for level, p := range partitions {
		if values[level] == nil {
			continue
		}
		name := strings.ToLower(p.Name)
		if n, err := strconv.Atoi(*values[level]); err == nil && n <= 9999 && slices.Contains([]string{"year", "month", "day", "hour", "hr"}, name) {
			parts[strings.Replace(name, "hr", "hour", 1)], partNames = n, append(partNames, p.Name)
			continue
		}
		for format, unit := range map[string]time.Duration{time.DateOnly: day, "20060102": day, "2006-01-02-15": time.Hour, "2006010215": time.Hour} {
			// Most numbers that parse so are no dates.
			if t, err := time.Parse(format, *values[level]); err == nil && t.Year()/100 == 20 && (date.IsZero() || unit < length) {
				date, length, names = t, unit, []string{p.Name}
			}
		}
	}
	if date.IsZero() && parts["year"] > 0 && parts["month"] > 0 && parts["day"] > 0 {
		date = time.Date(parts["year"], time.Month(parts["month"]), parts["day"], 0, 0, 0, 0, time.UTC)
	}
	if date.IsZero() {
		return math.MinInt64, math.MaxInt64, used, false
	}
	if hour, has := parts["hour"]; has && length == day {
		date, length = date.Add(time.Duration(hour)*time.Hour), time.Hour
	}
	return date.Unix(), date.Add(length).Unix() - 1, append(names, partNames...), true
}
