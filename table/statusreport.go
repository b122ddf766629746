package table

import (
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/maint/status"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// StatusReport is a table's health.
type StatusReport struct {
	Location string    `json:"location"`
	Snapshot int64     `json:"snapshot"`
	Time     time.Time `json:"time"`
	// Healthy means that no check has failed.
	Healthy bool `json:"healthy"`
	// Checks has one for each that was not skipped.
	Checks   []StatusCheck   `json:"checks"`
	Findings []StatusFinding `json:"findings"`

	Rows  int64 `json:"rows"`
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// LastLoad is when rows last came. With LastLoadIsBound, the history shows only that none came later.
	LastLoad        time.Time `json:"last_load"`
	LastLoadIsBound bool      `json:"last_load_is_bound,omitempty"`
	// NewestEvent is the upper bound in the index, and zero if there is none.
	NewestEvent time.Time      `json:"newest_event,omitzero"`
	Coverage    StatusCoverage `json:"coverage"`
	Periods     []StatusPeriod `json:"periods,omitempty"`

	// These count accepted findings too.
	FilesSetAside int   `json:"files_set_aside"`
	FilesChanged  int   `json:"files_changed"`
	Quarantined   int64 `json:"quarantined"`

	Streams []StreamStatus `json:"streams"`
	// Sources are the tables that a fact reads, directly or through other facts.
	Sources []SourceStatus `json:"sources"`

	// SurplusFiles is about how many files a compaction would save, or stop from overlapping.
	SurplusFiles int   `json:"surplus_files"`
	DeletedRows  int64 `json:"deleted_rows"`
	// Snapshots counts those that are kept.
	Snapshots      int64     `json:"snapshots"`
	OldestSnapshot time.Time `json:"oldest_snapshot,omitzero"`
}

// StatusCheck is the outcome of one check.
type StatusCheck struct {
	// Name is "load", "event", "gap", "volume", "set-aside", "changed", "quarantine", "stream", "fact", "erasure", "compact" or "vacuum".
	Name string `json:"name"`
	// Failed counts its findings that fail.
	Failed int `json:"failed"`
}

// StatusFinding is something that a check has found.
type StatusFinding struct {
	Check string `json:"check"`
	// Level is "failed", "advice" or "accepted".
	Level string `json:"level"`
	// ID stays the same for as long as the cause does. [AcceptFindings] takes it.
	ID      string `json:"id"`
	Message string `json:"message"`
	// Fix is a command line, for a POSIX shell.
	Fix string `json:"fix"`
	// File is the source file that was set aside or has changed.
	File string `json:"file,omitempty"`
	// A gap or a volume is from From up to To.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	AcceptedAt time.Time `json:"accepted_at,omitzero"`
}

// StatusCoverage says how closely gaps were looked for.
type StatusCoverage struct {
	// Column has the events' times. In another engine's lake it may be several partitions.
	Column string    `json:"column,omitempty"`
	Zone   string    `json:"zone"`
	From   time.Time `json:"from,omitzero"`
	To     time.Time `json:"to,omitzero"`
	// By is what was tried: "hour", "day" or "none".
	By string `json:"by"`
	// Of the hours from From to To, ByHour are known to have rows or to have none. For ByDay, that is known only of their days.
	ByHour    int `json:"hours_checked"`
	ByDay     int `json:"hours_checked_by_day"`
	Unchecked int `json:"hours_unchecked"`
	// Note says why not every hour was checked.
	Note string `json:"note,omitempty"`
}

// StatusPeriod is an hour or a day on the table's clock.
type StatusPeriod struct {
	Start time.Time `json:"start"`
	Hours int       `json:"hours"`
	// Rows is nil if the metadata does not say.
	Rows *int64 `json:"rows"`
}

// StreamStatus is the state of a topic's stream.
type StreamStatus struct {
	Topic             string    `json:"topic"`
	LastCommit        time.Time `json:"last_commit"`
	LastCommitIsBound bool      `json:"last_commit_is_bound,omitempty"`
	// Lag counts the offsets that the table lacked at its last commit or, with LagIsCurrent, lacks now. It is nil if that is not known.
	Lag          *int64 `json:"lag"`
	LagIsCurrent bool   `json:"lag_is_current"`
}

// SourceStatus compares a fact with a table that it reads.
type SourceStatus struct {
	Location  string `json:"location"`
	Reflected int64  `json:"reflected"`
	Newest    int64  `json:"newest"`
	// StaleSince is when the source's rows first changed after the reflected snapshot, or zero.
	StaleSince time.Time `json:"stale_since,omitzero"`
}

func describeStatus(store storage.Store, s *snapshot.Snapshot, options status.Options, found *status.Report) *StatusReport {
	whole := describeCommit(s)
	r := &StatusReport{
		Location: store.Location(), Snapshot: s.Number, Time: options.Now.UTC(), Healthy: true, Checks: []StatusCheck{},
		Rows: whole.Rows, Files: whole.Files, Bytes: whole.Bytes, Quarantined: whole.Quarantined, DeletedRows: whole.DeletedRows,
		LastLoad: found.LastLoad, LastLoadIsBound: found.LastLoadIsBound, NewestEvent: found.NewestEvent, Coverage: StatusCoverage(found.Coverage),
		FilesSetAside: found.SetAside, FilesChanged: found.Changed, SurplusFiles: found.SurplusFiles,
		Snapshots: s.Number - s.Oldest() + 1, OldestSnapshot: found.OldestSnapshot,
		Findings: convert(found.Findings, func(f status.Finding) StatusFinding { return StatusFinding(f) }),
		Periods:  convert(found.Periods, func(p status.Period) StatusPeriod { return StatusPeriod(p) }),
		Streams:  convert(found.Streams, func(s status.StreamState) StreamStatus { return StreamStatus(s) }),
		Sources:  convert(found.Sources, func(s status.Source) SourceStatus { return SourceStatus(s) }),
	}
	for _, name := range status.Checks {
		check := StatusCheck{Name: name}
		for _, f := range r.Findings {
			if f.Check == name && f.Level == status.Failed {
				check.Failed, r.Healthy = check.Failed+1, false
			}
		}
		if !slices.Contains(options.Skip, name) {
			r.Checks = append(r.Checks, check)
		}
	}
	return r
}

// convert never returns nil, which JSON would give as null.
func convert[A, B any](from []A, one func(A) B) []B {
	to := make([]B, len(from))
	for i, item := range from {
		to[i] = one(item)
	}
	return to
}
