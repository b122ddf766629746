// Package stripecache turns a predicate into the stripes of a table that may
// match it, from memory and without reading a data file.
//
// Open a [Cache] once, call [Cache.Prune] from any number of goroutines, and
// [Cache.Refresh] to follow new snapshots. The splits that it returns are byte
// ranges that any ORC reader accepts. A stripe is left out only if the index
// proves that it has no match.
package stripecache

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
)

// ErrNoTable means that the store holds no snapshot. `orcsmith rewrite` makes a
// table, and `orcsmith index` makes one of a folder of ORC files.
var ErrNoTable = snapshot.ErrNoTable

// Options configure [Open]. The zero value follows the newest snapshot, with
// 256 MiB of memory and no disk.
type Options struct {
	// Snapshot stays on the kept snapshot of that number, and Time on the last
	// one committed by then. Set at most one.
	Snapshot int64
	Time     time.Time
	// CacheBytes bounds the filters and lookup pages held in memory. Bounds are
	// not counted: they take about 18 bytes for each stripe and integer column
	// that has been used.
	CacheBytes int64
	// CacheDir, if set, keeps parts of the index on disk for later processes, up
	// to DiskBytes: 1 GiB by default.
	CacheDir  string
	DiskBytes int64
	// Warn, if set, is told once of each damaged index object, one call at a time.
	// Damage only makes Prune return more stripes, but damage to deletion vectors is an error.
	Warn func(message string)
}

// Cache is a table's index. It is safe for concurrent use.
type Cache prune.Handle

// Open reads a table's snapshot and the heads of its index segments. It lists
// nothing. The caller must close the cache.
func Open(ctx context.Context, store storage.Store, options Options) (*Cache, error) {
	hot := prune.Options{Memory: options.CacheBytes, Dir: options.CacheDir, Disk: options.DiskBytes, Warn: options.Warn}
	handle, err := prune.OpenHandle(ctx, store, hot, options.Snapshot, options.Time)
	return (*Cache)(handle), err
}

func (c *Cache) handle() *prune.Handle { return (*prune.Handle)(c) }

func (c *Cache) view() *prune.View { return c.handle().View() }

// Close frees the cache's memory and stops its goroutines.
func (c *Cache) Close() error {
	c.handle().Close()
	return nil
}

// Refresh moves to the newest snapshot, and reads only the segments that are
// new. Calls of Prune go on meanwhile, each with one snapshot throughout. It
// does nothing if [Options] chose a snapshot.
func (c *Cache) Refresh(ctx context.Context) error { return c.handle().Refresh(ctx) }

// Snapshot returns the number of the snapshot that Prune now uses.
func (c *Cache) Snapshot() int64 { return c.view().Snapshot.Number }

// Schema returns the columns that a predicate can name: the table's, then its
// partitions that are derived from a time.
func (c *Cache) Schema() *column.Schema { return clock.PlainSchema(c.view().Schema) }

// Warm loads the bounds and filters of the named columns, or of all if none is
// named, until the memory budget is full. What fits is then pruned on with no
// request, except for one page for each value of a lookup index.
func (c *Cache) Warm(ctx context.Context, columns ...string) error {
	v := c.view()
	if len(columns) == 0 {
		columns = v.Schema.Names()
	}
	positions := make([]int, len(columns))
	for i, name := range columns {
		var err error
		if positions[i], err = fault.Column(v.Schema, name); err != nil {
			return err
		}
	}
	return v.Warm(ctx, positions)
}

// Prune returns the stripes that may hold a row for which where is true. It fails
// with [ErrDeletedRows] if one of them has deleted rows: see [Cache.PruneWithDeleted].
func (c *Cache) Prune(ctx context.Context, where predicate.Expr) (*Result, error) {
	result, err := c.prune(ctx, where, false)
	if errors.Is(err, ErrDeletedRows) {
		err = fmt.Errorf("%w: call PruneWithDeleted and leave them out, or first run `%s`", err, fault.Command("orcsmith", "compact", c.handle().Store().Location()))
	}
	return result, err
}

func (c *Cache) prune(ctx context.Context, where predicate.Expr, allowDeleted bool) (*Result, error) {
	v := c.view()
	bound, err := filter.Binder{Schema: v.Schema}.Bind(syntax.Expr(where))
	if err != nil {
		return nil, err
	}
	stripes, err := v.Prune(ctx, bound)
	if err != nil {
		return nil, err
	}
	result := c.describe(v, stripes)
	if result.Splits, err = withDeleted(ctx, v, stripes, result.Splits, allowDeleted); err != nil {
		return nil, err
	}
	if c.handle().Outdated() {
		if err := c.followMoves(ctx, result.Splits); err != nil {
			return nil, err
		}
	}
	return result, nil
}
