package edit

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/bits-and-blooms/bitset"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
	"github.com/orcsmith/orcsmith/storage"
)

// This file takes rows out of a table by their values alone.

// placesAtOnce share a search. Each stripe is tested against all of them.
const placesAtOnce = 32

// ErrRowMissing means that a table lacks a row that was to be taken out.
var ErrRowMissing = errors.New("the table lacks a row that it should have")

// removeEqual takes one equal row out of the table for each of some.
func (e *editor) removeEqual(ctx context.Context, store storage.Store, rows Rows) (removed removal, _ error) {
	parts, err := e.mayHold(ctx, rows)
	if err != nil {
		return removed, err
	}
	if rowsOf(parts) < rows.Count {
		return removed, ErrRowMissing
	}
	// The rows are all among the candidates, so if those are no more, they need not be read.
	marked := bitset.New(uint(rowsOf(parts))).SetAll()
	if rowsOf(parts) > rows.Count {
		matched, err := matchRows(ctx, e, parts, nil, Earlier{Feed: func(ctx context.Context, sum Sum) error {
			return rows.Read(ctx, func(b *column.Batch) error { return sum(b, 1) })
		}})
		if err != nil {
			return removed, err
		}
		if marked = matched.marked; matched.gone > 0 {
			return removed, ErrRowMissing
		}
	}
	return e.rewriteWithout(ctx, store, parts, marked, 0, successors{})
}

// place is the rows of one partition. Values that are sought in one place alone rule out far more.
type place struct {
	// bounds are those of each partition's column.
	bounds []filter.Bounds
	// points and nulls are the values of each telling column.
	points [][]filter.Range
	nulls  []bool
}

// placer sorts rows into places.
type placer struct {
	*editor
	rows int64
	// partitions are the positions of the columns that partitions are made of.
	partitions, telling []int
	places              map[string]*place
	order               []*place
}

// mayHold returns the parts of files whose rows are like the given ones in a few telling columns.
func (e *editor) mayHold(ctx context.Context, rows Rows) (parts []*segment.File, _ error) {
	p := &placer{editor: e, rows: rows.Count, places: map[string]*place{}}
	for _, level := range e.def.Partitions {
		p.partitions = append(p.partitions, e.view.Schema.Index(level.Column))
	}
	if err := rows.Read(ctx, p.add); err != nil {
		return nil, err
	}
	files, all := e.view.Files(), map[string]*roaring64.Bitmap{}
	for some := range slices.Chunk(p.order, placesAtOnce) {
		var tests []*filter.Node
		for _, at := range some {
			tests = append(tests, p.filterOf(at))
		}
		found, err := e.find(ctx, files, filter.AnyOf(tests...))
		if err != nil {
			return nil, err
		}
		for path, positions := range found {
			if all[path] != nil {
				positions.Or(all[path])
			}
			all[path] = positions
		}
	}
	for _, file := range files {
		if countOf(all[file.Path]) > 0 {
			parts = append(parts, e.partOf(file, all[file.Path]))
		}
	}
	return parts, nil
}

// chooseTelling takes the key, which prunes, and the column that best tells some rows apart.
// If their values do not fit in memory, whole places are read.
func (p *placer) chooseTelling(b *column.Batch) {
	if 2*p.rows*pointBytes > p.sortMemory() {
		return
	}
	best, most := -1, 0
	for col, v := range b.Columns {
		if v.Type.Nested() {
			continue
		}
		if p.def.Columns[col].Name == p.def.Key {
			p.telling = append(p.telling, col)
			continue
		}
		var values rowcode.Table
		if values.Add([]*column.Vector{v}, b.Len); values.Len() > most {
			best, most = col, values.Len()
		}
	}
	if best >= 0 {
		p.telling = append(p.telling, best)
	}
}

func (p *placer) add(b *column.Batch) error {
	if len(p.order) == 0 {
		p.chooseTelling(b)
	}
	names := p.partitionsOf(b)
	for row := range b.Len {
		at := p.placeOf(names.Bytes(row), b, row)
		for i, col := range p.partitions {
			at.bounds[i] = stats.Union(at.bounds[i], boundsAt(b.Columns[col], row))
		}
		for i, col := range p.telling {
			if v := b.Columns[col]; v.IsNull(row) {
				at.nulls[i] = true
			} else {
				at.points[i] = append(at.points[i], filter.Point(v.Type, filter.At(v, row)))
			}
		}
	}
	return nil
}

// boundsAt copies a row's value, as its batch does not last.
func boundsAt(v *column.Vector, row int) filter.Bounds {
	b := filter.Exactly(v, row)
	b.Min.Bytes = slices.Clone(b.Min.Bytes)
	b.Max.Bytes = b.Min.Bytes
	return b
}

func (p *placer) placeOf(name []byte, b *column.Batch, row int) *place {
	at := p.places[string(name)]
	if at == nil {
		at = &place{points: make([][]filter.Range, len(p.telling)), nulls: make([]bool, len(p.telling))}
		for _, col := range p.partitions {
			at.bounds = append(at.bounds, boundsAt(b.Columns[col], row))
		}
		p.places[string(name)], p.order = at, append(p.order, at)
	}
	return at
}

func (p *placer) filterOf(at *place) *filter.Node {
	var tests []*filter.Node
	for i, col := range p.partitions {
		t, b := p.view.Schema.Fields[col].Type, at.bounds[i]
		var values []filter.Range
		if !b.NoValues {
			values = append(values, filter.Closed(t, b.Min, b.Max))
		}
		tests = append(tests, filter.Within(col, t, values, !b.NoNulls))
	}
	for i, col := range p.telling {
		tests = append(tests, filter.Within(col, p.view.Schema.Fields[col].Type, at.points[i], at.nulls[i]))
	}
	return filter.AllOf(tests...)
}
