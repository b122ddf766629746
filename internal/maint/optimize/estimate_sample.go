package optimize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// This file chooses the groups to sample, and reads their rows and keys.

// sample is a group's first rows. They are consecutive, since rows of one key often lie close together.
type sample struct {
	of *surveyedGroup
	// rows has one file, in the estimator's scratch store.
	rows *group
	// outlines are those of the files that the rows came from.
	outlines []*outline
	*model
}

// typical returns the group that a real run plans from.
func typical(groups []*surveyedGroup) *surveyedGroup {
	var partitions []*partition
	for _, g := range groups {
		partitions = append(partitions, g.partition)
	}
	partitions = slices.Compact(partitions)
	slices.SortStableFunc(partitions, func(a, b *partition) int { return cmp.Compare(a.inputBytes(), b.inputBytes()) })
	own := slices.DeleteFunc(slices.Clone(groups), func(g *surveyedGroup) bool { return g.partition != partitions[len(partitions)/2] })
	return slices.MaxFunc(own, func(a, b *surveyedGroup) int { return cmp.Compare(a.rows, b.rows) })
}

// unlikeness says how badly another group would stand for this one. A much smaller one hides how keys repeat.
func (g *surveyedGroup) unlikeness(other *surveyedGroup) float64 {
	const perDoubling = 0.05
	return g.distance(other) + perDoubling*max(0, math.Log2(float64(g.rows)/float64(other.rows))-1)
}

// representatives returns the typical group, and then the largest of each other kind. The fewer
// bytes there are to read, the more must groups differ to be of different kinds.
func representatives(groups []*surveyedGroup, limit int64) []*surveyedGroup {
	const mostSamples, leastDifference, clearDifference = 12, 0.04, 0.15
	bySize := slices.SortedStableFunc(slices.Values(groups), func(a, b *surveyedGroup) int { return cmp.Compare(b.rows, a.rows) })
	first := typical(groups)
	for difference := leastDifference; ; difference *= 1.4 {
		chosen, bytes := []*surveyedGroup{first}, sizeOf(first.files)
		for _, g := range bySize {
			if len(chosen) <= mostSamples && !slices.ContainsFunc(chosen, func(c *surveyedGroup) bool { return g.unlikeness(c) <= difference }) {
				chosen, bytes = append(chosen, g), bytes+sizeOf(g.files)
			}
		}
		affordable := bytes <= limit || difference >= clearDifference && int64(len(chosen))*leastSampleBytes <= limit
		if len(chosen) == 1 || len(chosen) <= mostSamples && affordable {
			return chosen
		}
	}
}

// takeSamples reads about so many bytes. It returns no sample only if no group can be read.
func (e *estimator) takeSamples(ctx context.Context, groups []*surveyedGroup, limit int64) (samples []*sample, _ error) {
	end := e.spent() + limit
	for len(samples) == 0 && len(groups) > 0 {
		chosen := representatives(groups, end-e.spent())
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

// takeSample returns nil if the limit allows no rows, unless they are needed.
func (e *estimator) takeSample(ctx context.Context, g *surveyedGroup, limit int64, needed bool) (*sample, error) {
	const stripeSize, neededRows = 4 << 20, 1024
	// The copy is as slow to read as the originals, more or less.
	options := orcwriter.Options{Compression: orcwriter.Snappy, Effort: orcwriter.EffortFast, StripeSize: stripeSize, AsStored: &g.timekeeping}
	if g.outlines[0].codec == codec.Zlib {
		options.Compression = orcwriter.Zlib
	}
	var stored bytes.Buffer
	writer, err := orcwriter.New(&stored, g.schema, options)
	if err != nil {
		return nil, err
	}
	reader := startReader{group: g.group, fields: decode.AllFields(g.schema), limit: limit, visit: writer.Write}
	if needed {
		reader.leastRows = neededRows
	}
	if err := reader.run(ctx, e.counter); err != nil || reader.rowsRead == 0 {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	file := segment.Source{Path: fmt.Sprintf("%s.sample", g.files[0].Path), Size: int64(stored.Len())}
	rows := &group{schema: g.schema, timekeeping: g.timekeeping, files: []segment.Source{file}, rows: reader.rowsRead}
	return &sample{of: g, rows: rows, outlines: g.outlines[:reader.filesRead]}, e.scratch.Put(ctx, file.Path, stored.Bytes())
}

// countKeys reads on in the key column alone, which reaches many more rows for the bytes.
func (e *estimator) countKeys(ctx context.Context, g *surveyedGroup, limit int64) error {
	if g.sample.key < 0 || g.schema != g.sample.of.schema || g.partition.Status != "" {
		return nil
	}
	keys := new(keyGrowth)
	reader := startReader{group: g.group, fields: []int{g.sample.key}, limit: limit, visit: keys.counter(0)}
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
	for _, g := range groups {
		if g.sample.of != g {
			others = append(others, g)
		} else if g.sample.rows.rows < g.rows {
			sampled = append(sampled, g)
		}
	}
	slices.SortStableFunc(others, func(a, b *surveyedGroup) int { return cmp.Compare(b.rows, a.rows) })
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

// keysToTrust returns the growth of the sample's keys, unless the group's own is better known or clearly differs.
func (g *surveyedGroup) keysToTrust() *keyGrowth {
	const clearly = 0.25
	own, theirs := g.keys, g.sample.keys
	if own == nil {
		return theirs
	}
	rows := own.reach()
	differ := func(a, b float64) bool { return math.Abs(a-b) > clearly*max(a, b)+3*math.Sqrt(a+b) }
	keys, expected := own.at(rows), theirs.at(rows)
	if rows >= min(theirs.reach(), float64(g.rows)) || differ(keys, expected) || differ(rows-keys, rows-expected) {
		return own
	}
	return theirs
}
