package sortplan

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// profile is a flat column of a sample, with each value replaced by its rank.
type profile struct {
	index  int // in the schema
	vector *column.Vector
	// ranks count from 0 in sort order. Null, if there is any, is rank 0.
	ranks  []int32
	counts []int32 // of each rank
	nulls  int
	// entropy is in bits a row.
	entropy float64
	// chance is the probability that two rows hold the same value.
	chance float64
}

func (p *profile) distinct() int { return len(p.counts) }

// profileColumns returns a profile for each column, which is nil for a nested one.
func profileColumns(ctx context.Context, batch *column.Batch, threads int) ([]*profile, error) {
	profiles := make([]*profile, len(batch.Columns))
	sorters := make([]sortkey.Sorter, workers(threads))
	err := parallel(ctx, threads, len(profiles), func(worker, c int) error {
		if v := batch.Columns[c]; !v.Type.Nested() {
			profiles[c] = newProfile(c, v, &sorters[worker])
		}
		return nil
	})
	return profiles, err
}

func newProfile(index int, v *column.Vector, sorter *sortkey.Sorter) *profile {
	p := &profile{index: index, vector: v, ranks: make([]int32, v.Len)}
	order := sorter.Sort(nil, v.Len, []sortkey.Column{{Vector: v}})
	for i, row := range order {
		if i == 0 || sortkey.Compare(v, int(order[i-1]), v, int(row)) != 0 {
			p.counts = append(p.counts, 0)
		}
		p.ranks[row] = int32(len(p.counts) - 1)
		p.counts[len(p.counts)-1]++
	}
	if v.Len > 0 && v.IsNull(int(order[0])) {
		p.nulls = int(p.counts[0])
	}
	rows := float64(max(v.Len, 1))
	p.entropy = entropyBits(p.counts) / rows
	for _, count := range p.counts {
		p.chance += float64(count) * float64(count) / (rows * rows)
	}
	return p
}

// entropyBits returns the bits that an ideal code needs for all the counted symbols.
func entropyBits(counts []int32) float64 {
	var total, sum float64
	for _, count := range counts {
		total += float64(count)
		if count > 1 {
			sum += float64(count) * math.Log2(float64(count))
		}
	}
	if total == 0 {
		return 0
	}
	return total*math.Log2(total) - sum
}

// flat returns the profiles that vary and are not of partition columns.
func flat(profiles []*profile, f fixed) []*profile {
	return slices.DeleteFunc(slices.Clone(profiles), func(p *profile) bool {
		return p == nil || p.distinct() < 2 || f.isPartition(p.index)
	})
}

// richest keeps the profiles with the most entropy, in their order. Their number is limited, since
// each is tested against every other.
func richest(profiles []*profile) []*profile {
	const most = 1024
	if len(profiles) <= most {
		return profiles
	}
	slices.SortStableFunc(profiles, func(a, b *profile) int { return cmp.Compare(b.entropy, a.entropy) })
	return slices.SortedFunc(slices.Values(profiles[:most]), func(a, b *profile) int { return a.index - b.index })
}

func workers(threads int) int {
	if threads > 0 {
		return threads
	}
	return runtime.GOMAXPROCS(0)
}

// parallel calls do for each task from 0 to n-1. No two calls at once have the same worker.
func parallel(ctx context.Context, threads, n int, do func(worker, task int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	count := min(workers(threads), n)
	for worker := range count {
		group.Go(func() error {
			for task := worker; task < n; task += count {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := do(worker, task); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
