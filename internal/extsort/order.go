package extsort

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// Key is one level of an order. A row whose shape lacks the column, or has it
// in a type that cannot be ordered, counts as null.
type Key struct {
	Column string
	// Unit, if set, orders a time by its hour, day or month alone.
	Unit layout.Unit
	// Zone is that of a timestamp column, which is then ordered by its instants. With a
	// Unit, it is where the units of a column of instants begin.
	Zone *clock.Zone
	// Descending reverses the level whole, so nulls come last.
	Descending bool

	arrival bool
}

var byArrival = Key{arrival: true}

// vectorIn returns the position of the key's vector in pages of shape s, or -1.
func (k Key) vectorIn(s *shape.Shape) int {
	if k.arrival {
		return len(s.Forms)
	}
	i := s.Index(k.Column)
	if i < 0 || s.Forms[i].Type.Nested() || k.Unit != layout.Identity && !layout.IsTime(s.Forms[i].Type) {
		return -1
	}
	return i
}

// order is a list of keys bound to one shape, with scratch space. It is not
// safe for concurrent use.
type order struct {
	levels  []level
	columns []sortkey.Column
}

type level struct {
	Key
	vector       int
	row, floored column.Vector
	// sortedDict, if set, is a dictionary whose codes are in the order of its strings.
	sortedDict *column.Strings
}

func newOrder(keys []Key, s *shape.Shape) *order {
	o := &order{levels: make([]level, len(keys))}
	for i, k := range keys {
		o.levels[i] = level{Key: k, vector: k.vectorIn(s)}
	}
	return o
}

// uses reports whether the order reads a page's vector i.
func (o *order) uses(i int) bool {
	for l := range o.levels {
		if o.levels[l].vector == i {
			return true
		}
	}
	return false
}

// sort returns, in dst's buffer, the vectors' rows in order.
func (o *order) sort(sorter *sortkey.Sorter, dst []int32, vectors []*column.Vector, rows int) []int32 {
	o.columns = o.columns[:0]
	for i := range o.levels {
		l := &o.levels[i]
		if l.vector < 0 {
			continue
		}
		v := vectors[l.vector]
		switch {
		case v.Type == digitsType:
			v = rankDigits(&l.floored, v)
		case l.ranks(v) && (l.Unit != layout.Identity || clock.Marked(v)):
			// Without a mark, times are already in the order of their instants.
			v = l.floor(v, 0, rows)
		}
		o.columns = append(o.columns, sortkey.Column{Vector: v, Descending: l.Descending, ByCode: v.Dict != nil && v.Dict == l.sortedDict})
	}
	return sorter.Sort(dst, rows, o.columns)
}

// ranks reports whether the level orders v by other values than its own.
func (l *level) ranks(v *column.Vector) bool {
	return l.Unit != layout.Identity || v.Type.Kind == column.Timestamp && l.Zone.Changes()
}

// floor returns the values by which rows from to to are ordered: their units, or their
// places among the zone's instants.
func (l *level) floor(v *column.Vector, from, to int) *column.Vector {
	if l.Unit == layout.Identity {
		ranks := reuse(&l.floored, v.Type)
		l.Zone.AppendRanks(ranks, v, from, to)
		return ranks
	}
	floored := reuse(&l.floored, arrivalType)
	for i := from; i < to; i++ {
		if v.IsNull(i) {
			floored.AppendNulls(1)
		} else {
			floored.AppendInt(l.Unit.Start(v, i, l.Zone))
		}
	}
	return floored
}

// appendKey appends the bytes that order row i of the vectors.
func (o *order) appendKey(dst []byte, vectors []*column.Vector, i int) []byte {
	for n := range o.levels {
		l := &o.levels[n]
		if l.vector < 0 {
			dst = l.appendKey(dst, nil, 0)
		} else {
			dst = l.appendKey(dst, vectors[l.vector], i)
		}
	}
	return dst
}

// appendPageKey is appendKey for row i of a page.
func (o *order) appendPageKey(dst []byte, p *page, i int) []byte {
	for n := range o.levels {
		l := &o.levels[n]
		var row *column.Vector
		if l.vector >= 0 {
			row = l.rowOf(&p.vectors[l.vector], i)
		}
		dst = l.appendKey(dst, row, 0)
	}
	return dst
}

// rowOf unpacks one row. Searches call it often, mostly for integers.
func (l *level) rowOf(v *packed, i int) *column.Vector {
	if row := &l.row; row.Type == v.typ && len(v.valid)+len(row.Valid) == 0 && v.typ.Layout() == column.LayoutInt {
		row.Ints[0] = v.first.at(i)
	} else {
		v.unpack(reuse(row, v.typ), i, i+1)
	}
	return &l.row
}

var textType = &column.Type{Kind: column.String}

// nullRow stands for a column that a shape lacks.
var nullRow = &column.Vector{Type: arrivalType, Len: 1, Valid: []byte{0}}

func (l *level) appendKey(dst []byte, v *column.Vector, i int) []byte {
	if v == nil {
		v = nullRow
	} else if v.Type == digitsType {
		reuse(&l.floored, digitsType).AppendRange(v, i, i+1)
		v, i = &l.floored, 0
		spellDigits(v, textType)
	} else if l.ranks(v) {
		v, i = l.floor(v, i, i+1), 0
	}
	start := len(dst)
	dst = sortkey.Append(dst, v, i)
	if l.Descending {
		for at := start; at < len(dst); at++ {
			dst[at] = ^dst[at]
		}
	}
	return dst
}
