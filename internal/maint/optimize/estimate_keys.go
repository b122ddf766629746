package optimize

import (
	"math"
	"sort"

	"github.com/orcsmith/orcsmith/column"
)

// keyGrowth is how the number of distinct keys grows over a group's first rows.
type keyGrowth struct {
	// marks has the count after each batch.
	marks []keyMark
}

type keyMark struct{ rows, keys float64 }

// counter returns a function that takes the batches in order. It counts exactly at first, and
// then an ever smaller share of the hashes, so that it needs little memory.
func (k *keyGrowth) counter(field int) visitor {
	const mostHashes = 1 << 17
	var hasher vectorHasher
	seen, highest := map[uint64]struct{}{}, uint64(math.MaxUint64)
	now, weight := keyMark{}, 1.0
	k.marks = []keyMark{now}
	return func(batch *column.Batch) error {
		before := len(seen)
		for _, hash := range hasher.members(batch.Columns[field:field+1], batch.Len) {
			if hash = mix(hash, seed); hash <= highest {
				seen[hash] = struct{}{}
			}
		}
		now = keyMark{now.rows + float64(batch.Len), now.keys + weight*float64(len(seen)-before)}
		if k.marks = append(k.marks, now); len(seen) > mostHashes {
			highest, weight = highest/2, weight*2
			for hash := range seen {
				if hash > highest {
					delete(seen, hash)
				}
			}
		}
		return nil
	}
}

// reach returns the number of rows that were counted.
func (k *keyGrowth) reach() float64 { return k.marks[len(k.marks)-1].rows }

// count returns the number of keys in those rows.
func (k *keyGrowth) count() float64 { return k.marks[len(k.marks)-1].keys }

// at returns the keys in so many rows, which may be more than were counted.
func (k *keyGrowth) at(rows float64) float64 {
	if rows > k.reach() {
		return k.beyond(rows)
	}
	i := max(1, sort.Search(len(k.marks), func(i int) bool { return k.marks[i].rows >= rows }))
	low, high := k.marks[i-1], k.marks[i]
	return low.keys + (high.keys-low.keys)*(rows-low.rows)/(high.rows-low.rows)
}

// beyond goes on from the last three doublings of the rows. With each doubling the rate of new keys falls
// by some factor. That factor is squared each time if keys are drawn evenly from a fixed set, stays
// the same if they have a long tail, and nears 1 if they come and go.
func (k *keyGrowth) beyond(rows float64) float64 {
	n := k.reach()
	rate := func(end float64) float64 { return (k.at(end) - k.at(end/2) + 1) / (end / 2) }
	fall, earlier := max(0, math.Log(rate(n/2)/rate(n))), math.Log(rate(n/4)/rate(n/2))
	quickening := 2.0
	if earlier > 0 {
		quickening = min(2, fall/earlier)
	}
	// Rows that seem to have shown nearly all keys may have shown only those that were active, so some keep coming.
	const steepest = 0.9
	keys, now, most := k.at(n), rate(n), max(fall, steepest)
	for ; n < rows; n *= 2 {
		fall = min(fall*quickening, most)
		now *= math.Exp(-fall)
		keys += now * n * min(1, math.Log2(rows/n))
	}
	return min(keys, rows)
}

// unlike reports whether keys clearly repeat more or less often than the other's.
func (k *keyGrowth) unlike(other *keyGrowth) bool {
	const clearly = 0.25
	differ := func(a, b float64) bool { return math.Abs(a-b) > clearly*max(a, b)+3*math.Sqrt(a+b) }
	rows, keys, expected := k.reach(), k.count(), other.at(k.reach())
	return differ(keys, expected) || differ(rows-keys, rows-expected)
}
