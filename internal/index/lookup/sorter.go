package lookup

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

const (
	// entryCost is an entry's size in memory, twice over for the radix sort.
	entryCost = 32
	// sourceCost is about what a run takes while it is being merged.
	sourceCost = 128 << 10
)

// Sorter sorts entries within a memory budget, spilling compressed runs. It is
// not safe for concurrent use.
type Sorter struct {
	spool            *wire.Spool
	capacity, fanIn  int
	entries, scratch []Entry
	// levels[i] holds the spilled runs that have been merged i times.
	levels [][][]Fence
}

// NewSorter returns a sorter that takes about memory bytes.
func NewSorter(spool *wire.Spool, memory int64) *Sorter {
	return &Sorter{spool: spool, capacity: int(max(memory/entryCost, pageEntries)), fanIn: int(max(memory/sourceCost/2, 8))}
}

// Add records that a row group holds the codes. Groups must come in order.
func (s *Sorter) Add(codes []uint64, group uint32) error {
	for _, code := range codes {
		if len(s.entries) == s.capacity {
			if err := s.spill(); err != nil {
				return err
			}
		}
		if len(s.entries) == cap(s.entries) {
			s.entries = append(make([]Entry, 0, min(s.capacity, max(256, 4*len(s.entries)))), s.entries...)
		}
		s.entries = append(s.entries, Entry{code, group})
	}
	return nil
}

func (s *Sorter) spill() error {
	s.sort()
	out := pager{write: s.spool.Add}
	for _, e := range s.entries {
		out.add(e)
	}
	out.flush()
	s.entries = s.entries[:0]
	for level := 0; ; level++ {
		if level == len(s.levels) {
			s.levels = append(s.levels, nil)
		}
		if s.levels[level] = append(s.levels[level], out.fences); len(s.levels[level]) < s.fanIn {
			return s.spool.Err
		}
		s.entries, s.scratch, out = nil, nil, pager{write: s.spool.Add}
		if err := merge(context.Background(), &out, s.sources(nil, s.levels[level])); err != nil {
			return err
		}
		s.levels[level] = nil
	}
}

// sort orders the entries by code. It is stable, so groups stay in order.
func (s *Sorter) sort() {
	const digitBits, digitMask = 11, 1<<11 - 1
	if cap(s.scratch) < len(s.entries) {
		s.scratch = make([]Entry, cap(s.entries))
	}
	var varying uint64
	for _, e := range s.entries {
		varying |= e.Code ^ s.entries[0].Code
	}
	for shift := 0; shift < 64; shift += digitBits {
		if varying>>shift&digitMask == 0 {
			continue
		}
		var starts [digitMask + 2]int
		for _, e := range s.entries {
			starts[e.Code>>shift&digitMask+1]++
		}
		for i := range digitMask {
			starts[i+1] += starts[i]
		}
		sorted := s.scratch[:len(s.entries)]
		for _, e := range s.entries {
			digit := e.Code >> shift & digitMask
			sorted[starts[digit]] = e
			starts[digit]++
		}
		s.entries, s.scratch = sorted, s.entries
	}
}

func (s *Sorter) sources(dst []*Source, runs [][]Fence) []*Source {
	var page []byte
	read := func(f Fence) (_ []byte, err error) {
		page, err = s.spool.Append(page[:0], f.Extent)
		return page, err
	}
	for _, fences := range runs {
		dst = append(dst, &Source{Fences: fences, Read: read, Groups: MaxGroups})
	}
	return dst
}

// Sources ends the sort, and returns what [Write] merges.
func (s *Sorter) Sources() []*Source {
	s.sort()
	sources := []*Source{{entries: s.entries}}
	for _, runs := range s.levels {
		sources = s.sources(sources, runs)
	}
	s.entries, s.scratch, s.levels = nil, nil, nil
	return sources
}
