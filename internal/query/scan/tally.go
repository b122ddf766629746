package scan

import (
	"maps"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/column"
)

// Tally records the files, stripes and row groups whose data some scans of one
// table read, each once however often it was read. The zero value is ready, a
// nil one records nothing, and it is safe for concurrent use.
type Tally struct {
	mu      sync.Mutex
	stripes map[stripeID][]bool
	columns map[string]bool
}

type stripeID struct {
	// Another engine may write a path again.
	path, version string
	number        int
}

// Counts are a tally's totals. GroupsSeen is the row groups of the stripes that
// the source did not rule out.
type Counts struct{ Files, Stripes, Groups, GroupsSeen int }

func (t *Tally) ask(schema *column.Schema, r Request) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.columns == nil {
		t.columns = map[string]bool{}
	}
	for _, c := range slices.Concat(r.Columns, r.Filter.Columns()) {
		t.columns[schema.Fields[c].Name] = true
	}
}

// Columns returns, in order of name, those that a scan was asked to give or to test.
func (t *Tally) Columns() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.columns))
}

func (t *Tally) open(s Stripe, groups int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stripes == nil {
		t.stripes = map[stripeID][]bool{}
	}
	if id := (stripeID{s.File.Path, s.File.Version, s.Number}); t.stripes[id] == nil {
		t.stripes[id] = make([]bool, groups)
	}
}

func (t *Tally) read(s Stripe, groups []int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	read := t.stripes[stripeID{s.File.Path, s.File.Version, s.Number}]
	for _, g := range groups {
		read[g] = true
	}
}

// Counts returns the totals so far.
func (t *Tally) Counts() Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	var c Counts
	files := map[string]bool{}
	for id, groups := range t.stripes {
		before := c.Groups
		for _, read := range groups {
			if c.GroupsSeen++; read {
				c.Groups++
			}
		}
		if c.Groups > before {
			c.Stripes, files[id.path] = c.Stripes+1, true
		}
	}
	c.Files = len(files)
	return c
}
