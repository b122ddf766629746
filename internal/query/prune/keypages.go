package prune

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
)

// In the lookup layout, a page of the key's filters takes longer to fetch than the
// stripe that it might rule out. This file lets a scan do without such a page, until a key is absent.

// fewCandidates is the most stripes of a page that are read on the chance that they hold their keys.
const fewCandidates = 8

// PruneToRead is [View.Prune] for a caller that will read the stripes. Which ones it returns depends on what is cached.
func (v *View) PruneToRead(ctx context.Context, f *filter.Node) ([]Stripe, error) {
	return v.prune(ctx, f, true)
}

// withoutKeyPages divides stripes into those that are better read than probed, and the rest.
func (p *pruner) withoutKeyPages(c *segment.Column, in spans) (unprobed, rest spans) {
	if !p.toRead || c.Name != p.part.def.Key || !p.part.def.ForLookups() {
		return nil, in
	}
	set, pages := p.part.filterPages(c, in)
	for i, page := range pages {
		within := intersect(in, spans{{page.From, page.To}})
		if within.count() <= fewCandidates && p.part.Stripes[within[0].from].Whole() && !p.cache.atHand(set, i) {
			unprobed = union(unprobed, within)
		}
	}
	p.unprobed = union(p.unprobed, unprobed)
	return unprobed, intersect(in, unprobed.gaps(len(p.part.Stripes)))
}

// atHand reports whether a block needs no request.
func (c *Cache) atHand(set *blockSet, block int) bool {
	key := blockKey(set.object, set.extents[block])
	if c.cached(key) != nil {
		return true
	}
	_, opened := set.segment.Opened(set.extents[block])
	return opened || c.disk.has(key)
}

// Missed is told that the stripe held no match. If its key's filter was left unfetched, it
// caches that now, for the next absent key.
func (s *Stripe) Missed(ctx context.Context) error {
	if !s.unprobed {
		return nil
	}
	at := s.File.First + s.Number
	set, _ := s.part.filterPages(s.part.Column(s.part.def.Key), spans{{at, at + 1}})
	return s.cache.each(ctx, set, true, func(int, any) error { return nil })
}
