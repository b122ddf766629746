// Package fact keeps tables that hold the result of a query, and refreshes them by what their sources have changed.
//
// One of a SELECT's tables is its driver: the result is the sum of what each of its rows gives alone. A
// refresh follows every change along the joins to the driver's rows. It works out what those gave before
// and give now, and commits the difference with the snapshots that it read.
package fact

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

// cacheShare is the part of the budget for each source's index.
const cacheShare, maxCache = 64, 256 << 20

// Session is some work on facts. It opens each source once, and moves on from that snapshot only if a commit forces it to. It must be closed.
type Session struct {
	// Open opens the store at a location.
	Open func(ctx context.Context, location string) (storage.Store, error)
	// AddLookups gives a table lookups on some columns.
	AddLookups func(ctx context.Context, store storage.Store, columns []string) error
	// Budget has its defaults filled in.
	Budget   budget.Budget
	CacheDir string
	// Events.Warn may not be nil.
	Events load.Events

	// Reports has one for each fact that has been made or refreshed, in that order.
	Reports []*Report
	tables  map[string]*source
}

// Report says what was done to a fact. table.FactReport documents the fields.
type Report struct {
	Location          string
	Snapshot          int64
	Mode, Reason      string
	Inserted, Deleted int64
	Rows              int64
	Sources           []SourceReport
	// Unpurged is set if the fact in Store has earlier snapshots with rows that a source has erased.
	Unpurged bool
	Store    storage.Store
}

// SourceReport is the snapshots of a source that a fact reflected, and now reflects.
type SourceReport struct {
	Table, Location string
	From, To        int64
	Lookups         []string
}

// The modes of a report.
const (
	Full        = "full"
	Incremental = "incremental"
	Current     = "current"
)

// source is an open table.
type source struct {
	store storage.Store
	index *prune.Handle
}

func (s *source) newest() *snapshot.Snapshot { return s.index.View().Snapshot }

// Close frees the sources' caches.
func (s *Session) Close() {
	for _, table := range s.tables {
		table.index.Close()
	}
}

func (s *Session) warnf(format string, args ...any) { s.Events.Warn(fmt.Sprintf(format, args...)) }

func (s *Session) table(ctx context.Context, location string) (*source, error) {
	store, err := s.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return s.tableIn(ctx, store)
}

func (s *Session) tableIn(ctx context.Context, store storage.Store) (*source, error) {
	if known := s.tables[identity(store)]; known != nil {
		return known, nil
	}
	cache := prune.Options{Memory: min(max(s.Budget.Memory/cacheShare, 1<<20), maxCache), Dir: s.CacheDir, Warn: s.Events.Warn}
	index, err := prune.OpenHandle(ctx, store, cache, 0, time.Time{})
	if err != nil {
		return nil, err
	}
	if s.tables == nil {
		s.tables = map[string]*source{}
	}
	s.tables[identity(store)] = &source{store, index}
	return s.tables[identity(store)], nil
}

// sources are those of one fact, by its query's names for them.
type sources map[string]*source

func (all sources) names() []string { return slices.Sorted(maps.Keys(all)) }

func (s *Session) sourcesOf(ctx context.Context, store storage.Store, def *layout.Fact) (sources, error) {
	all := sources{}
	for _, name := range slices.Sorted(maps.Keys(def.Sources)) {
		var err error
		all[name], err = s.table(ctx, resolve(store, def.Sources[name]))
		if errors.Is(err, snapshot.ErrNoTable) {
			return nil, fmt.Errorf("%s reads '%s': %w. If either has moved, give the fact its query again with `%s`; `orcsmith inspect` shows it",
				store.Location(), name, err, overwriting(store, "--sql", "FILE"))
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// overwriting returns the command that builds a fact again with some flags.
func overwriting(store storage.Store, flags ...string) string {
	return fault.Command(append([]string{"orcsmith", "fact", "create", store.Location(), "--overwrite"}, flags...)...)
}

// upstream returns the facts that a fact reads, directly or not, each after those that it reads itself.
func (s *Session) upstream(ctx context.Context, store storage.Store, def *layout.Fact) (order []*source, _ error) {
	var visit func(store storage.Store, def *layout.Fact, path []string) error
	visit = func(store storage.Store, def *layout.Fact, path []string) error {
		all, err := s.sourcesOf(ctx, store, def)
		for _, name := range all.names() {
			table := all[name]
			switch next, id := table.newest().Definition.Fact, identity(table.store); {
			case err != nil, slices.Contains(order, table):
			case slices.Contains(path, id):
				err = fault.Usage("facts cannot read each other in a cycle, as %s would: take one of these out of its query", strings.Join(append(path, id), " -> "))
			case next != nil:
				err = visit(table.store, next, append(path, id))
				order = append(order, table)
			}
		}
		return err
	}
	err := visit(store, def, []string{identity(store)})
	return order, err
}

func storedIn(ctx context.Context, store storage.Store) (*layout.Fact, error) {
	latest, err := snapshot.Latest(ctx, store)
	if err != nil {
		return nil, err
	}
	return definitionOf(store, latest)
}

// definitionOf returns a fact's query. base may be nil.
func definitionOf(store storage.Store, base *snapshot.Snapshot) (*layout.Fact, error) {
	switch {
	case base == nil:
		return nil, fmt.Errorf("%w at %s", snapshot.ErrNoTable, store.Location())
	case base.Definition.Fact == nil:
		return nil, fault.Usage("%s is a table, but no fact: make one in a new folder with `orcsmith fact create`", store.Location())
	}
	return base.Definition.Fact, nil
}

// positionKey and positionFormat spell the snapshot of a source that a fact reflects. Its id
// shows if the table has been made again.
const positionKey, positionFormat = "fact/", "snapshot=%d id=%s"

func (all sources) positions() map[string]string {
	positions := map[string]string{}
	for name, table := range all {
		positions[positionKey+name] = fmt.Sprintf(positionFormat, table.newest().Number, table.newest().ID)
	}
	return positions
}

func reflected(fact *snapshot.Snapshot, name string) (number int64, id string) {
	_, _ = fmt.Sscanf(fact.Positions[positionKey+name], positionFormat, &number, &id) // No snapshot has the number 0.
	return number, id
}

// needsFull is the reason why a refresh starts from nothing.
type needsFull string

func (n needsFull) Error() string { return string(n) }

func fullBecause(format string, args ...any) error { return needsFull(fmt.Sprintf(format, args...)) }

// then returns the source as the fact last read it.
func (s *source) then(ctx context.Context, fact *snapshot.Snapshot, name string) (*prune.View, error) {
	number, id := reflected(fact, name)
	if number > 0 && number < s.newest().Oldest() {
		return nil, fullBecause("a vacuum has expired snapshot %d of '%s'", number, name)
	}
	if number > 0 && number <= s.newest().Number {
		if v, err := s.index.At(ctx, number, time.Time{}); err != nil || v.Snapshot.ID == id {
			return v, err
		}
	}
	return nil, fullBecause("'%s' has been made again", name)
}
