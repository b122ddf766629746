package optimize

import (
	"cmp"
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/storage"
)

// Once rows are sorted, a field that the key fixes is stored once for each key. So is one that is fixed by a
// finer entity, such as a subscriber's session. This file finds such fields.

// entity is a field, with those that it fixes.
type entity struct {
	field int
	fixes []bool
	// repeats is the share of rows that repeat an earlier one's value.
	repeats float64
}

// bytesIn returns the bytes of the fields that the entity fixes.
func (e entity) bytesIn(t trial) (bytes float64) {
	for field, fixed := range e.fixes {
		if fixed {
			bytes += t.fields[field]
		}
	}
	return bytes
}

// hashedRows has a hash of each value, by field and then by row.
type hashedRows [][]uint64

// hashFirstRows returns up to so many hashes. The first rows of sorted files are whole keys.
func (g *group) hashFirstRows(ctx context.Context, store storage.Store, most int64) (hashedRows, error) {
	hashes := make(hashedRows, len(g.schema.Fields))
	var hasher vectorHasher
	return hashes, g.visitRows(ctx, store, most/int64(len(hashes))+1, func(batch *column.Batch) error {
		for field := range hashes {
			hashes[field] = append(hashes[field], hasher.members(batch.Columns[field:field+1], batch.Len)...)
		}
		return nil
	})
}

// entity finds the fields that hardly ever differ between rows that agree in the given one.
func (h hashedRows) entity(by int) entity {
	const hardlyEver, leastEvidence = 0.02, 8
	var pairs [][2]int
	rows, last := len(h[by]), map[uint64]int{}
	for row, value := range h[by] {
		if earlier, seen := last[value]; seen {
			pairs = append(pairs, [2]int{earlier, row})
		}
		last[value] = row
	}
	e := entity{field: by, fixes: make([]bool, len(h)), repeats: float64(len(pairs)) / float64(rows)}
	for field, values := range h {
		var differing, byChance float64
		for _, pair := range pairs {
			if values[pair[0]] != values[pair[1]] {
				differing++
			}
			if values[pair[0]] != values[(pair[0]+rows/2)%rows] {
				byChance++
			}
		}
		// Even rare changes are no longer the entity's if they come near the number of its values.
		e.fixes[field] = byChance >= leastEvidence && differing < byChance*min(hardlyEver, float64(len(last))/float64(len(pairs))/4)
	}
	return e
}

// entities returns the key, and the finer entity that saves the most. That one fixes nothing if there is none.
func (h hashedRows) entities(key int, t trial) (coarse, fine entity) {
	const mostTried = 16
	coarse, fine = h.entity(key), entity{field: key, fixes: make([]bool, len(h))}
	var free []int
	for field, fixed := range coarse.fixes {
		if !fixed && field != key {
			free = append(free, field)
		}
	}
	slices.SortStableFunc(free, func(a, b int) int { return cmp.Compare(t.fields[b], t.fields[a]) })
	for _, field := range free[:min(len(free), mostTried)] {
		e := h.entity(field)
		withinKey := e.fixes[key]
		for other := range e.fixes {
			e.fixes[other] = e.fixes[other] && !coarse.fixes[other]
		}
		if withinKey && e.repeats*e.bytesIn(t) > fine.repeats*fine.bytesIn(t) {
			fine = e
		}
	}
	return coarse, fine
}
