package optimize

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// This file chooses the groups to sample, and reads their rows and keys.

// sample is a group's first rows. They are consecutive, since rows of one key often lie close together.
type sample struct {
	of *surveyedGroup
	// outlines are those of the files that the rows came from.
	outlines []*outline
	*model
}

// typical returns the group that a real run plans from: see typicalGroup.
func (e *estimator) typical(groups []*surveyedGroup) *surveyedGroup {
	var partitions []*partition
	for _, g := range groups {
		partitions = append(partitions, g.partition)
	}
	partitions = slices.Compact(partitions)
	last := partitions[len(partitions)-1]
	slices.SortStableFunc(partitions, func(a, b *partition) int { return cmp.Compare(a.inputBytes(), b.inputBytes()) })
	named := slices.Concat([]string{e.Plan.Key}, e.Plan.Sort, e.Plan.Bloom)
	rank := func(g *surveyedGroup) int {
		if slices.ContainsFunc(named, func(name string) bool { return name != "" && g.schema.Index(name) < 0 }) {
			return -2
		}
		return slices.Index([]*partition{last, partitions[len(partitions)/2]}, g.partition)
	}
	return slices.MaxFunc(groups, func(a, b *surveyedGroup) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.rows, b.rows))
	})
}

// unlikeness says how badly another group would stand for this one. A much smaller one hides how keys repeat.
func (g *surveyedGroup) unlikeness(other *surveyedGroup) float64 {
	const perDoubling = 0.05
	return g.distance(other) + perDoubling*max(0, math.Log2(float64(g.rows)/float64(other.rows))-1)
}

func mostRowsFirst(a, b *surveyedGroup) int { return cmp.Compare(b.rows, a.rows) }

// representatives returns the first group, and then the largest of each other kind. The fewer
// bytes there are to read, the more must groups differ to be of different kinds.
func representatives(first *surveyedGroup, groups []*surveyedGroup, limit int64) []*surveyedGroup {
	const mostSamples, leastDifference, clearDifference = 12, 0.04, 0.15
	bySize := slices.SortedStableFunc(slices.Values(groups), mostRowsFirst)
	for difference := leastDifference; ; difference *= 1.4 {
		chosen := []*surveyedGroup{first}
		for _, g := range bySize {
			if len(chosen) <= mostSamples && !slices.ContainsFunc(chosen, func(c *surveyedGroup) bool { return g.unlikeness(c) <= difference }) {
				chosen = append(chosen, g)
			}
		}
		var whole, least int64
		for _, g := range chosen {
			whole, least = whole+sizeOf(g.files), least+min(sizeOf(g.files), leastSampleBytes+g.outlines[0].firstRowBytes)
		}
		affordable := whole <= limit || difference >= clearDifference && least <= limit
		if len(chosen) == 1 || len(chosen) <= mostSamples && affordable {
			return chosen
		}
	}
}

// takeSamples reads about so many bytes. It returns no sample only if no group can be read.
func (e *estimator) takeSamples(ctx context.Context, groups []*surveyedGroup, limit int64) (samples []*sample, _ error) {
	end := e.spent() + limit
	for len(samples) == 0 && len(groups) > 0 {
		chosen := representatives(e.typical(groups), groups, end-e.spent())
		// What small groups leave of their share goes to the large ones.
		slices.Reverse(chosen[1:])
		for i, g := range chosen {
			share := (end - e.spent()) / int64(len(chosen)-i)
			if i == 0 {
				// The plan rests on this one too.
				share = 2 * (end - e.spent()) / int64(len(chosen)+1)
			}
			s, err := e.takeSample(ctx, g, min(share, planSampleBytes), len(samples) == 0)
			if err := e.blame(g.partition, err); err != nil {
				return nil, err
			}
			if s != nil {
				samples = append(samples, s)
			} else if i == 0 {
				break
			}
		}
		groups = slices.DeleteFunc(slices.Clone(groups), func(g *surveyedGroup) bool { return g.partition.Status != "" || g == chosen[0] })
	}
	return samples, nil
}

// takeSample reads and measures a sample. It returns nil if the limit allows no rows, but the first
// sample is read in any case, and completes the plan.
func (e *estimator) takeSample(ctx context.Context, g *surveyedGroup, limit int64, first bool) (*sample, error) {
	const fewestRows = 1024
	reader := startReader{group: g.group, fields: decode.AllFields(g.schema), limit: limit}
	if first {
		reader.leastRows = fewestRows
	}
	defer e.emptyScratch()
	rows, err := storeRows(ctx, e.scratch, g.group, orcwriter.Snappy, func(write visitor) error {
		reader.visit = write
		return reader.run(ctx, e.counter)
	})
	if err != nil || rows.rows == 0 {
		return nil, err
	}
	if first {
		if err := e.plan(ctx, []*partition{{inputs: rows.files}}); err != nil {
			return nil, err
		}
	}
	b := bench{rewriter: e.rewriter(), sample: rows, compression: orcwriter.Snappy}
	if b.budget.Threads /= e.lanes; g.outlines[0].codec == codec.Zlib {
		b.compression = orcwriter.Zlib
	}
	measured, err := b.measure(ctx)
	if err != nil {
		return nil, err
	}
	return &sample{of: g, outlines: g.outlines[:reader.filesRead], model: measured}, nil
}

// shareModels gives each sample the model of a larger one that had the same keys and cost at its size,
// as when their groups differ only in the codec.
func shareModels(samples []*sample) {
	const same = 0.05
	slices.SortStableFunc(samples, func(a, b *sample) int { return cmp.Compare(b.trials[0].rows, a.trials[0].rows) })
	for i, s := range samples {
		own := s.trials[0]
		at := slices.IndexFunc(samples[:i], func(larger *sample) bool {
			return larger.of.schema == s.of.schema && !s.keys.unlike(larger.keys) && math.Abs(larger.bytes(own.rows, own.keys.count())/own.bytes-1) < same
		})
		if at >= 0 && own.rows < float64(s.of.rows) {
			s.model = samples[at].model
		}
	}
}

// countKeys reads on in the key column alone, which reaches many more rows for the bytes.
func (e *estimator) countKeys(ctx context.Context, g *surveyedGroup, limit int64) error {
	if g.schema != g.sample.of.schema || g.partition.Status != "" {
		return nil
	}
	keys := new(keyGrowth)
	reader := startReader{group: g.group, fields: []int{g.sample.key.field}, limit: limit, visit: keys.counter(0)}
	err := reader.run(ctx, e.counter)
	if reader.rowsRead > 0 {
		g.keys = keys
	}
	return e.blame(g.partition, err)
}

// countAllKeys reads keys until so many bytes are spent: far into the groups that were sampled,
// and then a little of each other group, to see if its keys repeat as often.
func (e *estimator) countAllKeys(ctx context.Context, groups []*surveyedGroup, limit int64) error {
	const leastBytes, mostGroups = 16 << 10, 256
	var sampled, others []*surveyedGroup
	for _, g := range slices.SortedStableFunc(slices.Values(groups), mostRowsFirst) {
		if g.sample.of != g || slices.ContainsFunc(sampled, func(s *surveyedGroup) bool { return s.sample.model == g.sample.model }) {
			others = append(others, g)
		} else if g.sample.keys.reach() < float64(g.rows) {
			sampled = append(sampled, g)
		}
	}
	forOthers := (limit - e.spent()) * int64(min(len(others), 1)) / 3
	for i, g := range sampled {
		if err := e.countKeys(ctx, g, (limit-forOthers-e.spent())/int64(len(sampled)-i)); err != nil {
			return err
		}
		if g.keys != nil && g.keys.reach() > g.sample.keys.reach() {
			g.sample.keys = g.keys
		}
	}
	others = others[:max(0, min(int64(len(others)), mostGroups, (limit-e.spent())/leastBytes))]
	for i, g := range others {
		if err := e.countKeys(ctx, g, (limit-e.spent())/int64(len(others)-i)); err != nil {
			return err
		}
	}
	return nil
}
