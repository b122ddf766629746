package prune

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/index/bloom"
	"github.com/orcsmith/orcsmith/internal/index/segment"
)

// errFull stops a warm-up that would only evict what it has loaded.
var errFull = errors.New("the cache is full")

// warmer loads blocks until they add up to the cache's budget.
type warmer struct {
	*View
	columns []int
	room    atomic.Int64
}

// Warm loads what pruning on the columns needs: their bounds, their filters and
// the roots of their lookups. It stops early, and without error, once it has
// filled the memory budget.
func (v *View) Warm(ctx context.Context, columns []int) error {
	w := &warmer{View: v, columns: columns}
	w.room.Store(v.cache.options.Memory)
	for _, col := range columns {
		if v.lookups[col] != nil {
			if _, err := v.lookupIndex(ctx, col); err != nil {
				return err
			}
		}
	}
	err := inParallel(ctx, v.parts, w.bounds)
	if err == nil {
		err = inParallel(ctx, v.parts, w.filters)
	}
	if errors.Is(err, errFull) {
		return nil
	}
	return err
}

func inParallel(ctx context.Context, parts []part, work func(context.Context, *part) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for i := 0; i < len(parts) && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return work(groupCtx, &parts[i]) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (w *warmer) spend(size int64) error {
	if w.room.Add(-size) <= 0 {
		return errFull
	}
	return nil
}

func (w *warmer) bounds(ctx context.Context, p *part) error {
	for _, col := range w.columns {
		if _, err := p.tree(ctx, w.cache, col); err != nil {
			return err
		}
	}
	return nil
}

func (w *warmer) filters(ctx context.Context, p *part) error {
	for _, col := range w.columns {
		field := w.Schema.Fields[col]
		c := p.Column(field.Name)
		if c == nil || !c.FiltersServe(field.Type) {
			continue
		}
		set, _ := p.filterPages(c, p.live)
		err := w.cache.each(ctx, set, true, func(_ int, value any) error {
			if page, ok := value.(*bloom.Page); ok {
				return w.spend(page.Size())
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
