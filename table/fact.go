package table

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/fact"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// FactSources say how a fact's sources are opened. The zero value suits local folders and the usual credentials.
type FactSources struct {
	// Open, if set, opens a source in place of [storage.Open]. It is given the query's name for a table
	// when the fact is made, and the location of that store from then on.
	Open func(ctx context.Context, location string) (storage.Store, error)
	// CacheDir is as in [Options].
	CacheDir string
}

func (o FactSources) session(resources Resources, events load.Events) *fact.Session {
	var mu sync.Mutex
	warn := orSilent(events.Warn)
	events.Warn = func(message string) { // A refresh has two halves that run side by side.
		mu.Lock()
		defer mu.Unlock()
		warn(message)
	}
	s := &fact.Session{Open: o.Open, Budget: resources.budget(), CacheDir: o.CacheDir, Events: events}
	if s.Open == nil {
		s.Open = func(ctx context.Context, location string) (storage.Store, error) {
			return storage.Open(ctx, location, storage.Options{})
		}
	}
	s.AddLookups = func(ctx context.Context, store storage.Store, columns []string) error {
		return commit.Restarting(ctx, func() error {
			_, err := Index(ctx, store, IndexOptions{Lookups: columns, Resources: resources, Warn: events.Warn})
			return err
		})
	}
	return s
}

// FactReport says what was done to one fact.
type FactReport struct {
	Location string `json:"location"`
	// Snapshot is the new one, or 0 if the fact was current.
	Snapshot int64 `json:"snapshot"`
	// Mode is "incremental", "full" or "current". Reason says why it is "full".
	Mode   string `json:"mode"`
	Reason string `json:"reason,omitempty"`
	// A row that changes counts as both inserted and deleted. In a full refresh all rows do.
	Inserted int64 `json:"rows_inserted"`
	Deleted  int64 `json:"rows_deleted"`
	// Rows counts all of the fact's.
	Rows    int64        `json:"rows"`
	Sources []FactSource `json:"sources"`
}

// FactSource is a table that a fact reads.
type FactSource struct {
	// Table is the query's name for it.
	Table    string `json:"table"`
	Location string `json:"location"`
	// From is the snapshot that the fact reflected, or 0, and To the newest.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Lookups are the columns that [CreateFact] gave a lookup index.
	Lookups []string `json:"lookups_added,omitempty"`
}

func factSources(all []fact.SourceReport) []FactSource {
	sources := make([]FactSource, len(all))
	for i, source := range all {
		sources[i] = FactSource(source)
	}
	return sources
}

func factReports(s *fact.Session) []FactReport {
	reports := make([]FactReport, len(s.Reports))
	for i, r := range s.Reports {
		reports[i] = FactReport{r.Location, r.Snapshot, r.Mode, r.Reason, r.Inserted, r.Deleted, r.Rows, factSources(r.Sources)}
	}
	return reports
}

// CreateFact makes a fact: a table that holds the result of a SELECT, as [SQL] takes it. It also gives the sources the
// lookups that [RefreshFact] needs. Of the options, those from Key to Timezone and from WriteMode to Resources apply. Mode is
// [Create], or [Overwrite] to build a fact again. An empty statement then keeps the query, and a zero option that part of the layout.
//
// Any reader takes a fact for an ordinary table. Of the other writers, only [Compact], [Index], [Vacuum] and exports may touch it.
func CreateFact(ctx context.Context, store storage.Store, statement string, sources FactSources, options RewriteOptions) (*FactReport, error) {
	settings, err := options.settings()
	if err != nil {
		return nil, err
	}
	if settings.Operation != snapshot.Rewrite && settings.Operation != snapshot.Overwrite || len(options.RecordKey) > 0 || settings.Asked.CDC != nil ||
		options.Token != "" || options.Positions != nil {
		return nil, fault.Usage("a fact has just the rows of its query, so it takes no append, record key, change events, token or positions")
	}
	settings.Engine = load.Engine{}
	s := sources.session(options.Resources, options.events())
	defer s.Close()
	if err := s.Create(ctx, store, statement, settings); err != nil {
		return nil, err
	}
	if err := purgeFacts(ctx, s, options.Resources); err != nil {
		return nil, err
	}
	return &factReports(s)[0], nil
}

// RefreshOptions configure [RefreshFact].
type RefreshOptions struct {
	FactSources
	// Full computes all of the fact's rows again. The facts that it reads are refreshed as usual.
	Full bool
	// Alone leaves the facts that this one reads as they are.
	Alone bool
	Resources
	// Progress and Warn are as in [RewriteOptions].
	Progress func(stage Stage, done, total int64)
	Warn     func(message string)
}

// RefreshFact brings a fact up to date with its sources in one commit, after the facts that it reads. It computes only
// the rows that their changes affect, unless it cannot or a full refresh is cheaper. It reports on each fact in turn,
// and after an error on those that were done. After an [Erase] of a source, it also deletes the fact's earlier snapshots.
func RefreshFact(ctx context.Context, store storage.Store, options RefreshOptions) ([]FactReport, error) {
	s := options.session(options.Resources, (&RewriteOptions{Progress: options.Progress, Warn: options.Warn}).events())
	defer s.Close()
	err := s.Refresh(ctx, store, options.Full, options.Alone)
	return factReports(s), errors.Join(err, purgeFacts(ctx, s, options.Resources))
}

// purgeFacts deletes the history of the session's facts whose sources have erased values.
func purgeFacts(ctx context.Context, s *fact.Session, resources Resources) error {
	options := EraseOptions{UpkeepOptions: UpkeepOptions{Resources: resources, Warn: s.Events.Warn}, CacheDir: s.CacheDir}
	for _, r := range s.Reports {
		if !r.Unpurged {
			continue
		}
		var purged EraseReport
		if err := (&purge{store: r.Store, options: options, report: &purged}).run(ctx); err != nil {
			return fmt.Errorf("%s is refreshed, but its earlier snapshots still have erased rows; refresh it again: %w", r.Location, err)
		}
		s.Events.Warn(r.Location + ": a source has erased values, so all earlier snapshots have been deleted")
		if purged.Export != "" {
			s.Events.Warn("so have its Iceberg exports: point their readers at " + purged.Export)
		}
	}
	return nil
}

// VerifyFactOptions configure [VerifyFact].
type VerifyFactOptions struct {
	FactSources
	// Sample, if set, is about the share of the fact to compare, from 0 to 1. Random ranges of its key are taken.
	Sample float64
	// Newest runs the query on the sources as they are now, and not on the snapshots that the fact reflects.
	Newest bool
	// Shown is the most rows of each kind that the report names: 10 by default.
	Shown int
	Resources
	Warn func(message string)
}

// VerifyFactReport says how a fact differs from its query. A row with a wrong value is both missing and extra.
type VerifyFactReport struct {
	Snapshot int64 `json:"snapshot"`
	// Rows counts all of the fact's, and Compared those in the sample.
	Rows     int64 `json:"rows"`
	Compared int64 `json:"rows_compared"`
	// Missing counts the rows that only the query gives, and Extra those that only the fact has.
	Missing int64 `json:"missing"`
	Extra   int64 `json:"extra"`
	// MissingRows and ExtraRows are the first of those, as JSON objects.
	MissingRows []json.RawMessage `json:"missing_rows"`
	ExtraRows   []json.RawMessage `json:"extra_rows"`
	// Stale lists the sources that have commits which the fact, or one that it reads, does not reflect yet.
	Stale []FactSource `json:"stale"`
}

// VerifyFact compares a fact's rows with those of its query. A difference is no error.
func VerifyFact(ctx context.Context, store storage.Store, options VerifyFactOptions) (*VerifyFactReport, error) {
	const shownByDefault = 10
	if !(options.Sample >= 0 && options.Sample <= 1) || options.Shown < 0 {
		return nil, fault.Usage("the sample must be from 0 to 1, and the number of rows to show cannot be negative")
	}
	s := options.session(options.Resources, load.Events{Warn: options.Warn})
	defer s.Close()
	v, err := s.Verify(ctx, store, fact.Check{Sample: options.Sample, Newest: options.Newest, Shown: cmp.Or(options.Shown, shownByDefault)})
	if err != nil {
		return nil, err
	}
	return &VerifyFactReport{v.Snapshot, v.Rows, v.Compared, v.Missing, v.Extra, v.MissingRows, v.ExtraRows, factSources(v.Stale)}, nil
}
