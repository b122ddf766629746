// Package rowcode gives rows dense codes, in order of first appearance. Rows with equal values
// share a code, and a null equals a null. Joins, groups and comparisons of tables rest on it.
package rowcode

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/reuse"
	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// Absent is the code of a row that [Table.Find] does not know.
const Absent = -1

const initialSlots = 64

// Table is a hash table of rows. Every call gives it columns of the same types. The zero value
// is empty. It is not safe for concurrent use.
type Table struct {
	// SignedZeros tells the float -0 from 0. Set it before the first call.
	SignedZeros bool

	coder
	// A slot has the high half of a row's hash, and then its code plus one.
	slots []uint64
	// rows has the words of each row, by code.
	rows  []uint64
	count int

	// ends has a bit for each row that differs from the next, and heads the rows that differ from the one before.
	ends, listEnds  []byte
	heads, firsts   []int32
	hashes          []uint64
	runCodes, codes []int32
	collapsed       []int64
}

// Len returns the number of codes.
func (t *Table) Len() int { return t.count }

// Memory returns the bytes that the table holds for its rows.
func (t *Table) Memory() int64 { return int64(8*(len(t.slots)+cap(t.rows)) + t.textMemory()) }

// Add returns the codes of n rows, and the rows whose codes are new. Both last until the next call.
func (t *Table) Add(columns []*column.Vector, n int) (codes, firsts []int32) {
	t.code(columns, n, true)
	return t.expand(n), t.firsts
}

// Find returns the codes of n rows, and adds none. They last until the next call.
func (t *Table) Find(columns []*column.Vector, n int) []int32 {
	t.code(columns, n, false)
	return t.expand(n)
}

// Runs returns the first row of each run of equal ones in the last call.
func (t *Table) Runs() []int32 { return t.heads }

// code looks up only the first row of each run, as sorted columns come in long ones.
func (t *Table) code(columns []*column.Vector, n int, add bool) {
	if t.heads, t.firsts, t.runCodes = t.heads[:0], t.firsts[:0], t.runCodes[:0]; n == 0 {
		return
	}
	if t.slots == nil {
		t.slots = make([]uint64, initialSlots)
	}
	words := t.words(columns, n, add, t.SignedZeros)
	t.findHeads(words, n)
	t.hash(words)
	t.probe(words, n, add)
}

func (t *Table) expand(n int) []int32 {
	if len(t.heads) == n {
		return t.runCodes
	}
	t.codes, t.runCodes = reuse.Sized(t.codes, n+simd.Slack)[:n], slices.Grow(t.runCodes, simd.Slack)
	simd.Expand(t.codes, t.runCodes, t.ends, 0)
	return t.codes
}

func (t *Table) findHeads(words [][]int64, n int) {
	size := (n/64 + 2) * 8
	t.ends, t.listEnds, t.collapsed = reuse.Sized(t.ends, size), reuse.Sized(t.listEnds, size), reuse.Sized(t.collapsed, n)
	clear(t.ends)
	clear(t.listEnds)
	for _, w := range words {
		if w == nil {
			continue
		}
		if simd.Collapse(t.collapsed, t.listEnds, w[:n]) == n {
			copy(t.ends, t.listEnds)
			break
		}
		for i, ends := range t.listEnds {
			t.ends[i] |= ends
		}
	}
	heads, count := reuse.Sized(t.heads, n+1), 1
	t.ends[(n-1)>>3] |= 1 << ((n - 1) & 7)
	heads[0] = 0
	for first := 0; first < n; first += 64 {
		for ends := binary.LittleEndian.Uint64(t.ends[first/8:]); ends != 0; ends &= ends - 1 {
			heads[count] = int32(first + bits.TrailingZeros64(ends) + 1)
			count++
		}
	}
	t.heads = heads[:count-1]
}

// hash sums a term for each word. That of a zero is nothing, so a list of zeros may be left out.
func (t *Table) hash(words [][]int64) {
	t.hashes = reuse.Sized(t.hashes, len(t.heads))
	hashes := t.hashes
	clear(hashes)
	factor := uint64(0x9e3779b97f4a7c15)
	for _, w := range words {
		if factor = factor*0xd1342543de82ef95 + 2; w == nil {
			continue
		}
		for i, row := range t.heads[:len(hashes)] {
			hi, lo := bits.Mul64(uint64(w[row]), factor)
			hashes[i] += (hi ^ lo) * 0xff51afd7ed558ccd
		}
	}
}

func (t *Table) probe(words [][]int64, n int, add bool) {
	width := len(words)
	t.runCodes = reuse.Sized(t.runCodes, len(t.heads))
	for c, w := range words {
		if w == nil {
			words[c] = t.zeros(n)
		}
	}
	for i, row := range t.heads {
		tag, mask := t.hashes[i]>>32, uint64(len(t.slots)-1)
		code := int32(Absent)
		at := tag & mask
	search:
		for ; t.slots[at] != 0; at = (at + 1) & mask {
			slot := t.slots[at]
			if slot>>32 != tag {
				continue
			}
			for c, word := range t.rows[int(uint32(slot)-1)*width:][:width] {
				if word != uint64(words[c][row]) {
					continue search
				}
			}
			code = int32(slot) - 1
			break
		}
		if code == Absent && add {
			code = t.insert(words, row, at, tag)
		}
		t.runCodes[i] = code
	}
}

func (t *Table) insert(words [][]int64, row int32, at, tag uint64) int32 {
	for _, w := range words {
		t.rows = append(t.rows, uint64(w[row]))
	}
	t.count++
	t.slots[at], t.firsts = tag<<32|uint64(t.count), append(t.firsts, row)
	// A small table stays nearly empty, which spares most rows a second look.
	if 2*t.count > len(t.slots) || len(t.slots) < 1<<14 && 8*t.count > len(t.slots) {
		t.grow()
	}
	return int32(t.count - 1)
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]uint64, 2*len(old))
	// There is then room for all rows up to the next growth, where append would copy them several times.
	t.rows = slices.Grow(t.rows, len(t.rows)/t.count*(len(t.slots)/2+1-t.count))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> 32 & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = slot
	}
}
