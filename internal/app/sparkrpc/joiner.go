package sparkrpc

import (
	"cmp"
	"sync"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

const (
	// A batch is small if it is below both of these.
	smallRows, smallBytes = 4096, 256 << 10
	// longestWait keeps a reader that wants few rows from waiting for the end of a long scan.
	longestWait = 20 * time.Millisecond
)

// joiner passes batches on, and joins the small ones. A lookup gives a few rows for each
// partition, and Python pays as much for those as for thousands.
type joiner struct {
	emit func(*column.Batch) error
	rows int64

	mu      sync.Mutex
	pending *column.Batch
	bytes   int64
	timer   *time.Timer
	err     error
}

func newJoiner(schema *column.Schema, emit func(*column.Batch) error) *joiner {
	return &joiner{emit: emit, pending: column.NewBatch(schema)}
}

func (j *joiner) add(b *column.Batch) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rows += int64(b.Len)
	size := int64(smallBytes)
	if b.Len < smallRows {
		size = scan.Size(b) + coded.Bytes(b)
	}
	if size >= smallBytes {
		if j.flush(); j.err == nil {
			j.err = j.emit(b)
		}
		return j.err
	}
	if j.pending.Len == 0 {
		j.timer = time.AfterFunc(longestWait, func() {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.flush()
		})
	}
	j.pending.AppendRange(b, 0, b.Len)
	if j.bytes += size; j.pending.Len >= smallRows || j.bytes >= smallBytes {
		j.flush()
	}
	return j.err
}

func (j *joiner) flush() {
	if j.pending.Len > 0 && j.err == nil {
		j.timer.Stop()
		j.err = j.emit(j.pending)
		j.pending.Reset()
		j.bytes = 0
	}
}

// finish takes the outcome of the scan, and returns the first error. Nothing is emitted after it.
func (j *joiner) finish(err error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.err = cmp.Or(j.err, err)
	j.flush()
	return j.err
}
