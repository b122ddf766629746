package stream

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// recordOverhead is about what a message takes apart from its bytes, from the fetch to the parser.
const recordOverhead = 300

// stretch is all the records of a partition between two positions.
type stretch struct {
	partition int32
	// The table must have reached from, or messages would be skipped.
	from, to position
	records  []*kgo.Record
}

// after returns what is left of the stretch for a table that has reached a position.
func (s stretch) after(stored position) stretch {
	switch {
	case stored.compare(s.to) >= 0:
		s.to, s.records = stored, nil
	case stored.life == s.to.life:
		at, _ := slices.BinarySearchFunc(s.records, stored.offset, func(r *kgo.Record, offset int64) int { return cmp.Compare(r.Offset, offset) })
		s.records = s.records[at:]
	}
	s.from = stored
	return s
}

// head returns the stretch of the first n records.
func (s stretch) head(n int) stretch {
	s.records, s.to = s.records[:n], s.to.past(s.records[n-1])
	return s
}

func (p position) past(r *kgo.Record) position {
	p.offset, p.epoch = r.Offset+1, r.LeaderEpoch
	return p
}

func weight(records []*kgo.Record) (bytes int64) {
	for _, r := range records {
		bytes += int64(recordOverhead + len(r.Key) + len(r.Value))
		for _, h := range r.Headers {
			bytes += int64(len(h.Key) + len(h.Value))
		}
	}
	return bytes
}

// buffer holds the messages that have been fetched and are not yet known to be in the table.
type buffer struct {
	// commitBytes are written while as much again is fetched.
	commitBytes int64
	// ready is signalled when a commit should not wait for its time, and room when bytes have left.
	ready, room chan struct{}

	mu        sync.Mutex
	stretches map[int32]*stretch
	bytes     int64
}

func newBuffer(commitBytes int64) *buffer {
	return &buffer{commitBytes: commitBytes, ready: make(chan struct{}, 1), room: make(chan struct{}, 1), stretches: make(map[int32]*stretch)}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// open starts on a partition that the table has up to stored. next is later only across a gap.
func (b *buffer) open(partition int32, stored, next position) {
	b.close(partition)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stretches[partition] = &stretch{partition: partition, from: stored, to: next}
}

// close forgets a partition. Whoever reads it next starts from the table.
func (b *buffer) close(partition int32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.stretches[partition]; s != nil {
		b.bytes -= weight(s.records)
		delete(b.stretches, partition)
		signal(b.room)
	}
}

// next returns the position of the message that an open partition expects.
func (b *buffer) next(partition int32) (_ position, open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.stretches[partition]; s != nil {
		return s.to, true
	}
	return position{}, false
}

// add extends a partition's stretch to a position, with the records before it.
func (b *buffer) add(partition int32, records []*kgo.Record, to position) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.stretches[partition]
	if s == nil {
		return
	}
	// A rival may have taken the table past some of them.
	more := stretch{to: to, records: records}.after(s.to)
	s.records, s.to = append(s.records, more.records...), more.to
	if b.bytes += weight(more.records); b.bytes >= b.commitBytes {
		signal(b.ready)
	}
}

func (b *buffer) size() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes
}

// awaitRoom returns once more may be fetched.
func (b *buffer) awaitRoom(ctx context.Context) error {
	for b.size() >= 2*b.commitBytes && ctx.Err() == nil {
		select {
		case <-b.room:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// peek returns the stretches for one commit. If they are too large, each gives a like share.
func (b *buffer) peek() (batch []stretch, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, partition := range slices.Sorted(maps.Keys(b.stretches)) {
		s := *b.stretches[partition]
		if n := int64(len(s.records))*b.commitBytes/max(b.bytes, 1) + 1; n < int64(len(s.records)) {
			s, more = s.head(int(n)), true
		}
		batch = append(batch, s)
	}
	return batch, more
}

// release drops what the table has.
func (b *buffer) release(stored positions) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for partition, s := range b.stretches {
		if stored[partition].compare(s.from) <= 0 {
			continue
		}
		rest := s.after(stored[partition])
		b.bytes -= weight(s.records[:len(s.records)-len(rest.records)])
		// The old array would keep its records alive.
		rest.records = append([]*kgo.Record(nil), rest.records...)
		*s = rest
	}
	select {
	case <-b.ready:
	default:
	}
	if signal(b.room); b.bytes >= b.commitBytes {
		signal(b.ready)
	}
}
