package guard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Holds are those of one snapshot. Their conditions are read on first use, as most commits take
// out no row. It is safe for concurrent use.
type Holds struct {
	store storage.Store
	holds []snapshot.Hold

	mu         sync.Mutex
	conditions []syntax.Expr
	// bound is by schema, as binding a long list is slow.
	bound map[string]Filters
}

// Filters pass the held rows. They are by the name of their hold.
type Filters map[string]*filter.Node

// OpenHolds returns nil if there is no hold.
func OpenHolds(store storage.Store, holds []snapshot.Hold) *Holds {
	if len(holds) == 0 {
		return nil
	}
	return &Holds{store: store, holds: holds, bound: map[string]Filters{}}
}

// Follow returns the holds under another definition, or why they cannot go there.
func (h *Holds) Follow(before, after *layout.Definition) (*Holds, error) {
	followed, err := snapshot.Guards{Holds: h.holds}.Follow(before, after)
	if err != nil || slices.EqualFunc(followed.Holds, h.holds, func(a, b snapshot.Hold) bool { return slices.Equal(a.Columns, b.Columns) }) {
		return h, err
	}
	return OpenHolds(h.store, followed.Holds), nil
}

func (h *Holds) read(ctx context.Context) error {
	for _, hold := range h.holds[len(h.conditions):] {
		where, err := Condition(ctx, h.store, hold)
		if err != nil {
			return fmt.Errorf("cannot tell which rows hold %q keeps: %w", hold.Name, err)
		}
		h.conditions = append(h.conditions, where)
	}
	return nil
}

// Bind takes the schema of a query.
func (h *Holds) Bind(ctx context.Context, schema *column.Schema) (Filters, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := schema.String()
	if filters, known := h.bound[key]; known {
		return filters, nil
	}
	if err := h.read(ctx); err != nil {
		return nil, err
	}
	filters := Filters{}
	for i, hold := range h.holds {
		f, err := filter.Binder{Schema: schema}.Bind(h.conditions[i])
		if err != nil {
			return nil, fault.Conflict("hold %q would no longer fit the table, so nothing was changed: %s", hold.Name, err.Error())
		}
		filters[hold.Name] = f
	}
	h.bound[key] = filters
	return filters, nil
}

// Named returns the values that the holds ask for with = or IN. It is how a bad record, which has
// no columns to test, is known to be of interest. h may be nil.
func (h *Holds) Named(ctx context.Context) (*Values, error) {
	if h == nil {
		return NewValues(), nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.read(ctx)
	var named []string
	var add func(n *syntax.Node)
	add = func(n *syntax.Node) {
		switch n.Op {
		case syntax.Equal, syntax.In:
			for _, value := range n.Values {
				named = append(named, value.Text)
			}
		case syntax.And, syntax.Or:
			for _, child := range n.Children {
				add(child)
			}
		}
	}
	for _, where := range h.conditions {
		add(where.Root())
	}
	return NewValues().With(named), err
}

// Kept counts the rows that a command left alone because they are held. A row may count for several holds.
type Kept struct {
	Rows   int64            `json:"rows"`
	ByHold map[string]int64 `json:"by_hold"`
}

// Count notes some rows of one hold. It leaves Rows to the caller.
func (k *Kept) Count(hold string, rows int64) {
	if rows == 0 {
		return
	}
	if k.ByHold == nil {
		k.ByHold = map[string]int64{}
	}
	k.ByHold[hold] += rows
}

// Add adds the counts of other rows.
func (k *Kept) Add(more Kept) {
	k.Rows += more.Rows
	for hold, rows := range more.ByHold {
		k.Count(hold, rows)
	}
}

// String is such as `3 held rows (2 for hold "a", 1 for hold "b")`.
func (k Kept) String() string {
	var shares []string
	for _, hold := range slices.Sorted(maps.Keys(k.ByHold)) {
		shares = append(shares, fmt.Sprintf("%s for hold %q", humanize.Comma(k.ByHold[hold]), hold))
	}
	return fmt.Sprintf("%s held %s (%s)", humanize.Comma(k.Rows), english.PluralWord(int(min(k.Rows, 2)), "row", ""), strings.Join(shares, ", "))
}
