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

func (r *room) measure(wanted int64) error {
	start := time.Now()
	files, err := eventfile.List(r.dir)
	if err != nil {
		return err
	}
	r.used = 0
	for _, file := range files {
		r.used += file.Size()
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
