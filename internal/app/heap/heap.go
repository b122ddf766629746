// Package heap tunes Go's garbage collector for the orcsmith command. Importing it
// affects the whole process, so no library package may.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/table"
)

const (
	// A lookup allocates about 10 MB in all, and would spend a third of its time on
	// collections that start at 4 MB. So garbage may always grow to leastGarbage.
	leastGarbage, firstHeap = 64 << 20, 4 << 20
	usualPercent            = 100
	// Rows have no pointers and cost little to collect, while fresh memory from the
	// system is slow to get. So commands that keep many rows collect more often.
	bulkPercent = 25
)

var inBulk atomic.Bool

func init() {
	if os.Getenv("GOGC") == "" {
		paceCollector(firstHeap)
	}
}

// paceCollector sets when the next collection starts, and runs again after it.
func paceCollector(live uint64) {
	percent := usualPercent
	if inBulk.Load() {
		percent = bulkPercent
	}
	debug.SetGCPercent(max(percent, int(100*leastGarbage/max(live, firstHeap))))
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceCollector(sample[0].Value.Uint64())
	}, struct{}{})
}

// Limit quickens the garbage collector, and makes it keep to the budget unless
// GOMEMLIMIT is set. It returns the function that undoes both.
func Limit(resources table.Resources) (lift func()) {
	inBulk.Store(true)
	before := debug.SetMemoryLimit(-1)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(budget.Budget(resources).WithDefaults().RuntimeLimit())
	}
	return func() {
		inBulk.Store(false)
		debug.SetMemoryLimit(before)
	}
}
