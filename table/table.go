// Package table writes, reads and maintains orcsmith tables: folders of sorted,
// standard ORC files with an index of their stripes and a line of snapshots.
//
// [Rewrite] turns dumps into a table, and [Ingest] keeps it current. [Open]
// returns a [Table] to query with [Table.Scan], [Table.Join] and [SQL]. [CreateFact]
// stores the result of a query, which [RefreshFact] keeps current. [Compact],
// [Delete], [Rollback] and [Vacuum] maintain it. Every change is one atomic commit.
package table

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/orcerr"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
)

// The errors, for errors.Is. They are those of package [orcerr], which explains each.
var (
	// ErrUsage means that the request is wrong, as with an unknown column.
	ErrUsage = orcerr.ErrUsage
	// ErrData means bad input, a damaged object or a stale index.
	ErrData = orcerr.ErrData
	// ErrConflict means that the table exists, or that another writer got in the way.
	ErrConflict = orcerr.ErrConflict
	// ErrNoTable means that a store holds no snapshot.
	ErrNoTable = orcerr.ErrNoTable
	// ErrNewerFormat means that a later release of orcsmith wrote the table.
	ErrNewerFormat = orcerr.ErrNewerFormat
	// ErrOutcomeUnknown means that a commit may or may not have happened.
	ErrOutcomeUnknown = orcerr.ErrOutcomeUnknown
)

// Options configure [Open]. The zero value opens the newest snapshot.
type Options struct {
	// Snapshot opens the kept snapshot of that number, and Time the last one
	// committed by then. Set at most one.
	Snapshot int64
	Time     time.Time
	// CacheBytes bounds the filters, footers and row indexes held in memory:
	// 256 MiB by default.
	CacheBytes int64
	// CacheDir, if set, keeps parts of the index on disk for later processes, up
	// to DiskBytes: 1 GiB by default.
	CacheDir  string
	DiskBytes int64
	// Warn, if set, is told of damage that a query works around, one call at a time.
	Warn func(message string)
}

// Table is an open table. It is safe for concurrent use, and each query reads
// one snapshot throughout.
type Table struct {
	store storage.Store
	// index is nil for files without one, which footers and definition then describe.
	index      *prune.Handle
	footers    scan.Footers
	definition *layout.Definition
	troubles   *ledger.Troubles
}

// Open opens a table. It neither lists the store nor reads a data file. Close
// the table to free its cache.
func Open(ctx context.Context, store storage.Store, options Options) (*Table, error) {
	cache := prune.Options{Memory: options.CacheBytes, Dir: options.CacheDir, Disk: options.DiskBytes, Warn: options.Warn}
	index, err := prune.OpenHandle(ctx, store, cache, options.Snapshot, options.Time)
	if err != nil {
		return nil, err
	}
	return &Table{store: store, index: index, troubles: new(ledger.Troubles)}, nil
}

// OpenFiles opens ORC files as an engine without an index does: it reads the
// footer of each. With no names it lists the store, skipping what Hive skips.
// Columns are matched by name, and name=value folders give further ones. The folder
// of a first load that has not committed gives [ErrNoTable]. Times are in UTC, unless the
// listed folder is a table that has a zone. Rows that a table in [MergeMode] has deleted are left out.
func OpenFiles(ctx context.Context, store storage.Store, names ...string) (*Table, error) {
	files, err := describeFiles(ctx, store, names)
	if err != nil {
		return nil, err
	}
	definition, footers, err := scan.Discover(ctx, store, files)
	if err != nil {
		return nil, err
	}
	listed := footers.ByPath()
	err = source.EachVector(ctx, store, slices.Collect(maps.Keys(listed)), func(name string, table storage.Store, v segment.Vector) error {
		return listed[name].ReadDeleted(ctx, table, v)
	})
	if err != nil {
		return nil, err
	}
	hasTimes := slices.ContainsFunc(definition.Columns, func(c layout.Column) bool { return c.Type.Kind == column.Timestamp })
	if len(names) == 0 && hasTimes && snapshot.IsDataFile(files[0].Name) {
		// Only a snapshot names the zone. The files must stay readable without one.
		if latest, err := snapshot.Latest(ctx, store); err == nil {
			definition.Timezone = latest.Definition.Timezone
		}
	}
	return &Table{store: store, footers: footers, definition: definition}, nil
}

func describeFiles(ctx context.Context, store storage.Store, names []string) ([]storage.Info, error) {
	if len(names) == 0 {
		files, err := hive.List(ctx, store)
		if err == nil && (len(files) == 0 || slices.ContainsFunc(files, func(f storage.Info) bool { return snapshot.IsDataFile(f.Name) })) {
			err = snapshot.CheckFinished(ctx, store)
		}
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
	if t.index == nil {
		return nil
	}
	return t.index.Refresh(ctx)
}

// At returns the table at a kept snapshot: that of a number, the last one by a time or, given
// neither, the present one. It knows of none later than that. It shares t's cache, and needs no closing.
func (t *Table) At(ctx context.Context, number int64, at time.Time) (*Table, error) {
	switch {
	case t.index == nil:
		return nil, fault.Usage("%s was opened without an index, so it has no snapshots", t.store.Location())
	case number != 0 && !at.IsZero():
		return nil, fault.Usage("choose a snapshot by number or by time, not both")
	}
	v, err := t.index.At(ctx, number, at)
	if err != nil {
		return nil, err
	}
	return &Table{store: t.store, index: t.index.Staying(v)}, nil
}

// Close frees the table's cache. Queries that are running go on without it.
func (t *Table) Close() error {
	if t.index != nil {
		t.index.Close()
	}
	return nil
}

// Snapshot returns the number of the snapshot that a new query would read, or
// 0 after [OpenFiles].
func (t *Table) Snapshot() int64 {
	if t.index == nil {
		return 0
	}
	return t.index.View().Snapshot.Number
}

// Schema returns the columns that a query gives by default. It may also name a
// partition that is derived from a time, such as day.
func (t *Table) Schema() *column.Schema {
	if t.index == nil {
		return t.definition.Schema()
	}
	return t.index.View().Snapshot.Definition.Schema()
}

// Cache returns the table's index, or nil after [OpenFiles]. It is closed with the table.
func (t *Table) Cache() *stripecache.Cache { return (*stripecache.Cache)(t.index) }

// Prune returns the stripes that may hold a match, for another reader to read.
// It shares its cache with the table's queries, and fails as [stripecache.Cache.Prune] does on deleted rows.
func (t *Table) Prune(ctx context.Context, where predicate.Expr) (*stripecache.Result, error) {
	if t.index == nil {
		return nil, fault.Usage("%s was opened without an index, so it cannot be pruned", t.store.Location())
	}
	return t.Cache().Prune(ctx, where)
}
