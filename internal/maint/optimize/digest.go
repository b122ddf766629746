package optimize

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
)

// digest describes some rows, whatever their order. It is the sum of a hash of each whole row,
// so it changes if a value moves to another row or column.
type digest struct {
	Rows int64  `json:"rows"`
	Sum  uint64 `json:"sum,string"`
}

func (d digest) String() string { return fmt.Sprintf("%016x", d.Sum) }

func (d *digest) add(other digest) { d.Rows, d.Sum = d.Rows+other.Rows, d.Sum+other.Sum }

// These are arbitrary numbers with well-mixed bits.
const (
	multiplier = 0x9e3779b97f4a7c15
	seed       = 0x243f6a8885a308d3
	nullCode   = 0xb7e151628aed2a6b
)

// mix folds a value into a hash. The result depends on the order of the values.
func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^value, multiplier)
	return high ^ low
}

// digester adds up batches. It is not safe for concurrent use.
type digester struct {
	digest
	rows vectorHasher
}

func (d *digester) observe(batch *column.Batch) {
	for _, hash := range d.rows.members(batch.Columns, batch.Len) {
		d.Sum += mix(hash, seed)
	}
	d.Rows += int64(batch.Len)
}

// vectorHasher gives each value of a column a 64-bit code. It keeps its buffers from batch to batch.
type vectorHasher struct {
	codes    []uint64
	children []vectorHasher
	// entries has the codes of dict's strings.
	dict    *column.Strings
	entries []uint64
}

func (h *vectorHasher) resize(n int) []uint64 {
	h.codes = slices.Grow(h.codes[:0], n)[:n]
	return h.codes
}

func (h *vectorHasher) child(i int) *vectorHasher {
	for len(h.children) <= i {
		h.children = append(h.children, vectorHasher{})
	}
	return &h.children[i]
}

// members returns the codes of n rows that are made of several vectors.
func (h *vectorHasher) members(vectors []*column.Vector, n int) []uint64 {
	rows := h.resize(n)
	for i := range rows {
		rows[i] = seed
	}
	for i, v := range vectors {
		h.child(i).mixInto(rows, v)
	}
	return rows
}

// mixInto folds each row's value into that row's hash.
func (h *vectorHasher) mixInto(rows []uint64, v *column.Vector) {
	if len(rows) == 0 {
		return
	}
	// The commonest cases need no codes in between.
	switch layout := v.Type.Layout(); {
	case layout == column.LayoutInt && len(v.Valid) == 0:
		for i, n := range v.Ints[:len(rows)] {
			rows[i] = mix(rows[i], uint64(n))
		}
	case v.Dict != nil && len(v.Valid) == 0:
		entries := h.hashEntries(v.Dict)
		for i, code := range v.Codes[:len(rows)] {
			rows[i] = mix(rows[i], entries[code])
		}
	default:
		codes := h.values(v, len(rows))
		markNulls(codes, v.Valid)
		for i, code := range codes[:len(rows)] {
			rows[i] = mix(rows[i], code)
		}
	}
}

func markNulls(codes []uint64, valid []byte) {
	if len(valid) == 0 {
		return
	}
	for i, code := range codes {
		keep := -uint64(valid[i>>3] >> (i & 7) & 1)
		codes[i] = code&keep | nullCode&^keep
	}
}

// values returns the codes of the first n rows. Those of nulls mean nothing.
func (h *vectorHasher) values(v *column.Vector, n int) []uint64 {
	codes := h.resize(n)
	switch v.Type.Layout() {
	case column.LayoutInt:
		for i, value := range v.Ints[:n] {
			codes[i] = uint64(value)
		}
	case column.LayoutFloat:
		for i, value := range v.Floats[:n] {
			codes[i] = math.Float64bits(value)
		}
	case column.LayoutWide:
		for i, value := range v.Wide[:n] {
			codes[i] = mix(mix(seed, uint64(value.Hi)), value.Lo)
		}
	case column.LayoutTime:
		for i, seconds := range v.Ints[:n] {
			codes[i] = mix(mix(seed, uint64(seconds)), uint64(v.Nanos[i]))
		}
	case column.LayoutBytes:
		h.hashStrings(codes, v)
	case column.LayoutStruct:
		return h.members(v.Children, n)
	case column.LayoutUnion:
		codes = h.members(v.Children, n)
		for i, tag := range v.Tags[:n] {
			codes[i] = mix(codes[i], uint64(tag))
		}
	case column.LayoutList:
		elements := h.child(0).members(v.Children, int(v.Offsets[n]))
		for i := range codes {
			codes[i] = seed
			for _, element := range elements[v.Offsets[i]:v.Offsets[i+1]] {
				codes[i] = mix(codes[i], element)
			}
		}
	}
	return codes
}

func (h *vectorHasher) hashStrings(codes []uint64, v *column.Vector) {
	if v.Dict == nil {
		for i := range codes {
			codes[i] = xxh3.Hash(v.Strings.At(i))
		}
	} else if entries := h.hashEntries(v.Dict); len(entries) > 0 {
		for i, code := range v.Codes[:len(codes)] {
			codes[i] = entries[code]
		}
	}
}

func (h *vectorHasher) hashEntries(dict *column.Strings) []uint64 {
	if dict != h.dict {
		h.dict, h.entries = dict, h.entries[:0]
	}
	for code := len(h.entries); code < dict.Len(); code++ {
		h.entries = append(h.entries, xxh3.Hash(dict.At(code)))
	}
	return h.entries
}
