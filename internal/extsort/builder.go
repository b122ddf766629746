package extsort

import (
	"context"
	"slices"
	"unsafe"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

const (
	// A dictionary beyond these sizes misses the cache more than its codes save.
	maxDictionaryEntries = 1 << 16
	maxDictionaryBytes   = 5 << 20
	// Nor may one take more than a share of a worker's memory, or the rows would have too little.
	dictionaryShare = 16
	// pagesPerDoubling is how many pages are made before their size doubles. With
	// thousands of small pages, a unit would get only a few rows from each.
	pagesPerDoubling = 24
	maxDoublings     = 3
	// packedOverhead is the bytes of a page's description of one vector.
	packedOverhead = int(unsafe.Sizeof(packed{}))
)

// builder makes one worker's rows into sorted pages, and merges those into a
// spilled run when its share of the memory is full.
type builder struct {
	keys  []Key
	sizes sizes
	spill *spill

	shape    *shape.Shape
	order    *order
	pending  []*column.Vector
	weight   int // of pending
	recoders []recoder
	views    []column.Vector
	incoming []*column.Vector

	sorter sortkey.Sorter
	rows   []int32
	packer packer

	resident      []Run
	residentBytes int
	spilled       []Run
}

// add takes copies of rows: the vectors of shape s, then their arrival numbers.
func (b *builder) add(ctx context.Context, s *shape.Shape, vectors []*column.Vector) error {
	if s != b.shape {
		b.flush()
		b.setShape(s)
	}
	weight := Weight(vectors)
	target := min(b.sizes.unit<<min(maxDoublings, len(b.resident)/pagesPerDoubling), b.sizes.maxPage)
	if b.weight+weight > target+target/2 {
		b.flush()
	}
	b.recode(vectors)
	if b.weight == 0 && 2*weight >= target {
		b.pack(b.incoming)
	} else {
		b.addPending()
		if b.weight += weight; b.weight >= target {
			b.flush()
		}
	}
	if b.memory() > b.sizes.resident {
		return b.spillResident(ctx)
	}
	return nil
}

// setShape keeps the buffers and dictionaries, since shapes often differ only
// in how a value was spelled.
func (b *builder) setShape(s *shape.Shape) {
	n := len(s.Forms) + 1
	b.shape, b.order = s, newOrder(b.keys, s)
	for len(b.recoders) < n {
		b.recoders, b.views = append(b.recoders, recoder{}), append(b.views, column.Vector{})
	}
	for len(b.pending) < n {
		b.pending = append(b.pending, &column.Vector{})
	}
	b.pending, b.incoming = b.pending[:n], make([]*column.Vector, n)
	for i, v := range b.pending {
		reuse(v, typeAt(s, i))
	}
}

// addPending adds the incoming rows to the pending ones.
func (b *builder) addPending() {
	for i, v := range b.incoming {
		pending := b.pending[i]
		if b.weight == 0 {
			reuse(pending, v.Type)
		} else if pending.Type == digitsType && v.Type != digitsType {
			spellDigits(pending, v.Type)
		}
		pending.AppendRange(v, 0, v.Len)
	}
}

// mayPackDigits reports whether to try packing column i's next plain strings as
// digits.
func (b *builder) mayPackDigits(i int, v *column.Vector) bool {
	return v.Type.Layout() == column.LayoutBytes && (b.weight == 0 || b.pending[i].Type == digitsType) &&
		plainBytes(v) >= v.Len*leastMeanDigits
}

func plainBytes(v *column.Vector) int {
	if n := v.Strings.Len(); n > 0 {
		return int(v.Strings.Offsets[n] - v.Strings.Offsets[0])
	}
	return 0
}

// recode sets b.incoming to the vectors, changed so that none refers to its producer's
// dictionary.
func (b *builder) recode(vectors []*column.Vector) {
	limit := min(maxDictionaryBytes, b.sizes.resident/dictionaryShare)
	for i, v := range vectors {
		if b.incoming[i] = v; v.Dict == nil {
			if b.mayPackDigits(i, v) && packDigits(&b.views[i], v) {
				b.incoming[i] = &b.views[i]
			}
			continue
		}
		r, view := &b.recoders[i], reuse(&b.views[i], v.Type)
		view.Len, view.Valid, b.incoming[i] = v.Len, append(view.Valid, v.Valid...), view
		if isWide(b.shape) || v.Dict.Len() > maxDictionaryEntries || r.table != nil && r.table.Memory() > limit {
			coded.SpellOut(view, v)
			continue
		}
		r.startBatch(limit)
		view.Codes = r.appendCodes(view.Codes, v)
		view.Dict = r.table.Dict()
	}
}

// Weight estimates the bytes of the vectors' values, counting a dictionary code as the
// string that it stands for.
func Weight(vectors []*column.Vector) int {
	weight := 0
	for _, v := range vectors {
		weight += slotWeight(v.Type)*v.Len + Weight(v.Children)
		if v.Dict != nil {
			weight += len(v.Dict.Data) / max(1, v.Dict.Len()) * v.Len
		} else {
			weight += plainBytes(v)
		}
	}
	return weight
}

func (b *builder) memory() int {
	total := b.residentBytes
	for i := range b.recoders {
		if table := b.recoders[i].table; table != nil {
			total += table.Memory()
		}
	}
	return total
}

// flush makes a page of the pending rows.
func (b *builder) flush() {
	if b.weight == 0 {
		return
	}
	b.pack(b.pending)
	for _, v := range b.pending {
		v.Reset()
	}
	b.weight = 0
}

func (b *builder) pack(vectors []*column.Vector) {
	arrivals := vectors[len(vectors)-1]
	b.rows = b.order.sort(&b.sorter, b.rows, vectors, arrivals.Len)
	b.packer.keepDictionaries = true
	data := b.packer.pack(vectors, b.rows)
	run := Run{
		Shape: b.shape, resident: openPage(b.shape, arrivals.Len, data, b.packer.kept),
		size: len(data) + pageOverhead(b.shape), arrival: arrivals.Ints[0],
	}
	run.resident.detach(len(data))
	b.resident, b.residentBytes = append(b.resident, run), b.residentBytes+run.size
}

// spillResident writes out all rows in memory, as one run for each shape.
func (b *builder) spillResident(ctx context.Context) error {
	b.flush()
	clear(b.recoders)
	rest := b.resident
	b.resident, b.residentBytes = nil, 0
	for len(rest) > 0 {
		s := rest[0].Shape
		other := func(r Run) bool { return r.Shape != s }
		run, err := b.merge(ctx, slices.DeleteFunc(slices.Clone(rest), other), s, Range{})
		if err != nil {
			return err
		}
		b.spilled = append(b.spilled, run)
		rest = slices.DeleteFunc(rest, func(r Run) bool { return !other(r) })
	}
	return nil
}

// merge writes the keys in r of several runs as one run of shape s.
func (b *builder) merge(ctx context.Context, runs []Run, s *shape.Shape, r Range) (Run, error) {
	merged := Run{Shape: s}
	a := newAssembler(s, b.keys, b.sizes.unit)
	if s == b.shape && b.weight == 0 {
		a.vectors = b.pending
		defer func() {
			for _, v := range b.pending {
				v.Reset()
			}
		}()
	}
	b.packer.keepDictionaries = false
	var key []byte
	pageWeight := max(b.sizes.spilledPage, min(leastPagePerOverhead*pageOverhead(s), b.sizes.unit))
	c := cutter{target: b.sizes.unit, emit: func(_ context.Context, u unit) error {
		if err := a.concatenate(u, true); err != nil {
			return err
		}
		b.rows = a.order.sort(&b.sorter, b.rows, a.vectors, u.rows)
		pages := (u.weight + pageWeight - 1) / pageWeight
		for rows := range slices.Chunk(b.rows, (u.rows+pages-1)/pages) {
			key = a.order.appendKey(key[:0], a.vectors, int(rows[0]))
			if err := b.spill.write(&merged, b.packer.pack(a.vectors, rows), len(rows), key); err != nil {
				return err
			}
		}
		return nil
	}}
	err := c.cut(ctx, runs, b.keys, r)
	return merged, err
}
