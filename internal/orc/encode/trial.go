package encode

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
	"github.com/orcsmith/orcsmith/internal/orc/zstdframe"
)

// pricer estimates the compressed size of several encodings of the same values. Most of
// its time would go to finding matches, so it skips each kind that the first encoding
// did not gain from.
type pricer struct {
	format     *Format
	holds      content
	compressor *compressor
	// unlike says that the next encoding may have matches that the first had not.
	unlike bool
	// useless has the kinds of matches to skip.
	useless [zstdframe.Values + 1]bool
	started bool
	// won has the matches that gave the last size, and distant the bytes that it owes to
	// matches other than repeats.
	won     zstdframe.Matches
	distant int
}

// size returns about the bytes that raw takes as one chunk, by the quick methods.
func (p *pricer) size(raw []byte) int {
	f, c := p.format, p.compressor
	if p.won, p.distant = zstdframe.None, 0; f.Codec.Kind != codec.Zstd || len(raw) == 0 {
		return len(c.compress(f, p.holds, raw, method{level: f.Levels[0]}))
	}
	least := c.estimate(p.holds, raw, zstdframe.None)
	for matches := zstdframe.Repeats; matches <= zstdframe.Values; matches++ {
		if p.useless[matches] && !p.unlike && !f.Thorough {
			continue
		}
		var size int
		if matches == zstdframe.Values && p.holds.text {
			size = len(c.compress(f, p.holds, raw, method{level: f.Levels[0]}))
		} else {
			size = c.estimate(p.holds, raw, matches)
		}
		if !p.started {
			p.useless[matches] = size+size/64 >= least
		}
		if size+size/128 < least {
			if matches == zstdframe.Values {
				p.distant = least - size
			}
			least, p.won = size, matches
		}
	}
	p.started = true
	return least
}

// cost is size, plus a charge for the time that the uncompressed bytes take to process.
func (p *pricer) cost(raw []byte) int { return p.size(raw) + len(raw)/p.format.RawBytesPerByte }

// pricedPlan is a plan, and what the pricer said of it.
type pricedPlan struct {
	rle.Plan
	hash          uint64 // of the encoded sample
	cost, distant int
	matches       zstdframe.Matches
}

func byCost(a, b pricedPlan) int { return cmp.Compare(a.cost, b.cost) }

// planTrial chooses how a stream encodes its integers.
type planTrial struct {
	*intStream
	scratch *Scratch
	pricer  *pricer
	plans   []pricedPlan
}

// run returns the plan to use, and whether the one in use was much worse.
func (t *planTrial) run(values []int64, first bool) (winner rle.Plan, overturned bool) {
	sample := values[:sampleLength(values, t.config.SampleChanges)]
	rle.Search(sample, t.format.Thorough, func(plan rle.Plan) int { return t.price(plan, sample) })
	inUse := func(p pricedPlan) bool { return !first && p.Plan == t.plan }
	if !first && !slices.ContainsFunc(t.plans, inUse) {
		t.price(t.plan, sample)
	}
	plans := t.plans
	slices.SortStableFunc(plans, byCost)
	if finalists := t.finalists(plans, inUse); len(finalists) > 1 {
		for i, p := range finalists {
			finalists[i] = t.priceFinalist(p, values, len(sample))
		}
		plans = slices.SortedStableFunc(slices.Values(finalists), byCost)
	}
	least, current := plans[0].cost, slices.IndexFunc(plans, inUse)
	switch {
	case current < 0:
		return plans[0].Plan, !first
	case least+least/100 >= plans[current].cost: // a chunk that mixes two plans compresses worse
		return t.plan, false
	default:
		return plans[0].Plan, least+least/16 < plans[current].cost
	}
}

// price adds a plan to those tried, and returns its cost.
func (t *planTrial) price(plan rle.Plan, values []int64) int {
	s := t.scratch
	s.trial = s.rle.Append(s.trial[:0], values, t.signed, plan)
	// Plans often differ only in cases that these values lack.
	hash := xxh3.Hash(s.trial)
	if twin := slices.IndexFunc(t.plans, func(p pricedPlan) bool { return p.hash == hash }); twin >= 0 {
		priced := t.plans[twin]
		priced.Plan = plan
		t.plans = append(t.plans, priced)
		return priced.cost
	}
	t.pricer.unlike = plan.Shape == rle.Delta || plan.Floor > 0 || plan.MinRepeat == 1
	cost := t.pricer.cost(s.trial)
	t.plans = append(t.plans, pricedPlan{plan, hash, cost, t.pricer.distant, t.pricer.won})
	return cost
}

// finalists returns the plans, of those given by cost, that a second round may rank otherwise.
// A short sample understates distant matches, and the quick methods what an optimal parse finds.
func (t *planTrial) finalists(plans []pricedPlan, inUse func(pricedPlan) bool) []pricedPlan {
	best := plans[0]
	finalists, room := []pricedPlan{best}, 1
	if t.format.Thorough {
		room = 2
	}
	var current []pricedPlan
	for i, p := range plans[1:] {
		mayWin := p.cost-p.distant < best.cost-best.distant
		if t.format.Thorough {
			mayWin = p.matches != zstdframe.None
		}
		switch {
		case p.cost > best.cost+best.cost/6:
		case room > 0 && mayWin && p.hash != plans[i].hash:
			finalists, room = append(finalists, p), room-1
		case inUse(p):
			current = append(current, p)
		}
	}
	if len(finalists) == 1 {
		return nil
	}
	return append(finalists, current...)
}

// priceFinalist prices a plan on all values, and allows for what longer chunks will gain.
func (t *planTrial) priceFinalist(p pricedPlan, values []int64, sampled int) pricedPlan {
	s, c := t.scratch, t.pricer.compressor
	s.trial = s.rle.Append(s.trial[:0], values, t.signed, p.Plan)
	search := c.search(t.holds, s.trial, p.matches)
	search.Optimal = t.format.Thorough && p.matches != zstdframe.None
	size := c.frames.Estimate(s.trial, search)
	if p.matches == zstdframe.Values {
		size -= min(size/32, p.distant*len(values)/sampled/4)
	}
	p.cost = size + len(s.trial)/t.format.RawBytesPerByte
	return p
}

// sampleLength returns the length of the prefix that ends just before the given number
// of changes of value is reached.
func sampleLength(values []int64, changes int) int {
	for i := 1; i < len(values); i++ {
		if values[i] != values[i-1] {
			if changes--; changes == 0 {
				return i
			}
		}
	}
	return len(values)
}
