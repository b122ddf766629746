package pipeline

import (
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	fallbackMemory = 1 << 30
	// memoryPerThread is the least with which one more thread is worth having.
	memoryPerThread = 24 << 20
	// codeMemory is what the program's file takes once it is mapped.
	codeMemory = 32 << 20
	// runtimeMemory is what the runtime, the codecs and the store's buffers take.
	runtimeMemory = 16 << 20
	// Below leastLimit the program would do little but collect garbage.
	leastLimit         = 64 << 20
	minChunk, maxChunk = 64 << 10, 8 << 20
	// chunksPerReader is the memory of a reading worker, in chunks.
	chunksPerReader = 3
	maxSampleMemory = 32 << 20
)

// Budget is the memory and the threads of one run.
type Budget struct {
	Memory  int64 `json:"memory"`
	Threads int   `json:"threads"`
}

// NewBudget fills in what is zero: half of the memory of the machine or of its
// container, and every core. It lowers the threads to what the memory can feed.
func NewBudget(memory int64, threads int) Budget {
	if memory <= 0 {
		memory = availableMemory() / 2
	}
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return Budget{Memory: memory, Threads: int(min(int64(threads), max(1, memory/memoryPerThread)))}
}

func availableMemory() int64 {
	available, err := memlimit.FromSystem()
	if err != nil {
		available = 2 * fallbackMemory
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		available = min(available, limit)
	}
	return int64(available)
}

// ChunkBytes is how much input a worker of the feed should turn into one chunk.
func (b Budget) ChunkBytes() int {
	return int(min(max(b.Memory/32/int64(b.Threads), minChunk), maxChunk))
}

// RuntimeLimit is the limit for Go's runtime that keeps the process within the budget.
func (b Budget) RuntimeLimit() int64 { return max(b.Memory-codeMemory, leastLimit) }

// live is what the run's own buffers may take. The rest is for the program, and
// for garbage between collections.
func (b Budget) live() int64 { return max(b.Memory-b.Memory/8-codeMemory-runtimeMemory, b.Memory/2) }

func (b Budget) sampleMemory() int64 { return min(b.Memory/16, maxSampleMemory) }

// sortMemory is what reading and sampling leave. Once they end, their share and
// some of the sorter's hold the open stripe and the index.
func (b Budget) sortMemory() int64 {
	return max(b.live()-b.sampleMemory()-int64(chunksPerReader*b.ChunkBytes()*b.Threads), b.Memory/4)
}

// maxStripe is the largest stripe that fits, as one is held whole until it ends.
func (b Budget) maxStripe() int64 { return b.live() / 2 }

// lanes returns how many ranges of about bytes in all to write at once. One lane
// keeps a few threads busy, and each ends with a file that may be small.
func (b Budget) lanes(bytes, fileSize, stripeSize int64) int {
	const threadsPerLane = 4
	return int(max(1, min(int64(b.Threads/threadsPerLane), bytes/fileSize, b.live()/16/stripeSize)))
}
