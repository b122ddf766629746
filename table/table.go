// Package table writes, reads and maintains orcsmith tables: folders of sorted,
// standard ORC files with an index of their stripes and a line of snapshots.
//
// [Rewrite] turns dumps into a table, and [Ingest] keeps it current. [Open]
// returns a [Table] to query with [Table.Scan] and [Table.Join]. [Compact],
// [Delete], [Rollback] and [Vacuum] maintain it. Every change is one atomic commit.
package table

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/fault"
	"github.com/orcsmith/orcsmith/internal/hive"
	"github.com/orcsmith/orcsmith/internal/hotcache"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/scan"
	"github.com/orcsmith/orcsmith/internal/segment"
	"github.com/orcsmith/orcsmith/internal/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// The classes of error, for errors.Is. They apply to the errors of every
// orcsmith package. An error in none of them is a plain failure.
var (
	// ErrUsage means that the request is wrong, as with an unknown column.
	ErrUsage = fault.ErrUsage
	// ErrData means bad input, a damaged object or a stale index.
	ErrData = fault.ErrData
	// ErrConflict means that the table exists, or that another writer got in the way.
	ErrConflict = fault.ErrConflict
)

// ErrNoTable means that a store holds no snapshot.
var ErrNoTable = snapshot.ErrNoTable

// Options configure [Open]. The zero value opens the newest snapshot.
type Options struct {
	// Snapshot opens the kept snapshot of that number, and Time the last one
	// committed by then. Set at most one.
	Snapshot int64
	Time     time.Time
	// CacheBytes bounds the filters, footers and row indexes held in memory.
	CacheBytes int64
	// CacheDir, if set, keeps parts of the index on disk for later processes.
	CacheDir string
	// Warn, if set, is told of damage that a query works around. It may be
	// called from several goroutines.
	Warn func(message string)
}

// Table is an open table. It is safe for concurrent use, and each query reads
// one snapshot throughout.
type Table struct {
	store storage.Store
	// cache is nil for files without an index.
	cache *hotcache.Cache
	// follows is set if Refresh moves the table on.
	follows    bool
	refreshing sync.Mutex
	current    atomic.Pointer[view]
}

// view is what a table holds at one time.
type view struct {
	// index is nil for files without one, and footers is then set.
	index      *hotcache.View
	footers    scan.Footers
	definition *layout.Definition
	zone       *time.Location
	totals     segment.Totals
}

// Open opens a table. It neither lists the store nor reads a data file. Close
// the table to free its cache.
func Open(ctx context.Context, store storage.Store, options Options) (*Table, error) {
	if options.Snapshot != 0 && !options.Time.IsZero() {
		return nil, fault.Usage("choose a snapshot by number or by time, not both")
	}
	cache, err := hotcache.New(billedStore{store}, hotcache.Options{Memory: options.CacheBytes, Dir: options.CacheDir, Warn: options.Warn})
	if err != nil {
		return nil, err
	}
	t := &Table{store: store, cache: cache, follows: options.Snapshot == 0 && options.Time.IsZero()}
	if t.follows {
		err = t.Refresh(ctx)
	} else {
		err = t.openPast(ctx, options)
	}
	if err != nil {
		cache.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) openPast(ctx context.Context, options Options) error {
	s, err := snapshot.Latest(ctx, t.store)
	if err == nil && options.Snapshot != 0 {
		s, err = snapshot.At(ctx, t.store, s, options.Snapshot)
	} else if err == nil {
		s, err = snapshot.AtTime(ctx, t.store, s, options.Time)
	}
	if err != nil {
		return err
	}
	index, err := t.cache.Open(ctx, s)
	if err != nil {
		return err
	}
	return t.show(index)
}

func (t *Table) show(index *hotcache.View) error {
	s := index.Snapshot
	zone, err := s.Definition.Zone()
	if err == nil {
		t.current.Store(&view{index: index, definition: s.Definition, zone: zone, totals: s.Index.Totals()})
	}
	return err
}

// OpenFiles opens ORC files as an engine without an index does: it reads the
// footer of each. With no names it lists the store, skipping what Hive skips.
// Columns are matched by name, and name=value folders give further ones.
func OpenFiles(ctx context.Context, store storage.Store, names ...string) (*Table, error) {
	files, err := describeFiles(ctx, store, names)
	if err != nil {
		return nil, err
	}
	definition, footers, err := scan.Discover(ctx, store, files)
	if err != nil {
		return nil, err
	}
	t := &Table{store: store}
	t.current.Store(&view{footers: footers, definition: definition, totals: footers.Totals()})
	return t, nil
}

func describeFiles(ctx context.Context, store storage.Store, names []string) ([]storage.Info, error) {
	if len(names) == 0 {
		files, err := hive.List(ctx, store)
		if err == nil && len(files) == 0 {
			err = noFiles{store.Location()}
		}
		return files, err
	}
	files := make([]storage.Info, len(names))
	for i, name := range names {
		var err error
		if files[i], err = store.Stat(ctx, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

type noFiles struct{ location string }

func (e noFiles) Error() string { return "no table and no ORC files at " + e.location }
func (e noFiles) Unwrap() error { return ErrNoTable }

// Refresh moves to the newest snapshot, without holding up queries. It does
// nothing for a table opened at a given snapshot or time, or by [OpenFiles].
func (t *Table) Refresh(ctx context.Context) error {
	if !t.follows {
		return nil
	}
	t.refreshing.Lock()
	defer t.refreshing.Unlock()
	index, err := t.cache.Refresh(ctx)
	if err != nil {
		return err
	}
	return t.show(index)
}

// Close frees the table's cache. Queries that are running go on without it.
func (t *Table) Close() error {
	if t.cache != nil {
		t.cache.Close()
	}
	return nil
}

// Snapshot returns the number of the snapshot that a new query would read, or
// 0 after [OpenFiles].
func (t *Table) Snapshot() int64 { return t.current.Load().number() }

func (v *view) number() int64 {
	if v.index == nil {
		return 0
	}
	return v.index.Snapshot.Number
}

// Schema returns the columns that a query gives by default. It may also name a
// partition that is derived from a time, such as day.
func (t *Table) Schema() *column.Schema { return t.current.Load().definition.Schema() }
