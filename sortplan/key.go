package sortplan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
)

// The key is chosen from at most this many rows, and this many values.
const (
	maxPrefixRows  = 1 << 14
	maxPrefixCells = 1 << 19
)

// Key is a choice of key.
type Key struct {
	// Column is empty only if no column has an order.
	Column string `json:"column"`
	// Reason says why it was chosen. It is empty if the options named it.
	Reason string `json:"reason,omitempty"`
	// Within, if not empty, is the column by which a key too large for the sample is
	// thinned, so that the sample still shows what that column fixes.
	Within string `json:"within,omitempty"`
}

// ChooseKey returns the key that the options name, or else the column that their
// workload uses most, or else the one that best identifies an entity in the first
// rows of the input: a column with many values that fixes much of the row.
func ChooseKey(prefix *column.Batch, options Options) (Key, error) {
	schema := prefix.Schema
	f, err := options.bind(schema)
	if err != nil {
		return Key{}, err
	}
	prefix = prefix.Slice(0, min(prefix.Len, maxPrefixRows, max(maxPrefixCells/max(len(schema.Fields), 1), 512)))
	profiles, err := profileColumns(context.Background(), prefix, options.Threads)
	if err != nil {
		return Key{}, err
	}
	entities := newEntities(richest(flat(profiles, f)), options.Threads)

	var key Key
	chosen := -1
	switch {
	case len(f.order) > 0:
		chosen = f.order[0]
	case options.Workload != nil:
		if chosen, key.Reason = mostUsed(schema, options.Workload, f); chosen < 0 {
			return Key{}, fault.Usage("the workload filters or joins on no column that can be the key: check its names, or give the key")
		}
	case len(entities) > 0:
		best := bestEntity(entities)
		chosen, key.Reason = best.index, best.reason(schema)
	default:
		chosen = slices.IndexFunc(profiles, func(p *profile) bool { return p != nil && !f.isPartition(p.index) })
		if chosen < 0 {
			return Key{Reason: "no column has an order"}, nil
		}
		key.Reason = "the first column, as no column varies in the first rows"
	}
	key.Column = schema.Fields[chosen].Name
	if at := slices.IndexFunc(entities, func(e *entity) bool { return e.index == chosen }); at >= 0 {
		fixed := entities[at]
		entities = slices.DeleteFunc(entities, func(e *entity) bool { return e == fixed || slices.Contains(fixed.dependents, e) })
	}
	if len(entities) > 0 {
		key.Within = schema.Fields[bestEntity(entities).index].Name
	}
	return key, nil
}

func mostUsed(schema *column.Schema, w *Workload, f fixed) (chosen int, reason string) {
	chosen = -1
	var most Use
	for c, field := range schema.Fields {
		use := w.use(field.Name)
		if field.Type.Nested() || f.isPartition(c) {
			continue
		}
		if use.Queries > most.Queries || use.Queries == most.Queries && use.Equality+use.Join > most.Equality+most.Join {
			chosen, most = c, use
		}
	}
	return chosen, fmt.Sprintf("the column most used in filters and joins: by %d of %d queries", most.Queries, w.Queries)
}

// entity is a candidate for the key.
type entity struct {
	*profile
	dependents []*entity
	// likeness, from 0 to 1, says how much the values look like identifiers.
	likeness float64
	// bits is the information in the column and in those that it fixes.
	bits float64
}

func newEntities(columns []*profile, threads int) []*entity {
	entities := make([]*entity, len(columns))
	for i, p := range columns {
		entities[i] = &entity{profile: p}
	}
	// A record that was delivered twice agrees with itself on everything.
	var rowHashes []uint64
	for _, p := range columns {
		rowHashes = append(rowHashes, make([]uint64, len(p.ranks)-len(rowHashes))...)
		for row, rank := range p.ranks {
			rowHashes[row] = keysample.Mix(rowHashes[row] + uint64(rank))
		}
	}
	budget.Each(workers(threads), len(entities), func(_, i int) {
		e := entities[i]
		evidence := repeats(e.profile)
		repeated := len(evidence)
		evidence = slices.DeleteFunc(evidence, func(r repeat) bool { return rowHashes[r.row] == rowHashes[r.earlier] })
		evidence = beyondBursts(evidence)
		e.likeness, e.bits = identifierLikeness(e.profile, repeated), e.entropy
		for _, other := range entities {
			if other != e && strength(evidence, other.profile) > 0 {
				e.dependents = append(e.dependents, other)
				e.bits += other.entropy
			}
		}
	})
	favourAddresses(entities)
	return entities
}

// beyondBursts returns the repeats that lie far apart, if there are enough. A port
// number fixes the host within a burst of records, but not in the whole input.
func beyondBursts(evidence []repeat) []repeat {
	const burstRows, enough = 64, 32
	distant := slices.DeleteFunc(slices.Clone(evidence), func(r repeat) bool { return r.row-r.earlier <= burstRows })
	if len(distant) < enough {
		return evidence
	}
	return distant
}

func (e *entity) score() float64 { return e.likeness * e.bits }

// bestEntity starts from the column that fixes the most. If that fixes a coarser
// entity, as a session fixes its subscriber, the coarser one is the better key:
// the finer can follow it in the order, and loses nothing.
func bestEntity(entities []*entity) *entity {
	best := highest(entities)
	for {
		coarser := slices.DeleteFunc(slices.Clone(best.dependents), func(e *entity) bool {
			return !slices.Contains(entities, e) || !e.contains(best)
		})
		if len(coarser) == 0 {
			return best
		}
		best = highest(coarser)
	}
}

// contains reports whether e, which finer determines, is an entity in its own right and not a mere
// attribute, such as a model of handset.
func (e *entity) contains(finer *entity) bool {
	switch values := e.distinct(); {
	case values < 100 || values >= finer.distinct() || slices.Contains(e.dependents, finer) || e.score() < finer.score()/4:
		return false
	case len(e.dependents) == 0:
		return values >= max(500, finer.distinct()/3)
	}
	// A column that hardly repeats, and determines little but e, is a measurement of e, such as a meter reading.
	reading := 20*finer.distinct() > 19*len(finer.ranks) && e.bits > 0.6*(finer.bits-finer.entropy)
	return reading || e.entropy >= 0.75*finer.entropy
}

// highest returns the first of the entities whose score is about the best.
func highest(entities []*entity) *entity {
	top := 0.0
	for _, e := range entities {
		top = max(top, e.score())
	}
	return entities[slices.IndexFunc(entities, func(e *entity) bool { return e.score() >= 0.92*top })]
}

func (e *entity) reason(schema *column.Schema) string {
	values := fmt.Sprintf("%d values in the first %d rows", e.distinct(), len(e.ranks))
	if len(e.dependents) == 0 {
		return "the column most like an identifier, with " + values
	}
	var columns []int
	for _, d := range e.dependents {
		columns = append(columns, d.index)
	}
	return "it has " + values + ", and fixes " + list(namesOf(schema, columns))
}

// list joins names for a sentence.
func list(names []string) string {
	const most = 6
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
