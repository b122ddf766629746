package extsort

import (
	"fmt"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// assembler turns units into vectors of one shape. It is not safe for
// concurrent use, and its results last until its next call.
type assembler struct {
	shape *shape.Shape
	order *order
	// dictionaryLimit is the bytes that each column's dictionary may keep.
	dictionaryLimit int

	origins  map[*shape.Shape][]origin
	shared   sharedDictionaries
	recoders []recoder
	vectors  []*column.Vector
	keys     []*column.Vector
	unsorted column.Vector
	slice    column.Vector
	// asStrings and asDigits are scratch space for converting a part's strings to
	// packed digits.
	asStrings, asDigits column.Vector

	sorter sortkey.Sorter
	rows   []int32

	partOrigins [][]origin // for each part of the unit in hand
}

// partsAhead is how far prefetching runs ahead of unpacking.
const partsAhead = 16

// origin says where a column is in pages of another shape, if they have it.
type origin struct {
	vector  int
	convert func(dst, src *column.Vector) error
}

func newAssembler(s *shape.Shape, keys []Key, unitWeight int) *assembler {
	a := &assembler{
		shape: s, order: newOrder(keys, s), dictionaryLimit: unitWeight / 4,
		origins:  map[*shape.Shape][]origin{},
		recoders: make([]recoder, len(s.Forms)+1),
		keys:     make([]*column.Vector, len(s.Forms)+1),
	}
	for i := range a.keys {
		a.vectors = append(a.vectors, column.NewVector(typeAt(s, i)))
		if a.order.uses(i) {
			a.keys[i] = column.NewVector(typeAt(s, i))
		}
	}
	return a
}

func (a *assembler) originsIn(from *shape.Shape) []origin {
	if origins, ok := a.origins[from]; ok {
		return origins
	}
	origins := make([]origin, len(a.vectors))
	for i := range origins {
		origins[i].vector = -1
	}
	origins[len(a.shape.Forms)].vector = len(from.Forms)
	for at, form := range from.Forms {
		if i := a.shape.IndexNear(form.Name, at); i >= 0 {
			origins[i] = origin{at, shape.Converter(form, a.shape.Forms[i])}
		}
	}
	a.origins[from] = origins
	return origins
}

// concatenate fills a.vectors with the unit's rows, unsorted. With keepDigits, a
// column may stay packed as digitsType.
func (a *assembler) concatenate(u unit, keepDigits bool) error {
	a.start(u)
	for i, v := range a.vectors {
		if keepDigits && a.unpackDigits(v, i, u) {
			continue
		}
		if err := a.unpack(v, i, u); err != nil {
			return err
		}
	}
	return nil
}

// sorted fills a.vectors with the unit's rows in order, without their arrival numbers.
// It takes a column at a time, so that each is gathered in the cache.
func (a *assembler) sorted(u unit) error {
	a.start(u)
	for i, key := range a.keys {
		if key == nil || a.unpackDigits(key, i, u) {
			continue
		}
		if err := a.unpack(key, i, u); err != nil {
			return err
		}
	}
	a.rows = a.order.sort(&a.sorter, a.rows, a.keys, u.rows)
	for i, v := range a.vectors[:len(a.shape.Forms)] {
		unsorted := a.keys[i]
		if unsorted == nil {
			if unsorted = &a.unsorted; !a.unpackDigits(unsorted, i, u) {
				if err := a.unpack(unsorted, i, u); err != nil {
					return err
				}
			}
		}
		reuse(v, unsorted.Type).AppendRows(unsorted, a.rows)
		if v.Type == digitsType {
			spellDigits(v, typeAt(a.shape, i))
		}
	}
	return nil
}

func (a *assembler) start(u unit) {
	a.trimDictionaries()
	a.partOrigins = a.partOrigins[:0]
	for _, p := range u.parts {
		a.partOrigins = append(a.partOrigins, a.originsIn(p.page.shape))
	}
}

// trimDictionaries keeps the dictionaries of all columns together within the limit.
func (a *assembler) trimDictionaries() {
	left := a.dictionaryLimit
	for i := range a.recoders {
		if r := &a.recoders[i]; r.table != nil {
			r.startBatch(left)
			left -= r.table.Memory()
		}
	}
}

// unpack replaces dst with column i of the unit.
func (a *assembler) unpack(dst *column.Vector, i int, u unit) error {
	reuse(dst, typeAt(a.shape, i))
	if a.shared != nil && a.shared[i] != nil && !u.repacked {
		a.unpackShared(dst, i, u)
		return nil
	}
	var coder *recoder
	if dst.Type.Layout() == column.LayoutBytes && !isWide(a.shape) && a.allCoded(i, u) {
		if coder = &a.recoders[i]; coder.table == nil {
			coder.startBatch(0)
		}
		dst.Dict = coder.table.Dict()
	}
	for n, p := range u.parts {
		a.prefetch(i, u, n)
		if err := a.unpackPart(dst, p, a.partOrigins[n][i], coder); err != nil {
			return fmt.Errorf("column %q of %s: %w", a.shape.Forms[i].Name, p.page.shape.Origin, err)
		}
	}
	if coder != nil {
		dst.Dict = coder.snapshot()
	}
	return nil
}

// prefetch loads the parts that follow part n of column i. Each part is a few cache
// lines of a large page, so waiting for them would take longer than unpacking them.
func (a *assembler) prefetch(i int, u unit, n int) {
	first := n + partsAhead
	if n == 0 {
		first = 0
	}
	for ahead := first; ahead < min(n+partsAhead+1, len(u.parts)); ahead++ {
		if p, from := &u.parts[ahead], a.partOrigins[ahead][i].vector; from >= 0 {
			p.page.vectors[from].prefetch(p.from, p.to)
		}
	}
	if ahead := n + partsAhead/2; ahead < len(u.parts) {
		if p, from := &u.parts[ahead], a.partOrigins[ahead][i].vector; from >= 0 {
			p.page.vectors[from].prefetchStrings(p.from, p.to)
		}
	}
}

// unpackDigits replaces dst with column i of the unit as packed digits, if most rows
// are packed already and the others can be.
func (a *assembler) unpackDigits(dst *column.Vector, i int, u unit) bool {
	t, held := typeAt(a.shape, i), 0
	if t.Layout() != column.LayoutBytes {
		return false
	}
	for n, p := range u.parts {
		if holdsDigits(p, a.partOrigins[n][i]) {
			held += p.to - p.from
		}
	}
	if 2*held <= u.rows {
		return false
	}
	reuse(dst, digitsType)
	for n, p := range u.parts {
		a.prefetch(i, u, n)
		from := a.partOrigins[n][i]
		if holdsDigits(p, from) {
			p.page.vectors[from.vector].unpack(dst, p.from, p.to)
			continue
		}
		// A conversion that fails does so again in unpack, which reports it.
		if a.unpackPart(reuse(&a.asStrings, t), p, from, nil) != nil || !packDigits(&a.asDigits, &a.asStrings) {
			return false
		}
		dst.AppendRange(&a.asDigits, 0, a.asDigits.Len)
	}
	return true
}

func holdsDigits(p part, from origin) bool {
	return from.vector >= 0 && from.convert == nil && p.page.vectors[from.vector].digits
}

func (a *assembler) allCoded(i int, u unit) bool {
	for n, p := range u.parts {
		if from := a.partOrigins[n][i]; from.vector >= 0 && (from.convert != nil || p.page.vectors[from.vector].dict == nil) {
			return false
		}
	}
	return true
}

func (a *assembler) unpackPart(dst *column.Vector, p part, from origin, coder *recoder) error {
	if from.vector < 0 {
		dst.AppendNulls(p.to - p.from)
		return nil
	}
	src := &p.page.vectors[from.vector]
	if from.convert == nil && src.dict == nil && dst.Dict == nil {
		src.unpack(dst, p.from, p.to)
		return nil
	}
	slice := reuse(&a.slice, src.typ)
	src.unpack(slice, p.from, p.to)
	switch {
	case from.convert != nil:
		return from.convert(dst, slice)
	case coder != nil:
		dst.Codes = coder.appendCodes(dst.Codes, slice)
		src.extend(dst, p.from, p.to)
	default:
		dst.AppendRange(slice, 0, slice.Len)
	}
	return nil
}
