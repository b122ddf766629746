package keysample

import (
	"cmp"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/column"
)

// Result is a finished sample.
type Result struct {
	// Rows are in arrival order.
	Rows *column.Batch
	// Head is nil unless it was asked for.
	Head  *column.Batch
	Total int64
	// TopKeyShare estimates the share of all rows that the most frequent key has.
	TopKeyShare float64
}

// Finish returns the sample in one schema. Convert returns a piece's rows in that
// schema. The sampler must not be used again.
func (s *Sampler[T]) Finish(schema *column.Schema, convert func(Piece[T]) (*column.Batch, error)) (Result, error) {
	state := s.State()
	entries, topShare := choose(state, s.limits.Load())
	result := Result{Rows: column.NewBatch(schema), Total: state.Total, TopKeyShare: topShare}

	all := column.NewBatch(schema)
	var starts []int32
	for _, piece := range state.Pieces {
		batch, err := convert(piece)
		if err != nil {
			return Result{}, err
		}
		starts = append(starts, int32(all.Len))
		all.AppendRange(batch, 0, batch.Len)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Arrival, b.Arrival) })
	rows := make([]int32, len(entries))
	for i, e := range entries {
		rows[i] = starts[e.Piece] + e.Row
	}
	result.Rows.AppendRows(all, rows)

	var err error
	if state.Head.Batch != nil {
		result.Head, err = convert(state.Head)
	}
	return result, err
}

// choose returns whole keys, and rows of the heavy keys in proportion to their
// share of the input.
func choose[T comparable](state State[T], limit *limits) (chosen []Entry, topShare float64) {
	whole, across := map[uint64]int{}, map[uint64]int{}
	acrossRows := 0
	for _, e := range state.Entries {
		if limit.wholeKeys(e.Key, e.Within) {
			whole[e.Key]++
		}
		if e.Within <= limit.within {
			across[e.Key]++
			acrossRows++
		}
	}
	if acrossRows == 0 {
		return state.Entries, 0
	}
	topShare = float64(slices.Max(slices.Collect(maps.Values(across)))) / float64(acrossRows)
	if int64(len(state.Entries)) == state.Total {
		return state.Entries, topShare
	}

	heavy := heavyKeys(state, limit, whole, across, acrossRows)
	heavyRows := 0
	for key := range heavy {
		heavyRows += across[key]
	}
	lightWanted := state.Target
	if heavyRows > 0 {
		lightWanted = acrossRows - heavyRows
	}
	lastKey, lightRows := uint64(0), 0
	for _, key := range slices.Sorted(maps.Keys(whole)) {
		if !heavy[key] && lightRows < lightWanted {
			lastKey, lightRows = key, lightRows+whole[key]
		}
	}
	for _, e := range state.Entries {
		if heavy[e.Key] && e.Within <= limit.within || !heavy[e.Key] && e.Key <= lastKey && limit.wholeKeys(e.Key, e.Within) {
			chosen = append(chosen, e)
		}
	}
	return chosen, topShare
}

// heavyKeys returns the keys that have far more rows than the usual key, and many compared with the
// sample. A sample of whole keys would miss them or be swamped by them.
func heavyKeys[T comparable](state State[T], limit *limits, whole, across map[uint64]int, acrossRows int) map[uint64]bool {
	// Fewer rows or groups than these are no evidence of a key's size.
	const leastRows, leastGroups = 16, 4
	rowsPerEntry := float64(state.Total) / float64(acrossRows)
	var sizes []float64
	for key, rows := range whole {
		size := float64(rows)
		if _, capped := limit.capped[key]; capped {
			size = max(size, float64(across[key])*rowsPerEntry)
		}
		sizes = append(sizes, size)
	}
	slices.Sort(sizes)
	least := max(8*sizes[len(sizes)/2], float64(state.Target)/16)

	groups := map[uint64]map[uint64]bool{}
	for _, e := range state.Entries {
		if rows := across[e.Key]; e.Within <= limit.within && rows >= leastRows && float64(rows)*rowsPerEntry > least {
			if groups[e.Key] == nil {
				groups[e.Key] = map[uint64]bool{}
			}
			groups[e.Key][e.Within>>32] = true
		}
	}
	heavy := map[uint64]bool{}
	for key, seen := range groups {
		if len(seen) >= leastGroups {
			heavy[key] = true
		}
	}
	return heavy
}
