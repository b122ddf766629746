package edit

import (
	"cmp"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// This file works out what a new definition means for the rows and files.

func (r *redefinition) sameFolders() bool {
	return slices.EqualFunc(r.old.Partitions, r.next.Partitions, func(was, now layout.Partition) bool {
		was.Column = cmp.Or(r.surviving([]string{was.Column})...)
		return was == now
	})
}

// movesRows reports whether a row may belong in another folder than before.
func (r *redefinition) movesRows() bool {
	return !r.sameFolders() || slices.ContainsFunc(r.next.Partitions, func(p layout.Partition) bool {
		was, now := r.typesOf(p.Column)
		respelled := was.Scale != now.Scale || (was.Kind == column.Date) != (now.Kind == column.Date)
		return !r.keepsValues(p.Column) || r.rezones() && layout.IsTime(now) || !p.Derived() && respelled
	})
}

func (r *redefinition) rezones() bool { return r.old.Clock() != r.next.Clock() }

// typesOf returns the old and the new type of a column of next.
func (r *redefinition) typesOf(name string) (was, now *column.Type) {
	at := slices.IndexFunc(r.next.Columns, func(c layout.Column) bool { return c.Name == name })
	return r.old.Columns[r.from[at]].Type, r.next.Columns[at].Type
}

// keepsValues reports whether a column of next has the values that it had, and so their order.
func (r *redefinition) keepsValues(name string) bool {
	was, now := r.typesOf(name)
	return widen.Holds(now, was)
}

func (r *redefinition) rekeys() bool {
	return cmp.Or(r.surviving([]string{r.old.Key})...) != r.next.Key
}

// needsPlan reports whether the old order was chosen for another key, and the user gave none.
func (r *redefinition) needsPlan() bool { return r.rekeys() && r.asked.Sort == nil }

// mayHaveDuplicates reports whether rows that did not compete before may now have one record key.
func (r *redefinition) mayHaveDuplicates() bool {
	changed := func(name string) bool { return !r.keepsValues(name) || r.rezones() }
	return len(r.next.RecordKey) > 0 &&
		(r.asked.RecordKey != nil || r.asked.Precombine != "" || r.movesRows() || slices.ContainsFunc(r.next.RecordKey, changed))
}

// reordersKeys reports whether the files of a partition must be cut anew.
func (r *redefinition) reordersKeys() bool {
	return r.rekeys() || r.next.Key != "" && !r.keepsValues(r.next.Key)
}

// outdated returns a test of whether a file must be written again, given its schema.
func (r *redefinition) outdated() func(file *column.Schema) bool {
	order := r.surviving(r.old.Sort)
	resorted := len(r.next.Sort) > len(order) || !slices.Equal(order[:len(r.next.Sort)], r.next.Sort)
	if resorted || r.movesRows() || r.reordersKeys() || r.next.Layout != r.old.Layout || r.next.StripeSize != r.old.StripeSize {
		return func(*column.Schema) bool { return true }
	}
	var changed []string
	for _, was := range r.old.Columns {
		at := r.survivor(was.Name)
		if at < 0 {
			changed = append(changed, was.Name)
			continue
		}
		now := r.next.Columns[at]
		if now.Name != was.Name || !now.Type.Equal(was.Type) || r.rezones() && clock.Holds(now.Type, column.Timestamp) ||
			slices.Contains(r.next.Bloom, now.Name) && !slices.Contains(r.old.Bloom, was.Name) {
			changed = append(changed, was.Name)
		}
	}
	table := r.old.Schema()
	return func(file *column.Schema) bool {
		return slices.ContainsFunc(changed, func(name string) bool { return segment.Field(file, table, name) >= 0 })
	}
}
