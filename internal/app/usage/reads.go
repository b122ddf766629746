package usage

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
)

// reads is what the logs say of one location, within the report's days.
type reads struct {
	wanted bool
	// name is one under which it was served.
	name           string
	columns        map[string]bool
	queries, blind int64
}

func (s *survey) readLogs(ctx context.Context) error {
	wanted := map[string]bool{}
	for _, source := range s.Tables {
		wanted[source.Store.Location()] = true
	}
	for _, location := range s.Folders {
		wanted[location] = true
	}
	logs := &s.report.Logs
	logs.Files = append([]string{}, s.Logs...)
	reader := accesslog.Reader{Warn: s.Warn, Visit: func(e *accesslog.Entry) {
		if logs.Entries++; logs.First.IsZero() || e.Time.Before(logs.First) {
			logs.First = e.Time
		}
		if e.Time.After(logs.Last) {
			logs.Last = e.Time
		}
		for _, t := range e.Tables {
			// The server also looks for tables that a client has misspelt.
			folder, _ := strings.CutSuffix(filepath.ToSlash(t.Location), "/"+t.Name)
			if at := slices.IndexFunc(s.Folders, func(f string) bool { return filepath.ToSlash(f) == folder }); at >= 0 && e.User == accesslog.Server && !wanted[t.Location] {
				t.Location, t.Name = s.Folders[at], ""
			}
			if on := dayOf(e.Time); t.Location != "" && s.from <= on && on <= s.to {
				s.addRead(e, t, len(wanted) == 0 || wanted[t.Location])
			}
		}
	}}
	for _, file := range s.Logs {
		if err := reader.Read(ctx, file); err != nil {
			return err
		}
	}
	logs.Skipped = reader.Skipped
	return nil
}

func (s *survey) addRead(e *accesslog.Entry, t *accesslog.Table, wanted bool) {
	r := s.seen[t.Location]
	if r == nil {
		r = &reads{wanted: wanted, columns: map[string]bool{}}
		s.seen[t.Location] = r
	}
	if r.name = cmp.Or(r.name, t.Name); !wanted {
		return
	}
	for _, name := range t.Columns {
		r.columns[name] = true
	}
	if t.ColumnsUnknown {
		r.blind++
	} else if len(t.Columns) > 0 {
		r.queries++
	}
	// The team of that day counts, as a user may since have moved.
	s.add(cell{dayOf(e.Time), cmp.Or(e.Team, s.teamOf(e.User)), t.Location}, Amounts{
		Requests: t.Requests, ListsAndWrites: t.ListsAndWrites, BytesRead: t.BytesRead,
		EstimatedRequests: t.EngineRequests, EstimatedBytesRead: t.EngineBytes,
	})
}
