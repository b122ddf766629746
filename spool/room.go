package spool

import (
	"fmt"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/disk"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
)

const (
	// A writer measures the folder again when it has written this share of the limit.
	sharesOfRoom = 64
	// A full folder is measured for at most this share of the time, however often it is tried.
	sharesOfTime = 10
	// A file below this share of the limit is not worth closing early.
	sharesOfSmallFile = 1024
)

// room keeps a folder within its limit, without a word between the processes that write to it.
type room struct {
	dir   string
	limit int64
	// used is what the folder held when it was measured, and credit what may still be written unmeasured.
	used, credit int64
	fullUntil    time.Time
}

func (r *room) take(size int64) error {
	if size > r.credit && (r.used+size <= r.limit || !time.Now().Before(r.fullUntil)) {
		if err := r.measure(size); err != nil {
			return err
		}
	}
	if size > r.credit {
		return fmt.Errorf("%w: %s holds %d bytes, and the limit is %d (MaxBytes): see that orcsmith forward is shipping it", ErrFull, r.dir, r.used, r.limit)
	}
	r.credit -= size
	return nil
}

// needs reports whether an open file should make way. Otherwise the open files of many
// writers could fill the folder with events that were shipped long ago. It changes nothing.
func (r *room) needs(fileSize int64) bool {
	if fileSize < r.limit/sharesOfSmallFile {
		return false
	}
	used, err := folderBytes(r.dir)
	return err == nil && used > r.limit/2
}

func folderBytes(dir string) (sum int64, _ error) {
	files, err := eventfile.List(dir)
	for _, file := range files {
		sum += file.Size()
	}
	return sum, err
}

func (r *room) measure(wanted int64) (err error) {
	start := time.Now()
	if r.used, err = folderBytes(r.dir); err != nil {
		return err
	}
	r.credit, r.fullUntil = min(r.limit-r.used, max(wanted, r.limit/sharesOfRoom)), time.Time{}
	if wanted > r.credit {
		r.fullUntil = start.Add(sharesOfTime * time.Since(start))
	}
	return nil
}

func explainFull(err error) error {
	if disk.IsFull(err) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}
