package audit

import (
	"cmp"
	"fmt"
	"slices"
)

// Span is the snapshots from First to Last. It is empty if Last is less.
type Span struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

func (s Span) length() int64 { return s.Last - s.First + 1 }

func (s Span) has(number int64) bool { return s.First <= number && number <= s.Last }

func (s Span) String() string {
	if s.First == s.Last {
		return fmt.Sprintf("entry %d", s.First)
	}
	return fmt.Sprintf("entries %d to %d", s.First, s.Last)
}

func anyHas(spans []Span, number int64) bool {
	return slices.ContainsFunc(spans, func(s Span) bool { return s.has(number) })
}

// union returns the same numbers in order, in as few spans as can be.
func union(lists ...[]Span) (all []Span) {
	spans := slices.Concat(lists...)
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	for _, s := range spans {
		if last := len(all) - 1; last >= 0 && s.First-1 <= all[last].Last {
			all[last].Last = max(all[last].Last, s.Last)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// without returns the parts of s that are in none of the others.
func (s Span) without(others ...[]Span) (rest []Span) {
	for _, other := range union(others...) {
		if before := (Span{s.First, min(s.Last, other.First-1)}); before.length() > 0 {
			rest = append(rest, before)
		}
		s.First = max(s.First, min(other.Last, s.Last)+1)
	}
	if s.length() > 0 {
		rest = append(rest, s)
	}
	return rest
}
