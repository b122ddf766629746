package snapshot

import (
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// GuardFolder has the conditions of holds, and the hashes of erased values.
const GuardFolder = Root + "guards/"

// Guards are what the table must keep, and what it must keep out. A rollback leaves them as they are.
type Guards struct {
	Holds  []Hold   `json:"holds,omitempty"`
	Erased []Erased `json:"erased,omitempty"`
	// Erasure is the first snapshot that cannot hold an erased value, or 0.
	Erasure int64 `json:"erasure,omitempty"`
	// Unpurged is set while the objects of earlier snapshots may still hold one.
	Unpurged bool `json:"unpurged,omitempty"`
}

// Hold keeps the rows that match its condition.
type Hold struct {
	Name   string    `json:"name"`
	Reason string    `json:"reason,omitempty"`
	Time   time.Time `json:"time"`
	// Columns are the present names of those that the condition tests, in order of first mention.
	Columns []string `json:"columns,omitempty"`
	// Printed are the places in Columns of those that LIKE tests, which sees a value as it is printed.
	Printed []int `json:"printed,omitempty"`
	// Object has the condition, which may list many values.
	Object string `json:"object"`
}

// Erased are the values of one column that loads must drop.
type Erased struct {
	// Columns are the column's names, the present one last. A late file may still use an earlier one.
	Columns []string `json:"columns"`
	// Object has the values' keyed hashes.
	Object string `json:"object"`
}

// Column returns the column's present name.
func (e Erased) Column() string { return e.Columns[len(e.Columns)-1] }

// MarkErasure records that this snapshot takes out erased values, which earlier ones still have.
func (s *Snapshot) MarkErasure() { s.Erasure, s.Unpurged = s.Number, true }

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
func (s *Snapshot) Objects() []string { return append(s.Content.Objects(), s.objects()...) }

// Follow returns the guards with the names that their columns have under another definition.
// It is a conflict if a hold would cover other rows there, or if erased values would no longer be known.
func (g Guards) Follow(before, after *layout.Definition) (_ Guards, err error) {
	g.Holds, g.Erased = slices.Clone(g.Holds), slices.Clone(g.Erased)
	for i := range g.Holds {
		if g.Holds[i], err = g.Holds[i].Follow(before, after); err != nil {
			return Guards{}, err
		}
	}
	for i, erased := range g.Erased {
		was, now, stays := successor(before, after, erased.Column())
		if stays && respells(was.Type, now.Type) {
			return Guards{}, fault.Conflict("values were erased from %q, and as %s they could not be kept out; nothing was changed: keep the column's type", was.Name, now.Type)
		}
		if stays && now.Name != erased.Column() {
			others := slices.DeleteFunc(slices.Clone(erased.Columns), func(name string) bool { return name == now.Name })
			g.Erased[i].Columns = append(others, now.Name)
		}
	}
	return g, nil
}

// respells reports whether a column's values would have other hashes in another type.
func respells(was, now *column.Type) bool {
	return (was.Kind == column.Binary) != (now.Kind == column.Binary) || layout.IsTime(now) && !layout.IsTime(was)
}

// Follow is [Guards.Follow] for one hold.
func (h Hold) Follow(before, after *layout.Definition) (Hold, error) {
	h.Columns = slices.Clone(h.Columns)
	for i, name := range h.Columns {
		var harm string
		if h.Columns[i], harm = follow(before, after, name, slices.Contains(h.Printed, i)); harm != "" {
			return Hold{}, fault.Conflict("hold %q tests %q, which would %s; nothing was changed: keep the column as it is, or add a hold that does without it and release this one", h.Name, name, harm)
		}
	}
	return h, nil
}

// follow returns the next name of a column or a derived partition, or why a test of it would change its meaning.
func follow(before, after *layout.Definition, name string, printed bool) (next, harm string) {
	if at := before.PartitionIndex(name); at >= 0 && before.Partitions[at].Derived() {
		was := before.Partitions[at]
		if was.Column, harm = follow(before, after, was.Column, false); harm == "" && !slices.Contains(after.Partitions, was) {
			harm = "no longer be the same partition"
		}
		return name, harm
	}
	switch was, now, stays := successor(before, after, name); {
	case !stays:
		return "", "go"
	case family(was.Type) != family(now.Type), printed && !printsAlike(was.Type, now.Type):
		return "", "become " + now.Type.String()
	case layout.IsTime(was.Type) && before.Clock() != after.Clock():
		return "", "be in another time zone"
	default:
		return now.Name, ""
	}
}

func successor(before, after *layout.Definition, name string) (was, now layout.Column, stays bool) {
	from := slices.IndexFunc(before.Columns, func(c layout.Column) bool { return strings.EqualFold(c.Name, name) })
	if from < 0 {
		return was, now, false
	}
	was = before.Columns[from]
	to := after.ColumnWithID(was.ID)
	if to < 0 {
		return was, now, false
	}
	return was, after.Columns[to], true
}

// family is equal for the types whose values a condition compares alike.
func family(t *column.Type) column.Kind {
	switch t.Kind {
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt, column.Float, column.Double:
		return column.Decimal
	case column.Varchar:
		return column.String
	case column.Date:
		return column.Timestamp
	default:
		return t.Kind
	}
}

// printsAlike is for two types of one family. 5 is 5.0 once its column has fractions.
func printsAlike(a, b *column.Type) bool {
	isWhole := func(t *column.Type) bool {
		return family(t) == column.Decimal && t.Layout() != column.LayoutFloat && t.Scale == 0
	}
	return a.Equal(b) || a.Layout() == column.LayoutBytes || isWhole(a) && isWhole(b)
}
