// Package usage prices what tables store, take in and have read from them, by team, table
// and day. docs/usage.md says where each figure comes from.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/storage"
)

// Source is a table to report on.
type Source struct {
	// Name may be empty, for that under which it was served, or else its folder's.
	Name  string
	Store storage.Store
}

// Options choose what [Measure] reports.
type Options struct {
	// Tables may be empty, for only the reads of every table in the logs.
	Tables []Source
	// Folders are the locations in which those were found. A server's search of them counts too.
	Folders []string
	Logs    []string
	// Users may be nil. A user in no team is a team of that name.
	Users *users.List
	// Owners has teams by table. Any other table belongs to the team of whoever made it.
	Owners map[string]string
	// From may be zero, for the first day of which anything is known. To is the last day.
	From, To               time.Time
	ByDay, ByTeam, ByTable bool
	Prices                 Prices
	// Columns asks for the unread columns that take at least MinShare of a table.
	Columns  bool
	MinShare float64
	Warn     func(message string)
}

// day counts from 1970, in UTC.
type day int64

const secondsPerDay = 24 * 60 * 60

func dayOf(t time.Time) day { return day(t.Truncate(secondsPerDay*time.Second).Unix() / secondsPerDay) }

func (d day) String() string { return time.Unix(int64(d)*secondsPerDay, 0).UTC().Format(time.DateOnly) }

type cell struct {
	day            day
	team, location string
}

type survey struct {
	Options
	report   *Report
	from, to day
	cells    map[cell]Amounts
	// seen and names are by location.
	seen  map[string]*reads
	names map[string]string
}

// Measure reads the logs, and each table's audit trail and listing. It reads no row.
func Measure(ctx context.Context, options Options) (*Report, error) {
	s := &survey{
		Options: options, from: dayOf(options.From), to: dayOf(options.To), cells: map[cell]Amounts{}, seen: map[string]*reads{},
		report: &Report{Prices: options.Prices, Rows: []Row{}, Tables: []Holding{}, Notes: []string{}},
	}
	if err := s.readLogs(ctx); err != nil {
		return nil, err
	}
	s.nameTables()
	if err := s.checkOwners(); err != nil {
		return nil, err
	}
	for _, source := range s.Tables {
		holding, err := s.addTable(ctx, source.Store)
		if err != nil {
			return nil, err
		}
		s.report.Tables = append(s.report.Tables, holding)
	}
	if s.From.IsZero() {
		s.from = s.to
		for c := range s.cells {
			s.from = min(s.from, c.day)
		}
	}
	s.sum()
	s.noteGaps()
	return s.report, nil
}

func (s *survey) add(c cell, more Amounts) {
	if s.from <= c.day && c.day <= s.to && more != (Amounts{}) {
		more.add(s.cells[c])
		s.cells[c] = more
	}
}

func (s *survey) notef(format string, args ...any) {
	s.report.Notes = append(s.report.Notes, fmt.Sprintf(format, args...))
}

func (s *survey) teamOf(user string) string { return cmp.Or(s.Users.TeamOf(user), user) }

// nameTables falls back on locations where two tables would have one name.
func (s *survey) nameTables() {
	s.names = map[string]string{}
	name := func(location, given string) {
		if r := s.seen[location]; given == "" && r != nil {
			given = r.name
		}
		s.names[location] = cmp.Or(given, path.Base(filepath.ToSlash(location)))
	}
	for location, r := range s.seen {
		if r.wanted {
			name(location, "")
		}
	}
	for _, source := range s.Tables {
		name(source.Store.Location(), source.Name)
	}
	uses := map[string]int{}
	for _, name := range s.names {
		uses[name]++
	}
	for location, name := range s.names {
		if uses[name] > 1 {
			s.names[location] = location
		}
	}
}

func (s *survey) sum() {
	groups, days := map[Row]Amounts{}, int64(s.to-s.from+1)
	var total Amounts
	for c, amounts := range s.cells {
		var key Row
		if s.ByDay {
			key.Day = c.day.String()
		}
		if s.ByTeam {
			key.Team = c.team
		}
		if s.ByTable {
			key.Table = s.names[c.location]
		}
		total.add(amounts)
		amounts.add(groups[key])
		groups[key] = amounts
	}
	r := s.report
	r.From, r.To, r.Total = s.from.String(), s.to.String(), total.priced(s.Prices, days)
	if s.ByDay {
		days = 1
	}
	for _, row := range slices.SortedFunc(maps.Keys(groups), func(a, b Row) int {
		return cmp.Or(strings.Compare(a.Day, b.Day), strings.Compare(a.Team, b.Team), strings.Compare(a.Table, b.Table))
	}) {
		row.Amounts = groups[row].priced(s.Prices, days)
		r.Rows = append(r.Rows, row)
	}
}

func (s *survey) noteGaps() {
	logs := s.report.Logs
	switch {
	case len(logs.Files) == 0:
		s.notef("No access log was given, so no read is counted: give --access-log FILE.")
	case logs.Entries == 0:
		s.notef("The access logs have no entries, so no read is counted.")
	case dayOf(logs.First) > s.from || dayOf(logs.Last) < s.to:
		s.notef("The access logs run from %s to %s, so no read is counted on other days.", dayOf(logs.First), dayOf(logs.Last))
	}
	if logs.Skipped > 0 {
		s.notef("Lines of the access logs that could not be read, and are not counted: %d.", logs.Skipped)
	}
	if len(s.Tables) == 0 {
		s.notef("No table was named, so bytes stored and sent in are not counted.")
	}
	var others []string
	for location, r := range s.seen {
		if !r.wanted {
			others = append(others, location)
		}
	}
	if len(others) > 0 {
		s.notef("Other locations in the access logs, which were not named and are left out: %d, such as %s.", len(others), slices.Min(others))
	}
}
