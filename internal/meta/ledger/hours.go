package ledger

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Hours are numbered from the start of 1970 on the table's clock. Those from 2100 on are not counted.
const (
	HourSeconds = 60 * 60
	DayHours    = 24
	EndOfHours  = 47482 * DayHours
)

// dayCounts is the kind that has a day's rows by hour.
const dayCounts NoteKind = "v"

// Tally describes the counts of loaded rows by hour.
type Tally struct {
	// Series is in each note that belongs to this tally. The others are left from earlier ones.
	Series string `json:"series"`
	// Column is the ID of the column whose times are counted, and Zone is the table's.
	Column int    `json:"column"`
	Zone   string `json:"zone,omitempty"`
	// Uncounted is the first hour, and the one after the last, that may have had rows when the tally began.
	Uncounted [2]int64 `json:"uncounted,omitzero"`
}

// Hours counts rows by hour.
type Hours map[int64]int64

// Add adds rows to an hour. h may point to nil.
func (h *Hours) Add(hour, rows int64) {
	if rows == 0 {
		return
	}
	if *h == nil {
		*h = Hours{}
	}
	(*h)[hour] += rows
}

// Merge adds all of other.
func (h *Hours) Merge(other Hours) {
	for hour, rows := range other {
		h.Add(hour, rows)
	}
}

type dayNote struct {
	Series string          `json:"series"`
	Rows   [DayHours]int64 `json:"rows"`
}

func dayName(hour int64) string { return time.Unix(hour*HourSeconds, 0).UTC().Format(time.DateOnly) }

// decodeDay returns no rows for a note of another series.
func decodeDay(name, value, series string) (day dayNote, _ error) {
	if err := json.Unmarshal([]byte(value), &day); err != nil {
		return day, fault.Data("damaged ledger record of the rows of %s: %w", name, err)
	}
	if day.Series != series {
		day = dayNote{Series: series}
	}
	return day, nil
}

// Recount returns the notes that give some hours new counts in the tally of s.
func (r *Reader) Recount(ctx context.Context, s State, hours []int64, recount func(hour, rows int64) int64) ([]Note, error) {
	byDay := map[string][]int64{}
	for _, hour := range hours {
		name := dayName(hour)
		byDay[name] = append(byDay[name], hour)
	}
	names := slices.Sorted(maps.Keys(byDay))
	stored, err := r.Notes(ctx, s, dayCounts, names)
	if err != nil {
		return nil, err
	}
	notes := make([]Note, len(names))
	for i, name := range names {
		day := dayNote{Series: s.Feed.Tally.Series}
		if value, known := stored[name]; known {
			if day, err = decodeDay(name, value, day.Series); err != nil {
				return nil, err
			}
		}
		for _, hour := range byDay[name] {
			day.Rows[hour%DayHours] = recount(hour, day.Rows[hour%DayHours])
		}
		value, err := json.Marshal(day)
		if err != nil {
			return nil, err
		}
		notes[i] = Note{dayCounts, name, string(value)}
	}
	return notes, nil
}

// Hours returns the counts of the tally of s.
func (r *Reader) Hours(ctx context.Context, s State) (hours Hours, _ error) {
	notes, err := r.AllNotes(ctx, s, dayCounts)
	if err != nil {
		return nil, err
	}
	for name, value := range notes {
		start, err := time.Parse(time.DateOnly, name)
		if err != nil {
			return nil, fault.Data("damaged ledger record of a day's rows: %w", err)
		}
		day, err := decodeDay(name, value, s.Feed.Tally.Series)
		if err != nil {
			return nil, err
		}
		for i, rows := range day.Rows {
			hours.Add(start.Unix()/HourSeconds+int64(i), rows)
		}
	}
	return hours, nil
}
