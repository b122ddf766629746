package table

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/ingest"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// The defaults of [IngestOptions].
const (
	DefaultCommitBytes   = 8 << 30
	DefaultSweepEvery    = 24 * time.Hour
	DefaultWatchInterval = 2 * time.Second
	DefaultWatchSettle   = 5 * time.Second
)

// IngestOptions configure [Ingest] and [Watch].
type IngestOptions struct {
	// RewriteOptions are as for an append, without a token. Bad records are
	// counted for each commit.
	RewriteOptions
	// CommitBytes caps the stored bytes of source files in one commit. A larger
	// file has a commit to itself.
	CommitBytes int64
	// LookBack, if set, spares listing a source's old files. The listing starts at
	// the first name whose file was at most this much older than the source's
	// newest. A late file with an earlier name is then found by a full listing,
	// made every SweepEvery.
	LookBack, SweepEvery time.Duration
	// SetAside records a file that cannot be read and goes on, instead of failing.
	// It is tried again when it changes, or if RetrySetAside is set.
	SetAside, RetrySetAside bool
	// ReplaceChanged loads a file that has changed since it was loaded. In the same commit it takes out
	// the earlier version's rows and bad records. If those rows cannot be told from the others, Ingest fails
	// with [ErrConflict]; Watch, or Ingest with SetAside, reports the file as skipped. Force accepts a
	// new version without records, and takes earlier rows that cannot be found for deleted.
	ReplaceChanged bool
	// OldCopies are sources in which ReplaceChanged looks, by content, for the earlier
	// versions and for loaded files that have moved.
	OldCopies []string
	// Settle is how long a file must have been unchanged to be loaded. By default
	// Ingest does not wait, and Watch waits [DefaultWatchSettle].
	Settle time.Duration
	// Interval is Watch's pause between looks at the sources.
	Interval time.Duration
}

// IngestReport says what an ingest did. The embedded report sums its commits, and
// names the last.
type IngestReport struct {
	RewriteReport
	Commits int          `json:"commits"`
	Loaded  []SourceFile `json:"loaded"`
	// Skipped are the files found changed, sent again or unreadable.
	Skipped []SourceFile `json:"skipped"`
	// Tables are those of a fan-out that had a commit, in order of name. The embedded report
	// sums them, and Snapshot is that of "_rest". A record counts as read in each table that it gave a row.
	Tables []FanOutTable `json:"tables,omitempty"`
}

// FanOutTable says what an ingest did to one table of [InputOptions.FanOut].
type FanOutTable struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	RewriteReport
}

// Ingest loads the files of the sources that the table's ledger lacks, and
// records each in the same commit as its rows. It creates the table if need be.
// Whenever it is stopped, running it again completes the work and doubles no
// row. With an error it also reports the commits made before.
func Ingest(ctx context.Context, store storage.Store, sources []string, options IngestOptions) (*IngestReport, error) {
	var run ingestRun
	settings, err := run.start(sources, options)
	if err == nil {
		err = ingest.New(store, sources, settings).Round(ctx)
	}
	return run.report, err
}

// Watch ingests again and again, until ctx ends or the input or the options prove
// wrong. It warns of other failures and goes on. It calls report, which may be nil,
// after each round that loaded or skipped a file.
func Watch(ctx context.Context, store storage.Store, sources []string, options IngestOptions, report func(*IngestReport)) error {
	var run ingestRun
	settings, err := run.start(sources, options)
	if err != nil {
		return err
	}
	settings.Watching, settings.Settle = true, cmp.Or(options.Settle, DefaultWatchSettle)
	interval := cmp.Or(options.Interval, DefaultWatchInterval)
	return ingest.New(store, sources, settings).Watch(ctx, interval, func() {
		if report != nil && (run.report.Commits > 0 || len(run.report.Skipped) > 0) {
			report(run.report)
		}
		run.reset(time.Now().Add(interval))
	})
}

// ingestRun collects the report of one round.
type ingestRun struct {
	report *IngestReport
	began  time.Time
	// shared has, by file, what the values' tables of a fan-out have taken of it.
	shared map[string]ledger.Entry
}

func (r *ingestRun) reset(began time.Time) {
	r.report, r.began = &IngestReport{Loaded: []SourceFile{}, Skipped: []SourceFile{}}, began
	r.shared = make(map[string]ledger.Entry)
}

func (r *ingestRun) start(sources []string, o IngestOptions) (ingest.Options, error) {
	r.reset(time.Now())
	settings, err := o.settings()
	switch {
	case err != nil:
	case len(sources) == 0:
		err = fault.Usage("there is no source to read")
	case o.Mode != Create && o.Mode != Append, o.Force && !o.ReplaceChanged:
		err = fault.Usage("ingest only adds rows: to replace those of a changed file, give --replace-changed, and to replace others, use rewrite")
	case len(o.OldCopies) > 0 && !o.ReplaceChanged:
		err = fault.Usage("--old-copy needs --replace-changed")
	case o.Token != "":
		err = fault.Usage("ingest needs no token: its ledger makes a retry harmless")
	case min(o.LookBack, o.SweepEvery, o.Settle, o.Interval) < 0 || o.CommitBytes < 0:
		err = fault.Usage("an ingest's sizes and durations cannot be negative")
	}
	settings.Operation = snapshot.Ingest
	return ingest.Options{
		Settings: settings, Events: o.events(), CommitBytes: cmp.Or(o.CommitBytes, DefaultCommitBytes),
		LookBack: o.LookBack, SweepEvery: cmp.Or(o.SweepEvery, DefaultSweepEvery), Settle: o.Settle,
		SetAside: o.SetAside, RetrySetAside: o.RetrySetAside, ReplaceChanged: o.ReplaceChanged, OldCopies: o.OldCopies,
		OnCommit: r.committed,
		OnSkip:   func(e ledger.Entry) { r.report.Skipped = append(r.report.Skipped, describeSource(e)) },
	}, err
}

func (r *ingestRun) committed(table string, store storage.Store, result *load.Result) {
	r.report.Commits++
	r.report.Tables = r.report.addTo(r.report.Tables, table, store, result, r.began)
	for _, entry := range result.Sources {
		shared := r.shared[entry.File]
		entry.Snapshot, entry.Records = result.Committed.Number, entry.Read()
		entry.Written, entry.Rejected = entry.Written+shared.Written, entry.Rejected+shared.Rejected
		if table != "" && table != source.RestTable {
			r.shared[entry.File] = entry
			continue
		}
		r.report.Loaded = append(r.report.Loaded, describeSource(entry))
	}
}

// addTo counts a commit. If its table has a name, that is one of the tables of a fan-out.
func (r *RewriteReport) addTo(tables []FanOutTable, name string, store storage.Store, result *load.Result, began time.Time) []FanOutTable {
	if name == "" {
		r.add(result, began)
		return tables
	}
	at, known := slices.BinarySearchFunc(tables, name, func(t FanOutTable, name string) int { return strings.Compare(t.Name, name) })
	if !known {
		tables = slices.Insert(tables, at, FanOutTable{Name: name, Location: store.Location()})
	}
	tables[at].add(result, began)
	part := *result
	if part.Committed = nil; name == source.RestTable {
		r.Snapshot = result.Committed.Number
	} else {
		// The rest reads every file.
		part.BytesRead, part.SkippedLines = 0, 0
	}
	r.add(&part, began)
	return tables
}
