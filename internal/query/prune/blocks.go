package prune

import (
	"bytes"
	"context"
	"encoding/binary"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// Blocks at most maxGap apart share a request of up to maxRequest bytes.
	maxGap     = 64 << 10
	maxRequest = 4 << 20
	// batchBytes is about how much one operation loads at a time. The blocks of a
	// batch stay in memory whatever the budget.
	batchBytes = 8 << 20
)

// lost is cached in place of a damaged block.
type lost struct{}

// loading is a read of the store that is under way. Callers that want the same key
// wait for it. Its value is nil if the load failed.
type loading struct {
	done  chan struct{}
	value any
}

func blockKey(object string, e wire.Extent) string {
	var buffer [96]byte
	return string(binary.AppendVarint(binary.AppendVarint(append(buffer[:0], object...), e.Offset), e.Length))
}

func (c *Cache) cached(key string) any {
	c.open.RLock()
	defer c.open.RUnlock()
	value, _ := c.memory.Get(key)
	return value
}

// keep offers a value to ristretto, and waits until a Get would find it.
func (c *Cache) keep(key string, value any, cost int64) {
	c.open.RLock()
	defer c.open.RUnlock()
	if c.memory.Set(key, value, cost) {
		c.memory.Wait()
	}
}

// claim returns the loading of a key. If mine is true, nobody has started it: the
// caller must do the read, and then call finish.
func (c *Cache) claim(key string) (f *loading, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f = c.loadings[key]; f != nil {
		return f, false
	}
	// Another caller may have loaded it since the caller looked.
	f = &loading{done: make(chan struct{}), value: c.cached(key)}
	if f.value != nil {
		close(f.done)
		return f, false
	}
	c.loadings[key] = f
	return f, true
}

func (c *Cache) finish(key string, f *loading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.loadings, key)
	close(f.done)
}

func (f *loading) wait(ctx context.Context) (any, error) {
	select {
	case <-f.done:
		return f.value, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// value returns what is cached under a key. Of the callers that miss at once,
// one loads it.
func (c *Cache) value(ctx context.Context, key string, load func() (value any, cost int64, err error)) (any, error) {
	value := c.cached(key)
	for value == nil {
		f, mine := c.claim(key)
		if mine {
			defer c.finish(key, f)
			loaded, cost, err := load()
			if err != nil {
				return nil, err
			}
			f.value = loaded
			c.keep(key, loaded, cost)
			return loaded, nil
		}
		var err error
		if value, err = f.wait(ctx); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// fetch is a [segment.Fetch] through the disk cache.
func (c *Cache) fetch(ctx context.Context, object string, e wire.Extent, accept func([]byte) error) error {
	key := blockKey(object, e)
	if data := c.disk.get(key); int64(len(data)) == e.Length && accept(data) == nil {
		return nil
	}
	return segment.Direct(c.store)(ctx, object, e, func(data []byte) error {
		err := accept(data)
		if err == nil {
			c.disk.put(key, data)
		}
		return err
	})
}

// blockSet is some blocks of one index object, in the order of their offsets.
type blockSet struct {
	object, id string
	extents    []wire.Extent
	// segment, if set, may have brought the blocks with its head.
	segment *segment.Segment
	// parse turns the payload of block i into a value to cache.
	parse func(i int, payload []byte) (value any, cost int64, err error)
}

// each visits the value of every block, or lost{}. It loads a batch at a time.
// If it may not wait, it fails with errCold at the first block that is not cached.
func (c *Cache) each(ctx context.Context, set *blockSet, wait bool, visit func(i int, value any) error) error {
	var values []any
	for first := 0; first < len(set.extents); first += len(values) {
		values = values[:0]
		for size := int64(0); size < batchBytes && first+len(values) < len(set.extents); {
			e := set.extents[first+len(values)]
			value := c.cached(blockKey(set.object, e))
			if value == nil && !wait {
				return errCold
			}
			values, size = append(values, value), size+e.Length
		}
		if err := c.fill(ctx, set, first, values); err != nil {
			return err
		}
		for i, value := range values {
			if err := visit(first+i, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// pending is a block that is missing from memory.
type pending struct {
	*loading
	block int
	key   string
}

// fill replaces each nil in values, which start at block first of the set.
func (c *Cache) fill(ctx context.Context, set *blockSet, first int, values []any) error {
	for {
		var missing, mine []pending
		for i, value := range values {
			if value == nil {
				p := pending{block: first + i, key: blockKey(set.object, set.extents[first+i])}
				var claimed bool
				if p.loading, claimed = c.claim(p.key); claimed {
					mine = append(mine, p)
				}
				missing = append(missing, p)
			}
		}
		if len(missing) == 0 {
			return ctx.Err()
		}
		if err := c.load(ctx, set, mine); err != nil {
			return err
		}
		for _, p := range missing {
			var err error
			if values[p.block-first], err = p.wait(ctx); err != nil {
				return err
			}
		}
	}
}

func (c *Cache) load(ctx context.Context, set *blockSet, blocks []pending) error {
	var remote []pending
	for _, p := range blocks {
		defer c.finish(p.key, p.loading)
		if !c.loadNearby(set, p) {
			remote = append(remote, p)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for len(remote) > 0 {
		n, start := 1, set.extents[remote[0].block].Offset
		for ; n < len(remote); n++ {
			next := set.extents[remote[n].block]
			if gap := next.Offset - set.extents[remote[n-1].block].End(); gap < 0 || gap > maxGap || next.End()-start > maxRequest {
				break
			}
		}
		run := remote[:n]
		group.Go(func() error { return c.loadRun(ctx, set, run) })
		remote = remote[n:]
	}
	return group.Wait()
}

// loadNearby tries what needs no request.
func (c *Cache) loadNearby(set *blockSet, p pending) bool {
	if set.segment != nil {
		if payload, ok := set.segment.Opened(set.extents[p.block]); ok {
			return c.parse(set, p, payload) == nil
		}
	}
	payload := c.disk.get(p.key)
	return payload != nil && c.parse(set, p, payload) == nil
}

func (c *Cache) parse(set *blockSet, p pending, payload []byte) error {
	value, cost, err := set.parse(p.block, payload)
	if err == nil {
		p.value = value
		c.keep(p.key, value, cost)
	}
	return err
}

func (c *Cache) loadRun(ctx context.Context, set *blockSet, run []pending) error {
	start, end := set.extents[run[0].block].Offset, set.extents[run[len(run)-1].block].End()
	data, _, readErr := storage.Read(ctx, c.store, set.object, storage.Range{Offset: start, Length: end - start})
	for _, p := range run {
		e, err := set.extents[p.block], readErr
		var payload []byte
		if err == nil {
			payload, err = wire.Unseal(data[e.Offset-start:][:e.Length], set.id, e.Offset)
		}
		if err == nil {
			if len(run) > 1 {
				payload = bytes.Clone(payload) // or one block would keep the whole run in memory
			}
			err = c.parse(set, p, payload)
		}
		switch {
		case err == nil:
			c.disk.put(p.key, payload)
		case c.damaged(set.object, err):
			p.value = lost{}
			c.keep(p.key, lost{}, 1)
		default:
			return err
		}
	}
	return nil
}
