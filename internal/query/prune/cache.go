// Package prune keeps a table's index at hand, and prunes with it.
//
// The heads of segments stay in memory, and so do a column's bounds from their
// first use. Filter pages, lookup pages, stripe footers, row indexes and the
// bloom filters of row groups live in ristretto under a byte budget. Below that
// an optional folder keeps blocks between processes.
//
// Everything here is safe for concurrent use.
package prune

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// The budgets of a cache that names none.
const (
	defaultMemory = 256 << 20
	defaultDisk   = 1 << 30
)

// Options configure a [Cache].
type Options struct {
	// Memory is the budget, in bytes, for everything but heads and bounds.
	Memory int64
	// Dir, if set, keeps up to Disk bytes of blocks between processes. Tables and
	// processes may share it.
	Dir  string
	Disk int64
	// Warn, if set, is told once of each damaged index object, one call at a time.
	Warn func(message string)
}

// Cache serves the snapshots of one table.
type Cache struct {
	// store serves what is not cached.
	store storage.Store
	*contents
}

// contents are shared by the copies of a cache that [View.Through] makes.
type contents struct {
	options Options
	disk    *disk

	// open guards memory against Close, which ristretto cannot overlap with use.
	open   sync.RWMutex
	memory *ristretto.Cache[string, any]

	mu       sync.Mutex
	loadings map[string]*loading

	warnMu sync.Mutex
	warned map[string]bool

	current    atomic.Pointer[View]
	refreshing contextLock
}

// New returns an empty cache, which the caller must close. It sends no request.
func New(store storage.Store, options Options) (*Cache, error) {
	if options.Memory < 0 || options.Disk < 0 {
		return nil, fault.Usage("the size of a cache cannot be negative")
	}
	options.Memory = cmp.Or(options.Memory, defaultMemory)
	const bytesPerCounter = 2 << 10 // ten counters for a typical block
	memory, err := ristretto.NewCache(&ristretto.Config[string, any]{
		MaxCost: options.Memory, NumCounters: min(max(options.Memory/bytesPerCounter, 1<<10), 1<<24), BufferItems: 64,
	})
	if err != nil {
		return nil, fmt.Errorf("make the hot cache: %w", err)
	}
	return &Cache{snapshot.FindingReplaced(store), &contents{
		options: options, memory: memory, disk: newDisk(options.Dir, cmp.Or(options.Disk, defaultDisk)),
		loadings: map[string]*loading{}, warned: map[string]bool{},
	}}, nil
}

// Close frees the memory. Views go on working, without it.
func (c *Cache) Close() {
	c.open.Lock()
	defer c.open.Unlock()
	c.memory.Close()
}

// Current returns the view that Refresh last gave, or nil.
func (c *Cache) Current() *View { return c.current.Load() }

// Refresh returns a view of the newest snapshot. It reads only the segments
// that the current view lacks, and never blocks that view's readers.
func (c *Cache) Refresh(ctx context.Context) (*View, error) {
	if err := c.refreshing.lock(ctx); err != nil {
		return nil, err
	}
	defer c.refreshing.unlock()
	var known *snapshot.Snapshot
	if v := c.Current(); v != nil {
		known = v.Snapshot
	}
	newest, err := snapshot.Newer(ctx, c.store, known)
	if err != nil {
		return nil, err
	}
	v, err := c.Open(ctx, newest)
	if err == nil {
		c.current.Store(v)
	}
	return v, err
}

// damaged reports whether err is damage to an index object, and warns of it.
func (c *Cache) damaged(object string, err error) bool {
	if !segment.IsDamage(err) {
		return false
	}
	c.warnMu.Lock()
	defer c.warnMu.Unlock()
	if c.options.Warn != nil && !c.warned[object] {
		c.warned[object] = true
		c.options.Warn(fmt.Sprintf("reading with less pruning: %v", segment.Explain(c.store, object, err)))
	}
	return true
}

// contextLock is a lock whose waiters give up when their context ends.
type contextLock struct {
	once  sync.Once
	taken chan struct{}
}

func (t *contextLock) lock(ctx context.Context) error {
	t.once.Do(func() { t.taken = make(chan struct{}, 1) })
	select {
	case t.taken <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *contextLock) unlock() { <-t.taken }

// lazy is a value that is loaded once and kept. A load that fails is not kept,
// so one caller's cancellation never becomes another's error.
type lazy[T any] struct {
	value atomic.Pointer[T]
	busy  contextLock
}

func (l *lazy[T]) get(ctx context.Context, load func() (*T, error)) (*T, error) {
	if v := l.value.Load(); v != nil {
		return v, nil
	}
	if err := l.busy.lock(ctx); err != nil {
		return nil, err
	}
	defer l.busy.unlock()
	if v := l.value.Load(); v != nil {
		return v, nil
	}
	v, err := load()
	if err != nil {
		return nil, err
	}
	l.value.Store(v)
	return v, nil
}
