package encode

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// subset writes some rows of a child. In a vector a child has a row for each of
// its parent's, but ORC stores only those where the parent has a value for it.
type subset struct {
	column *Column
	rows   []int32
	copy   *column.Vector
}

func newSubsets(parent *Column) []subset {
	subsets := make([]subset, len(parent.children))
	for i, child := range parent.children {
		subsets[i] = subset{column: child, copy: column.NewVector(child.typ)}
	}
	return subsets
}

func (u *subset) write(s *Scratch, v *column.Vector, rows []int32) error {
	u.copy.Reset()
	u.copy.AppendRows(v, rows)
	return u.column.Write(s, u.copy)
}

type structs struct {
	children []subset
	rows     []int32
}

func (e *structs) streams() []*stream { return nil }

func (e *structs) write(s *Scratch, v *column.Vector) error {
	if len(v.Valid) == 0 {
		for i, child := range e.children {
			if err := child.column.Write(s, v.Children[i]); err != nil {
				return err
			}
		}
		return nil
	}
	e.rows = e.rows[:0]
	for row := range v.Len {
		if !v.IsNull(row) {
			e.rows = append(e.rows, int32(row))
		}
	}
	for i := range e.children {
		if err := e.children[i].write(s, v.Children[i], e.rows); err != nil {
			return err
		}
	}
	return nil
}

type unions struct {
	variants []subset
	tags     byteStream
}

func (e *unions) streams() []*stream { return []*stream{&e.tags.stream} }

func (e *unions) write(s *Scratch, v *column.Vector) error {
	for i := range e.variants {
		e.variants[i].rows = e.variants[i].rows[:0]
	}
	for row, tag := range v.Tags[:v.Len] {
		if v.IsNull(row) {
			continue
		}
		if int(tag) >= len(e.variants) {
			return fault.Data("a union of %d variants has the tag %d", len(e.variants), tag)
		}
		e.variants[tag].rows = append(e.variants[tag].rows, int32(row))
	}
	e.tags.write(s, dense(&s.bytes, v.Tags[:v.Len], v.Valid))
	for i := range e.variants {
		if err := e.variants[i].write(s, v.Children[i], e.variants[i].rows); err != nil {
			return err
		}
	}
	return nil
}

// lists encodes lists and maps.
type lists struct {
	c       *Column
	lengths *intStream
}

func (e *lists) streams() []*stream { return []*stream{&e.lengths.stream} }

func (e *lists) write(s *Scratch, v *column.Vector) error {
	lengths := resize(&s.ints, v.Len)[:0]
	for row := range v.Len {
		length := int64(v.Offsets[row+1] - v.Offsets[row])
		switch {
		case length < 0 || length > 0 && v.IsNull(row):
			return fault.Data("a list's offsets go backwards, or give elements to a null row")
		case !v.IsNull(row):
			lengths = append(lengths, length)
		}
	}
	e.c.group.observeInts(lengths)
	e.lengths.write(s, lengths)

	const maxPiece = 1 << 16 // bounds the scratch space, however long the lists
	for i, child := range e.c.children {
		for from, end := int(v.Offsets[0]), int(v.Offsets[v.Len]); from < end; from += maxPiece {
			if err := child.Write(s, v.Children[i].Slice(from, min(from+maxPiece, end))); err != nil {
				return err
			}
		}
	}
	return nil
}
