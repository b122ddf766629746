package extsort

import "github.com/orcsmith/orcsmith/internal/base/simd"

// detach gives the page its own copy of the size bytes that it was opened on, so that
// the packer can reuse them.
func (p *page) detach(size int) {
	room := arena(make([]byte, size))
	var columns []*narrow
	for i := range p.vectors {
		v := &p.vectors[i]
		for _, n := range []*narrow{&v.first, &v.second} {
			// Offsets, being one more than the rows, may have a further block.
			if len(n.places) == (blocksOf(p.rows)+1)*placeBytes {
				columns = append(columns, n)
			} else {
				room.moveNarrow(n)
			}
		}
		room.moveRest(v)
	}
	room.interleave(columns, blocksOf(p.rows))
}

// arena is the unused rest of a buffer that is handed out in slices.
type arena []byte

func (a *arena) take(n int) []byte {
	b := (*a)[:n:n]
	*a = (*a)[n:]
	return b
}

func (a *arena) clone(b []byte) []byte { return append(a.take(len(b))[:0], b...) }

func (a *arena) moveNarrow(n *narrow) { n.places, n.data = a.clone(n.places), a.clone(n.data) }

// moveRest moves all of a vector but its own integers.
func (a *arena) moveRest(v *packed) {
	v.valid, v.data = a.clone(v.valid), a.clone(v.data)
	for i := range v.children {
		child := &v.children[i]
		a.moveNarrow(&child.first)
		a.moveNarrow(&child.second)
		// Only the dictionaries of nested values are in the page's bytes.
		if a.moveRest(child); child.dict != nil {
			child.dict.Data = a.clone(child.dict.Data)
		}
	}
}

// interleave fills the arena with the columns' blocks, placing blocks of the same rows
// side by side. A unit takes a few rows of every column from each of hundreds of
// pages, and translating that many scattered addresses costs more than reading the
// rows.
func (a *arena) interleave(columns []*narrow, blocks int) {
	stride := len(columns) * placeBytes
	places, data, size := a.take(blocks*stride), []byte(*a), 0
	for b := range blocks {
		for c, n := range columns {
			from, collapsed := n.place(b)
			to, _ := n.place(b + 1)
			putPlace(places[b*stride+c*placeBytes:], size, collapsed)
			size += copy(data[size:], n.data[from:to])
		}
	}
	for c, n := range columns {
		n.places, n.stride, n.data = places[c*placeBytes:], stride, data[:size+simd.Padding]
	}
}
