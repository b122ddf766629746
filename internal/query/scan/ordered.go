package scan

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/orcsmith/orcsmith/column"
)

// headBatches is how many batches the earliest unfinished task may queue, however full the buffer is.
const headBatches = 2

// Ordered runs numbered tasks side by side, and passes on their batches as if
// they had run one after another.
type Ordered struct {
	Schema *column.Schema
	Tasks  int
	// Window is the most tasks under way at once. With Ramp it starts at one and
	// grows as tasks end, for a consumer that may want few rows.
	Window int
	Ramp   bool
	// Reserved bounds what tasks claim with [Output.Reserve], and Buffered the
	// bytes of batches that wait for their turn.
	Reserved, Buffered int64
}

// pipeline is the state of one run. The mutex guards it and every Output.
type pipeline struct {
	Ordered
	memory *semaphore.Weighted

	mu       sync.Mutex
	changed  sync.Cond
	head     int
	buffered int64
	spare    []*column.Batch
	stopped  bool
}

// Output takes the batches of one task.
type Output struct {
	p        *pipeline
	number   int
	turn     <-chan struct{} // closed once all earlier tasks have reserved
	passTurn func()
	reserved int64

	queue []queued
	done  bool
	err   error
}

type queued struct {
	batch *column.Batch
	size  int64
}

// Run calls emit on the caller's goroutine, with a batch that lasts until emit
// returns. It returns the first error in task order, once every task has ended.
func (o Ordered) Run(ctx context.Context, task func(ctx context.Context, i int, out *Output) error, emit func(*column.Batch) error) error {
	p := &pipeline{Ordered: o, memory: semaphore.NewWeighted(o.Reserved)}
	p.changed.L = &p.mu
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer p.update(func() { p.stopped = true })

	var running []*Output
	turn := make(chan struct{})
	close(turn)
	for head := range o.Tasks {
		for i := head + len(running); i < o.Tasks && len(running) < p.window(head); i++ {
			next := make(chan struct{})
			out := &Output{p: p, number: i, turn: turn, passTurn: sync.OnceFunc(func() { close(next) })}
			running, turn = append(running, out), next
			tasks.Go(func() { out.finish(task(ctx, i, out)) })
		}
		if err := running[0].drain(ctx, emit); err != nil {
			return err
		}
		running = running[1:]
	}
	return nil
}

func (p *pipeline) window(ended int) int {
	if p.Ramp {
		return min(1+2*ended, p.Window)
	}
	return p.Window
}

func (p *pipeline) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// Reserve waits until the task may use so much memory, which is then its own
// until it ends. Tasks are served in order, so a later one cannot starve the
// one being consumed. A task may call it once.
func (out *Output) Reserve(ctx context.Context, bytes int64) error {
	<-out.turn
	defer out.passTurn()
	bytes = min(bytes, out.p.Reserved)
	if err := out.p.memory.Acquire(ctx, bytes); err != nil {
		return err
	}
	out.reserved = bytes
	return nil
}

func (out *Output) finish(err error) {
	out.p.memory.Release(out.reserved)
	out.p.update(func() { out.done, out.err = true, err })
	<-out.turn
	out.passTurn()
}

// Batch returns an empty batch to fill and send.
func (out *Output) Batch() *column.Batch {
	p := out.p
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.spare) - 1
	if last < 0 {
		return column.NewBatch(p.Schema)
	}
	b := p.spare[last]
	p.spare = p.spare[:last]
	return b
}

// Send gives a batch away. It waits while too many are ahead of the consumer.
func (out *Output) Send(b *column.Batch) error {
	p, size := out.p, Size(b)
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.stopped && p.buffered+size > p.Buffered && (out.number != p.head || len(out.queue) >= headBatches) {
		p.changed.Wait()
	}
	if p.stopped {
		return context.Canceled
	}
	out.queue = append(out.queue, queued{b, size})
	p.buffered += size
	p.changed.Broadcast()
	return nil
}

// Trade is Send for a batch that the task fills again. It gets empty vectors for those that it gives.
func (out *Output) Trade(b *column.Batch) error {
	sent := out.Batch()
	*sent, *b = *b, *sent
	return out.Send(sent)
}

func (out *Output) drain(ctx context.Context, emit func(*column.Batch) error) error {
	p := out.p
	p.update(func() { p.head = out.number })
	for ctx.Err() == nil {
		next, ok := out.receive()
		if !ok {
			return out.err
		}
		if next.batch.Len > 0 {
			if err := emit(next.batch); err != nil {
				return err
			}
		}
		next.batch.Reset()
		p.update(func() { p.buffered, p.spare = p.buffered-next.size, append(p.spare, next.batch) })
	}
	return ctx.Err()
}

func (out *Output) receive() (next queued, ok bool) {
	out.p.mu.Lock()
	defer out.p.mu.Unlock()
	for len(out.queue) == 0 && !out.done {
		out.p.changed.Wait()
	}
	if len(out.queue) == 0 {
		return queued{}, false
	}
	next, out.queue = out.queue[0], out.queue[1:]
	return next, true
}

// Size returns the bytes that a batch's values take. Dictionaries are shared
// between batches, and not counted.
func Size(b *column.Batch) int64 { return sizeOf(b.Columns) }

func sizeOf(vectors []*column.Vector) int64 {
	size := int64(64)
	for _, v := range vectors {
		size += int64(len(v.Valid) + len(v.Tags) + len(v.Strings.Data) +
			4*(len(v.Nanos)+len(v.Codes)+len(v.Offsets)+len(v.Strings.Offsets)) +
			8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Wide))
		size += sizeOf(v.Children)
	}
	return size
}
