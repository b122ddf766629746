package pipeline

import "github.com/orcsmith/orcsmith/internal/base/budget"

const (
	// chunksPerReader is the memory of a reading worker, in chunks: its input, its rows and its dictionaries.
	chunksPerReader = 6
	maxSampleMemory = 32 << 20
)

func sampleMemory(b budget.Budget) int64 { return min(b.Memory/16, maxSampleMemory) }

// sortMemory is what reading and sampling leave. Once they end, their share and
// some of the sorter's are free for the open stripe and the index.
func sortMemory(b budget.Budget) int64 {
	return max(b.Buffers()-sampleMemory(b)-int64(chunksPerReader*b.ChunkBytes()*b.Threads), b.Memory/4)
}

// maxStripe is the largest stripe that fits, as one stays in memory until it ends.
func maxStripe(b budget.Budget) int64 { return b.Buffers() / 2 }

// parallelRanges returns how many ranges of keys to write at once, for about so many
// bytes in all. One range keeps a few threads busy, and each ends with a file that may be small.
func parallelRanges(b budget.Budget, bytes, fileSize, stripeSize int64) int {
	const threadsPerRange = 4
	return int(max(1, min(int64(b.Threads/threadsPerRange), bytes/fileSize, b.Buffers()/16/stripeSize)))
}
