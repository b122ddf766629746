package snapshot

import (
	"slices"
	"time"
)

// GuardFolder has the conditions of holds, and the hashes of erased values.
const GuardFolder = Root + "guards/"

// Guards are what the table must keep, and what it must keep out. A rollback leaves them as they are.
type Guards struct {
	Holds  []Hold   `json:"holds,omitempty"`
	Erased []Erased `json:"erased,omitempty"`
}

// Hold keeps the rows that match its condition.
type Hold struct {
	Name   string    `json:"name"`
	Reason string    `json:"reason,omitempty"`
	Time   time.Time `json:"time"`
	// Object has the condition, which may list many values.
	Object string `json:"object"`
}

// Erased are values that loads must drop, wherever one of the columns has them.
type Erased struct {
	Columns []string `json:"columns"`
	Values  int      `json:"values"`
	// Object has their keyed hashes.
	Object string `json:"object"`
}

// SameAs reports whether both guard the same rows.
func (g Guards) SameAs(other Guards) bool { return slices.Equal(g.objects(), other.objects()) }

func (g Guards) objects() (names []string) {
	for _, hold := range g.Holds {
		names = append(names, hold.Object)
	}
	for _, erased := range g.Erased {
		names = append(names, erased.Object)
	}
	return names
}

// Objects names what the snapshot's content and guards need, apart from data files.
func (s *Snapshot) Objects() []string { return append(s.Content.Objects(), s.Guards.objects()...) }
