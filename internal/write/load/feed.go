package load

import (
	"context"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// record adds the change to the next snapshot's ledger, with when its rows came and which hours they are of.
func (l *Load) record(ctx context.Context, a *commit.Attempt, c *change, result *Result) error {
	next, entries := a.Next, slices.Clone(c.Entries)
	for i := range entries {
		if entries[i].Snapshot == 0 {
			entries[i].Time = next.Time
		}
	}
	feed := &next.Ledger.Feed
	if result.Rows > 0 {
		feed.Loaded = next.Time
	}
	if len(c.Folders) > 0 {
		feed.Folders = c.Folders
	}
	for topic, stream := range l.Settings.Streams {
		stream.Time = next.Time
		feed.Streams = overlay(maps.Clone(feed.Streams), map[string]ledger.Stream{topic: stream})
	}
	counts, err := l.tally(ctx, a, c, result)
	if err == nil {
		next.Ledger, err = l.Ledger.Add(ctx, next.Ledger, snapshot.NewID(), next.Number, entries, l.Settings.Token, append(counts, c.Notes...)...)
	}
	return err
}

// tally returns the notes that add the change's rows to the counts by hour.
func (l *Load) tally(ctx context.Context, a *commit.Attempt, c *change, result *Result) ([]ledger.Note, error) {
	def, tally := a.Next.Definition, &a.Next.Ledger.Feed.Tally
	counted, ok := def.CountedColumn()
	own, _ := c.definition.CountedColumn()
	if !ok || own.ID != counted.ID {
		*tally = ledger.Tally{}
		return nil, nil
	}
	if overwrites := l.Settings.Operation == snapshot.Overwrite; overwrites || tally.Column != counted.ID || tally.Zone != def.Timezone {
		*tally = ledger.Tally{Series: snapshot.NewID()[:seriesDigits], Column: counted.ID, Zone: def.Timezone}
		if a.Base != nil && !overwrites {
			tally.Uncounted = l.hoursOf(ctx, a.Base, counted.Name)
		}
	}
	emptied := l.emptiedHours(def, c.hours)
	// The hours of replaced rows are not known. Most likely they are those of the rows that replace them.
	gain := max(float64(result.Rows-result.Outdated-result.Replaced), 0) / float64(max(result.Rows, 1))
	hours := slices.Collect(maps.Keys(c.hours))
	if emptied != nil {
		hours = slices.Collect(maps.Keys(emptied))
	}
	return l.Ledger.Recount(ctx, a.Next.Ledger, hours, func(hour, rows int64) int64 {
		fresh := c.hours[hour]
		if emptied != nil {
			return fresh
		}
		return max(fresh, rows+int64(gain*float64(fresh)))
	})
}

// emptiedHours has a key for each hour of the partitions that the load overwrites, if those take all of their hours' rows.
func (l *Load) emptiedHours(def *layout.Definition, loaded ledger.Hours) ledger.Hours {
	if l.Settings.Operation != snapshot.OverwritePartitions || len(def.Partitions) != 1 || !def.Partitions[0].Derived() {
		return nil
	}
	emptied, p := ledger.Hours{}, def.Partitions[0]
	if c, _ := def.Column(p.Column); !p.FollowsClock(c, def.Timezone) {
		return nil
	}
	for hour := range loaded {
		if _, done := emptied[hour]; !done {
			for start, end := p.Unit.Around(hour * ledger.HourSeconds); start < end; start += ledger.HourSeconds {
				emptied[start/ledger.HourSeconds] = 0
			}
		}
	}
	return emptied
}

// hoursOf returns the first hour, and the one after the last, in which a snapshot may have rows. If the
// index cannot say, that is all time until the snapshot's own, which is no reason to fail a load.
func (l *Load) hoursOf(ctx context.Context, s *snapshot.Snapshot, name string) [2]int64 {
	c, existed := s.Definition.Column(name)
	if !existed || len(s.Index.Segments) == 0 {
		return [2]int64{}
	}
	// No clock is a day ahead, so a later time is a mistake.
	horizon := s.Time.Unix()/ledger.HourSeconds + ledger.DayHours
	times, err := l.timesIn(ctx, s, c)
	if err != nil || !layout.IsTime(c.Type) {
		return [2]int64{0, horizon}
	}
	first, end := horizon, int64(0)
	for _, t := range times {
		first, end = min(first, t.First/ledger.HourSeconds), max(end, t.Last/ledger.HourSeconds+1)
	}
	if first, end = max(first, 0), min(end, horizon); first >= end {
		return [2]int64{}
	}
	return [2]int64{first, end}
}

func (l *Load) timesIn(ctx context.Context, s *snapshot.Snapshot, c layout.Column) ([]prune.Times, error) {
	cache, err := prune.New(l.Txn.Store(), prune.Options{Memory: 1 << 20})
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	view, err := cache.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	return view.Times(ctx, c)
}
