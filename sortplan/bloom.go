package sortplan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/orcwriter"
)

const (
	// Without a workload, filters go to at most this many columns, and must stay
	// within this share of the table.
	maxFilters  = 4
	filterShare = 0.01
	// Cut the sorted sample into pruningParts equal parts. Min and max alone prune a column well if a
	// value lies within the bounds of at most pruningShare of them.
	pruningParts = 16
	pruningShare = 0.2
)

func (p *planner) chooseBloom(context.Context) error {
	for _, c := range p.bloom {
		p.plan.BloomReasons[p.name(c)] = "given"
	}
	if p.Bloom != nil || len(p.order) == 0 {
		return nil
	}
	p.addFilter(p.order[0], "the key: rules out values that are absent but within the bounds")
	if p.Workload != nil {
		p.filterWorkload()
	} else {
		p.filterAliases()
	}
	return nil
}

func (p *planner) addFilter(c int, reason string) {
	if orcwriter.SupportsBloom(p.schema.Fields[c].Type) {
		p.bloom = append(p.bloom, c)
		p.plan.BloomReasons[p.name(c)] = reason
	}
}

// filterWorkload gives a filter to each column tested for equality, unless its bounds prune.
func (p *planner) filterWorkload() {
	order := new(rankSorter).sort(pick(p.profiles, slices.Concat(p.partitions, p.order)))
	for c, profile := range p.profiles {
		use := p.Workload.use(p.name(c))
		if profile != nil && use.Equality > 0 && c != p.order[0] && !p.isPartition(c) && !boundsPrune(profile, order) {
			p.addFilter(c, fmt.Sprintf("tested for equality by %d of %d queries, and its bounds do not prune", use.Equality, p.Workload.Queries))
		}
	}
}

// boundsPrune reports whether, in this order, the usual row's value lies within the
// bounds of few parts of the sample.
func boundsPrune(p *profile, order []int32) bool {
	if len(order) < 4*pruningParts {
		return false
	}
	covered := 0
	for part := range slices.Chunk(order, (len(order)+pruningParts-1)/pruningParts) {
		low, high := int32(math.MaxInt32), int32(-1)
		for _, row := range part {
			if !p.vector.IsNull(int(row)) {
				low, high = min(low, p.ranks[row]), max(high, p.ranks[row])
			}
		}
		for rank := low; rank <= high; rank++ {
			covered += int(p.counts[rank])
		}
	}
	return float64(covered) < pruningShare*pruningParts*float64(len(order)-p.nulls)
}

// filterAliases gives filters to other identifiers of the key's entity. They cost as
// little as the key's, and each makes its column as quick to look up.
func (p *planner) filterAliases() {
	key := p.profiles[p.order[0]]
	order := new(rankSorter).sort(pick(p.profiles, slices.Concat(p.partitions, p.order)))
	scratch := make([]int64, len(order))
	columns := flat(p.profiles, p.fixed)
	tableBits := 0.0
	for _, c := range columns {
		tableBits += newColumnModel(c).bits(order, scratch)
	}
	bitsPerValue := -math.Log2(cmp.Or(p.FPP, orcwriter.DefaultFPP)) / math.Ln2
	left := filterShare*tableBits - bitsPerValue*float64(key.distinct())
	evidence := repeats(key)
	for _, c := range columns {
		cost := bitsPerValue * float64(c.distinct())
		alias := c != key && 10*c.distinct() >= 9*key.distinct() && strength(evidence, c) > 0 && identifierLikeness(c, len(evidence)) > 0.5
		if alias && len(p.bloom) < maxFilters && cost <= left && !boundsPrune(c, order) {
			p.addFilter(c.index, "identifies the same thing as the key, so its filter is as small")
			left -= cost
		}
	}
}
