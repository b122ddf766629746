package optimize

import "sync"

// tally passes on a run's progress, one call at a time.
type tally struct {
	mu   sync.Mutex
	now  Progress
	tell func(Progress)
}

func (t *tally) start(todo []*partition, tell func(Progress)) {
	t.now.TotalPartitions, t.tell = len(todo), tell
	for _, p := range todo {
		t.now.TotalBytes += p.inputBytes()
	}
}

func (t *tally) add(partitions int, bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A batch that another writer overtakes is done twice.
	t.now.Partitions, t.now.Bytes = min(t.now.Partitions+partitions, t.now.TotalPartitions), min(t.now.Bytes+bytes, t.now.TotalBytes)
	t.tell(t.now)
}

// endBatch counts a whole batch, including what tasks did elsewhere and what was not read.
func (t *tally) endBatch(before Progress, batch []*partition) {
	var bytes int64
	for _, p := range batch {
		bytes += p.inputBytes()
	}
	t.now = before
	t.add(len(batch), bytes)
}
