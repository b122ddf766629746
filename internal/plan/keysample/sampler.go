// Package keysample draws a bounded sample of whole keys from a stream of batches.
//
// A uniform sample of rows shows most keys once, which hides what depends on
// them. So the sampler keeps every row of the keys with the lowest hashes. Two
// rules handle keys that are too large for that. One key fills at most a quarter
// of the sample, and is thinned by the hash of a second column, which keeps that
// column's groups whole. And a smaller sample across all keys finds those that
// hold much of the input, so that they get their share whatever their hash.
//
// Which rows are kept depends on the rows alone, not on the order in which
// batches are added or samplers merged, as long as the byte budget is not reached.
package keysample

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/column"
)

const (
	maxRows  = 20_000
	minRows  = 256
	maxCells = 1 << 20
	// The sampler holds up to this many times the sample's bytes: the sample across
	// keys, the head, and rows that have been dropped but not yet freed.
	overhead = 5
)

// Input is a batch with what the sampler must know about it.
type Input[T comparable] struct {
	// Tag is equal only for batches of one schema.
	Tag   T
	Batch *column.Batch
	// Key and Within number the key's column and the one that thins a large key.
	// Either is -1 if the batch has none.
	Key, Within int
	// Arrival is the position of the first row in the input. Each row has its own.
	Arrival int64
}

// Piece holds sampled rows of one tag.
type Piece[T comparable] struct {
	Tag   T
	Batch *column.Batch
}

// Entry is a sampled row.
type Entry struct {
	Key, Within uint64 // hashes
	Arrival     int64
	Piece, Row  int32
}

// State is all that a sampler has gathered.
type State[T comparable] struct {
	Pieces  []Piece[T]
	Entries []Entry
	// Head holds the first rows of the input, if it was asked for.
	Head        Piece[T]
	HeadArrival int64
	// Total counts the rows offered.
	Total int64
	// Target is the number of rows wanted in the sample.
	Target int
}

// limits are the highest hashes that may still enter the sample. They only ever fall.
type limits struct {
	key    uint64            // of whole keys
	within uint64            // of the sample across keys
	capped map[uint64]uint64 // the limit of Within for each key that is too large
}

func (l *limits) wholeKeys(key, within uint64) bool {
	if key > l.key {
		return false
	}
	if len(l.capped) == 0 {
		return true
	}
	limit, capped := l.capped[key]
	return !capped || within <= limit
}

// Sampler gathers a sample. It is safe for concurrent use.
type Sampler[T comparable] struct {
	budget   int64
	keepHead bool
	limits   atomic.Pointer[limits]
	scratch  sync.Pool

	mu      sync.Mutex
	state   State[T]
	trimmed int // entries after the last trim
}

type scratch struct {
	keys, withins []uint64
	rows          []int32
	entries       []Entry
}

// New returns a sampler that holds about budget bytes at most. With keepHead it
// also keeps the first rows of the input.
func New[T comparable](budget int64, keepHead bool) *Sampler[T] {
	s := &Sampler[T]{budget: budget, keepHead: keepHead}
	s.state.Target, s.state.HeadArrival = maxRows, math.MaxInt64
	s.scratch.New = func() any { return new(scratch) }
	s.limits.Store(&limits{key: math.MaxUint64, within: math.MaxUint64})
	return s
}

// Add offers the rows of a batch, and keeps no reference to it.
func (s *Sampler[T]) Add(in Input[T]) {
	// A large batch is added in steps, so that the limits tighten before all of it is copied.
	step := s.rowsWithinBudget(in.Batch)
	if s.keepHead {
		s.offerHead(in)
	}
	for from := 0; from < in.Batch.Len; from += step {
		s.addRows(in, from, min(from+step, in.Batch.Len))
	}
}

func (s *Sampler[T]) offerHead(in Input[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in.Batch.Len == 0 || in.Arrival >= s.state.HeadArrival {
		return
	}
	rows := make([]int32, min(in.Batch.Len, s.rowsWithinBudget(in.Batch)))
	for i := range rows {
		rows[i] = int32(i)
	}
	s.state.Head, s.state.HeadArrival = Piece[T]{in.Tag, column.NewBatch(in.Batch.Schema)}, in.Arrival
	copyRows(s.state.Head.Batch, in.Batch, rows)
}

func (s *Sampler[T]) addRows(in Input[T], from, to int) {
	buf := s.scratch.Get().(*scratch)
	defer s.scratch.Put(buf)
	buf.keys = values(buf.keys, in.Batch, in.Key, from, to)
	buf.withins = values(buf.withins, in.Batch, in.Within, from, to)
	buf.rows, buf.entries = buf.rows[:0], buf.entries[:0]

	limit := s.limits.Load()
	for i, value := range buf.keys {
		key, arrival := Mix(value), in.Arrival+int64(from+i)
		// The high bits keep groups of the second column together, and the low bits
		// split a group that is itself too large.
		within := Mix(uint64(arrival))
		if group := buf.withins[i]; group != 0 {
			within = Mix(key^group)&^math.MaxUint32 | within>>32
		}
		if within <= limit.within || limit.wholeKeys(key, within) {
			buf.entries = append(buf.entries, Entry{Key: key, Within: within, Arrival: arrival})
			buf.rows = append(buf.rows, int32(from+i))
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Total += int64(to - from)
	if len(buf.rows) > 0 {
		s.state.store(in, buf.rows, buf.entries)
		s.trimIfGrown()
	}
}

// Merge adds what another sampler gathered from other rows. It takes the state over.
func (s *Sampler[T]) Merge(other State[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := &s.state
	state.Total += other.Total
	state.Target = min(state.Target, other.Target)
	if other.Head.Batch != nil && other.HeadArrival < state.HeadArrival {
		state.Head, state.HeadArrival = other.Head, other.HeadArrival
	}
	for _, e := range other.Entries {
		e.Piece += int32(len(state.Pieces))
		state.Entries = append(state.Entries, e)
	}
	state.Pieces = append(state.Pieces, other.Pieces...)
	s.trimIfGrown()
}

func (s *Sampler[T]) trimIfGrown() {
	stored := 0
	for _, piece := range s.state.Pieces {
		stored += batchMemory(piece.Batch)
	}
	// Rows may be far larger than those from which the target was set.
	if int64(stored) > s.budget*(overhead-1)/overhead {
		s.trim()
		s.state.compact()
	} else if len(s.state.Entries) > max(s.trimmed*4/3, minRows) {
		s.trim()
	}
}

// State returns what the sampler holds, for Merge. The sampler must not be used again.
func (s *Sampler[T]) State() State[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim()
	s.state.compact()
	return s.state
}

// rowsWithinBudget returns the size of a sample of rows like those of the batches.
func (s *Sampler[T]) rowsWithinBudget(batches ...*column.Batch) int {
	rows, bytes, columns := 0, 1, 1
	for _, batch := range batches {
		rows, bytes, columns = rows+batch.Len, bytes+batchMemory(batch), max(columns, len(batch.Columns))
	}
	fit := float64(s.budget) / overhead / (float64(bytes) / float64(max(rows, 1)))
	return int(max(min(maxRows, float64(max(maxCells/columns, minRows)), fit), 16))
}

// trim tightens the limits until the sample has its target size, and drops the
// entries beyond them.
func (s *Sampler[T]) trim() {
	state := &s.state
	var batches []*column.Batch
	stored := 0
	for _, piece := range state.Pieces {
		batches, stored = append(batches, piece.Batch), stored+piece.Batch.Len
	}
	state.Target = min(state.Target, s.rowsWithinBudget(batches...))
	if state.Total > int64(state.Target) {
		limit := tighten(*s.limits.Load(), state.Entries, state.Target)
		s.limits.Store(limit)
		state.Entries = slices.DeleteFunc(state.Entries, func(e Entry) bool {
			return e.Within > limit.within && !limit.wholeKeys(e.Key, e.Within)
		})
	}
	s.trimmed = len(state.Entries)
	if stored > 2*len(state.Entries) {
		state.compact()
	}
}

// tighten returns the limits that leave target rows of whole keys, and half as
// many across keys.
func tighten(limit limits, entries []Entry, target int) *limits {
	withins := make([]uint64, 0, len(entries))
	sizes := make(map[uint64]int, len(entries)/8)
	for _, e := range entries {
		if e.Within <= limit.within {
			withins = append(withins, e.Within)
		}
		if e.Key <= limit.key {
			sizes[e.Key]++
		}
	}
	if len(withins) >= target/2 {
		limit.within = nth(withins, target/2-1)
	}

	perKey := target / min(max(len(sizes), 1), 4)
	large := map[uint64][]uint64{}
	rows := 0
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		if sizes[key] >= perKey {
			large[key] = nil
		}
		if rows += min(sizes[key], perKey); rows >= target {
			if len(sizes) >= 4 {
				limit.key = key
			}
			break
		}
	}
	limit.capped = make(map[uint64]uint64, len(large))
	if len(large) > 0 {
		for _, e := range entries {
			if list, ok := large[e.Key]; ok {
				large[e.Key] = append(list, e.Within)
			}
		}
		for key, list := range large {
			limit.capped[key] = nth(list, perKey-1)
		}
	}
	return &limit
}

// nth returns the value that sorting would put at position n, and reorders values.
// They are hashes, so any pivot will do.
func nth(values []uint64, n int) uint64 {
	for {
		pivot, below, above := values[len(values)/2], 0, len(values)
		for i := 0; i < above; {
			switch v := values[i]; {
			case v < pivot:
				values[i], values[below] = values[below], v
				i, below = i+1, below+1
			case v > pivot:
				above--
				values[i], values[above] = values[above], v
			default:
				i++
			}
		}
		switch {
		case n < below:
			values = values[:below]
		case n >= above:
			values, n = values[above:], n-above
		default:
			return pivot
		}
	}
}
