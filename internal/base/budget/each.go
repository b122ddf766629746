package budget

import (
	"sync"
	"sync/atomic"
)

// Each calls work for the items from 0 to n-1, on up to so many threads, of which the caller's is number 0.
func Each(threads, n int, work func(thread, item int)) {
	var taken atomic.Int64
	run := func(thread int) {
		for item := int(taken.Add(1)) - 1; item < n; item = int(taken.Add(1)) - 1 {
			work(thread, item)
		}
	}
	var helpers sync.WaitGroup
	for thread := 1; thread < min(threads, n); thread++ {
		helpers.Go(func() { run(thread) })
	}
	run(0)
	helpers.Wait()
}
