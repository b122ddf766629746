// Package budget turns the limits that a user gives, or leaves out, into the
// memory and the threads that a run may use.
package budget

import (
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	fallbackMemory = 1 << 30
	// memoryPerThread is the least with which one more thread is worth having.
	memoryPerThread = 24 << 20
	// codeMemory is what the program's file takes once it is mapped.
	codeMemory = 46 << 20
	// runtimeMemory is what the runtime, the codecs and the store's buffers take.
	runtimeMemory = 16 << 20
	// Below leastLimit the program would do little but collect garbage.
	leastLimit         = 48 << 20
	minChunk, maxChunk = 64 << 10, 8 << 20
)

// WideColumns is the most columns of a table that is not wide. A few megabytes of a wide
// table hold so few rows that a dictionary for each column takes more than it saves.
const WideColumns = 512

// BatchOverhead is what a batch of a wide table takes apart from its values. For any
// other table it is too little to count.
func BatchOverhead(columns int) int {
	const bytesPerVector = 384
	if columns <= WideColumns {
		return 0
	}
	return bytesPerVector * columns
}

// Budget is what one run may use. It has the fields of table.Resources, so that
// one converts to the other.
type Budget struct {
	Memory  int64 `json:"memory"`
	Threads int   `json:"threads"`
	// SpillDir holds what does not fit in memory. Empty means the system's temporary folder.
	SpillDir string `json:"spill_dir,omitempty"`
}

// WithDefaults fills in what is zero: half of the memory of the machine or of its
// container, and every core. It lowers the threads to what the memory can feed.
func (b Budget) WithDefaults() Budget {
	if b.Memory <= 0 {
		b.Memory = AvailableMemory() / 2
	}
	if b.Threads <= 0 {
		b.Threads = runtime.GOMAXPROCS(0)
	}
	b.Threads = int(min(int64(b.Threads), max(1, b.Memory/memoryPerThread)))
	return b
}

// AvailableMemory is that of the machine, or of its container.
func AvailableMemory() int64 {
	available, err := memlimit.FromSystem()
	if err != nil {
		available = 2 * fallbackMemory
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	return int64(available)
}

// ChunkBytes is how much input one thread should parse at a time.
func (b Budget) ChunkBytes() int {
	return int(min(max(b.Memory/32/int64(b.Threads), minChunk), maxChunk))
}

// DecodeBytes is what one thread may hold of the dictionaries and blocks of an ORC or Parquet file.
func (b Budget) DecodeBytes() int64 { return b.Memory / 4 / int64(b.Threads) }

// RuntimeLimit is the limit for Go's runtime that keeps the process within the budget.
// The runtime may pass it a little while it collects.
func (b Budget) RuntimeLimit() int64 { return max(b.Memory-b.Memory/32-codeMemory, leastLimit) }

// Buffers is what the run's own buffers may take. The rest is for the program, and
// for garbage between collections.
func (b Budget) Buffers() int64 {
	return max(b.Memory-b.Memory/8-codeMemory-runtimeMemory, b.Memory*2/5)
}
