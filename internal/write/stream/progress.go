package stream

import (
	"maps"
	"sync"
	"time"

	"github.com/orcsmith/orcsmith/internal/input/kafka"
)

// The sides on which a stream can be held up.
const (
	brokerSide = iota
	storeSide
)

// progress is what a stream last heard from each side.
type progress struct {
	report func(lag map[int32]int64)

	mu     sync.Mutex
	topic  kafka.Topic
	stored positions
	// failing says since when each side has, if it does.
	failing [2]time.Time
}

func (p *progress) noteTopic(topic kafka.Topic) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.topic = topic
	p.reportLag()
}

func (p *progress) noteStored(stored positions) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stored = stored
	p.reportLag()
}

func (p *progress) reportLag() {
	if p.stored != nil {
		p.report(p.lagOf(p.stored))
	}
}

// lagAfter returns the offsets that a table will lack once it has taken the batch.
func (p *progress) lagAfter(stored positions, batch []stretch) (sum int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	stored = maps.Clone(stored)
	for _, s := range batch {
		stored[s.partition] = s.to
	}
	for _, lag := range p.lagOf(stored) {
		sum += lag
	}
	return sum
}

func (p *progress) lagOf(stored positions) map[int32]int64 {
	lag := make(map[int32]int64, len(p.topic.Partitions))
	for partition, held := range p.topic.Partitions {
		// The table may have been read later than the topic.
		held.End = max(held.End, stored[partition].offset)
		next, _ := resume(stored[partition], p.topic.ID, held)
		lag[partition] = max(held.Stable-next.offset, 0)
	}
	return lag
}

// failed returns how long a side has been failing.
func (p *progress) failed(side int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failing[side].IsZero() {
		p.failing[side] = time.Now()
	}
	return time.Since(p.failing[side])
}

func (p *progress) recovered(side int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failing[side] = time.Time{}
}
