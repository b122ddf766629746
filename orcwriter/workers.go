package orcwriter

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/orc/encode"
)

// scratchPool is shared by all writers, since some callers make many small files.
var scratchPool = sync.Pool{New: func() any { return new(encode.Scratch) }}

func getScratch() *encode.Scratch { return scratchPool.Get().(*encode.Scratch) }

// columnWorkers runs one job for each column on a few goroutines.
type columnWorkers struct {
	count int
	// order has the columns, slowest first, so that no worker is left with a long
	// job at the end.
	order []int
	took  []time.Duration
	errs  []error
}

func newColumnWorkers(columns, workers int) columnWorkers {
	c := columnWorkers{count: min(workers, columns), order: make([]int, columns), took: make([]time.Duration, columns), errs: make([]error, columns)}
	for i := range c.order {
		c.order[i] = i
	}
	return c
}

// run returns once all jobs have, with the error of the first column that failed.
func (c *columnWorkers) run(job func(scratch *encode.Scratch, column int) error) error {
	scratches := make([]*encode.Scratch, max(1, c.count))
	for thread := range scratches {
		scratches[thread] = getScratch()
		defer scratchPool.Put(scratches[thread])
	}
	budget.Each(c.count, len(c.order), func(thread, n int) {
		i, start := c.order[n], time.Now()
		c.errs[i] = job(scratches[thread], i)
		c.took[i] = (3*c.took[i] + time.Since(start)) / 4
	})
	if c.count > 1 {
		slices.SortFunc(c.order, func(a, b int) int { return cmp.Compare(c.took[b], c.took[a]) })
	}
	return cmp.Or(c.errs...)
}
