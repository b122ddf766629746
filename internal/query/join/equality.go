package join

import (
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// equality is a column of each side, whose values must be equal.
type equality struct {
	columns [2]int
	// common holds the values of both.
	common *column.Type
	// padded is set if one is a char, whose trailing spaces do not count.
	padded bool
	// digits marks a side whose text is compared by the number that it spells.
	digits [2]bool
	// zones are those of the two columns. If the columns are times on different
	// clocks, common is an instant.
	zones [2]*clock.Zone
}

func (j *Join) newEquality(columns [2]int) (equality, error) {
	e := equality{columns: columns}
	fields := [2]column.Field{j.schemas[left].Fields[columns[left]], j.schemas[right].Fields[columns[right]]}
	a, b := fields[left].Type, fields[right].Type
	if a.Layout() == column.LayoutTime && b.Layout() == column.LayoutTime {
		if e.zones = [2]*clock.Zone{clock.Of(a), clock.Of(b)}; e.zones[left] != e.zones[right] || a.Kind != b.Kind {
			e.common = &column.Type{Kind: column.Instant}
			return e, nil
		}
	}
	switch {
	case layout.HoldsDigits(a) && holdsBigint(b):
		a, e.digits[left] = bigint, true
	case layout.HoldsDigits(b) && holdsBigint(a):
		b, e.digits[right] = bigint, true
	}
	var ok bool
	if e.common, ok = widen.Join(a, b); !ok || e.common.Nested() {
		return e, j.incomparable(fields)
	}
	e.padded = a.Kind == column.Char || b.Kind == column.Char
	return e, nil
}

var bigint = &column.Type{Kind: column.BigInt}

// holdsBigint reports whether a type and bigint widen to one.
func holdsBigint(t *column.Type) bool {
	_, ok := widen.Join(t, bigint)
	return ok
}

// incomparable names both columns and, if just one is text, the ways to make them alike.
func (j *Join) incomparable(keys [2]column.Field) error {
	fix := ""
	for s, key := range keys {
		text, table := keys[1-s], j.sides[1-s].Table
		if text.Type.Kind != column.String || key.Type.Nested() {
			continue
		}
		asText := "To compare them as text"
		if holdsBigint(key.Type) || key.Type.Layout() == column.LayoutFloat {
			if asText += ", in which '02' and 2 differ"; table != nil {
				fix += fmt.Sprintf("\nTo compare them as numbers, if %s%s holds nothing else:\n  %s",
					prefixes[1-s], text.Name, rewriting(table, "--type", text.Name+"="+key.Type.String()))
			}
		}
		if j.sides[s].Table != nil {
			fix += "\n" + asText + ":\n  " + changing(j.sides[s].Table, "--type", key.Name+"=string")
		}
	}
	return fault.Usage("cannot join left.%s, which is %s, with right.%s, which is %s%s",
		keys[left].Name, keys[left].Type, keys[right].Name, keys[right].Type, fix)
}

// changing returns the command that gives a table the settings of some flags.
// Another engine's files are never changed, so for those it makes a copy.
func changing(t *scan.Table, flags ...string) string {
	if t.Definition.Adopted {
		return rewriting(t, flags...)
	}
	return fault.Command(append([]string{"orcsmith", "alter", t.Store.Location()}, flags...)...)
}

// rewriting is changing for what alter refuses, such as dropping leading zeros.
func rewriting(t *scan.Table, flags ...string) string {
	words := []string{"orcsmith", "rewrite", t.Store.Location(), "--to", t.Store.Location(), "--overwrite"}
	if t.Definition.Adopted {
		words = []string{"orcsmith", "rewrite", t.Store.Location(), "--to", t.Store.Location() + "-copy"}
	}
	return fault.Command(append(words, flags...)...)
}

// values returns a side's column in the common type, using spare if it must convert.
func (e *equality) values(side int, v, spare *column.Vector) (*column.Vector, error) {
	if spare.Reset(); e.digits[side] {
		v = filter.NumbersOf(v)
	}
	switch {
	case e.common.Kind == column.Instant:
		return clock.Convert(v, e.zones[side], e.common, nil), nil
	case e.padded:
		widen.AppendUnpadded(spare, v)
		return spare, nil
	case v.Type.Equal(e.common):
		return v, nil
	}
	return spare, widen.Append(spare, v)
}

// keyMaker gives a side's rows one value each, which is equal only for rows that match.
type keyMaker struct {
	*input
	equalities    []equality
	spare, values []*column.Vector
	joined        *column.Vector
	text          []byte
}

func (j *Join) newKeyMaker(in *input) *keyMaker {
	k := &keyMaker{input: in, equalities: j.equalities, values: make([]*column.Vector, len(j.equalities))}
	for _, e := range j.equalities {
		k.spare = append(k.spare, column.NewVector(e.common))
	}
	k.joined = column.NewVector(&column.Type{Kind: column.Binary})
	return k
}

// keys returns the values for a batch of the side's columns. They last until the next call.
func (k *keyMaker) keys(b *column.Batch) (_ *column.Vector, err error) {
	for i := range k.equalities {
		if k.values[i], err = k.equalities[i].values(k.side, b.Columns[k.compared[i]], k.spare[i]); err != nil {
			return nil, err
		}
	}
	if len(k.values) == 1 {
		return k.values[0], nil
	}
	k.joined.Reset()
	for row := range b.Len {
		if slices.ContainsFunc(k.values, func(v *column.Vector) bool { return v.IsNull(row) }) {
			k.joined.AppendNulls(1)
			continue
		}
		k.text = k.text[:0]
		for _, v := range k.values {
			k.text = sortkey.Append(k.text, v, row)
		}
		k.joined.AppendBytes(k.text)
	}
	return k.joined, nil
}

// onClockOf returns a test of in's key, given one that is written on the other side's clock.
func (j *Join) onClockOf(in *input, test *filter.Node) *filter.Node {
	zones := j.equalities[0].zones
	return test.Shifted(zones[1-in.side], zones[in.side])
}
