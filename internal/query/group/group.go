// Package group gathers rows with equal keys, and aggregates each group, within a budget of memory.
//
// Once the budget is full no group is added. The rows of other groups go to disk by
// their hash, and each part is then grouped in the same way.
package group

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/query/spill"
	"github.com/orcsmith/orcsmith/internal/value/coded"
	"github.com/orcsmith/orcsmith/internal/value/rowcode"
)

const (
	batchRows = 8192
	maxParts  = 64
	// Runs of longRun rows of one group, on average, are quicker to add whole.
	longRun = 8
	// maxMemory keeps the keys' strings within their 32-bit offsets.
	maxMemory = 4 << 30
)

// Spec says how to group.
type Spec struct {
	// Input has the keys first, and then the columns that are aggregated.
	Input      *column.Schema
	Keys       int
	Aggregates []Aggregate
	// SignedZeros tells the float -0 from 0 in the keys.
	SignedZeros bool
	Memory      int64
	SpillDir    string
}

// Schema returns the keys, and then the aggregates.
func (s Spec) Schema() *column.Schema {
	schema := &column.Schema{Fields: slices.Clone(s.Input.Fields[:s.Keys])}
	for _, a := range s.Aggregates {
		schema.Fields = append(schema.Fields, column.Field{Name: a.Text, Type: a.Type})
	}
	return schema
}

// Grouper takes rows, and then gives their groups. Without keys there is one group, even of no rows.
type Grouper struct {
	spec   Spec
	level  uint64
	table  rowcode.Table
	keys   *column.Batch
	states []state
	// budget is what the groups may take, and rest has the rows of those that did not fit.
	budget int64
	rest   *spill.Buckets

	known, unknown *column.Batch
	rows           [2][]int32
	zeros          []int32
}

// New returns a grouper, which must be closed.
func New(spec Spec) *Grouper {
	g := &Grouper{spec: spec, keys: column.NewBatch(&column.Schema{Fields: spec.Input.Fields[:spec.Keys]})}
	g.table.SignedZeros = spec.SignedZeros
	shares := int64(1)
	for _, a := range spec.Aggregates {
		if a.Distinct {
			shares++
		}
	}
	// Half of a share is room for growing, and for the rows on their way to disk.
	spec.Memory = min(spec.Memory/shares, maxMemory)
	g.budget = spec.Memory / 2
	for _, a := range spec.Aggregates {
		g.states = append(g.states, newState(a, spec))
	}
	if spec.Keys == 0 {
		g.keys.Len = 1
		g.grow()
	}
	return g
}

func (g *Grouper) grow() {
	for _, s := range g.states {
		s.grow(g.keys.Len)
	}
}

func (g *Grouper) isFull() bool {
	size := g.table.Memory() + scan.Size(g.keys)
	for _, s := range g.states {
		size += s.memory()
	}
	return size > g.budget
}

// Add takes a batch of the input.
func (g *Grouper) Add(b *column.Batch) error {
	if len(b.Columns) == 0 { // There may be billions of such rows in a batch.
		for _, s := range g.states {
			s.(*counter).counts[0] += int64(b.Len)
		}
		return nil
	}
	if g.spec.Keys == 0 {
		g.zeros = slices.Grow(g.zeros[:0], b.Len)[:b.Len]
		return g.aggregate(b, g.zeros, g.zeros[:min(b.Len, 1)])
	}
	return coded.InPieces(b, g.addKeyed)
}

func (g *Grouper) addKeyed(b *column.Batch) error {
	if g.rest != nil {
		return g.divide(b)
	}
	codes, firsts := g.table.Add(b.Columns[:g.spec.Keys], b.Len)
	if len(firsts) == 0 {
		return g.aggregate(b, codes, g.table.Runs())
	}
	g.keys.AppendRows(b, firsts)
	for _, v := range g.keys.Columns {
		coded.DropDictionary(v)
		for i := g.keys.Len - len(firsts); i < len(v.Floats) && !g.spec.SignedZeros; i++ {
			if v.Floats[i] == 0 {
				v.Floats[i] = 0 // Whichever zero came first, the group has the same key.
			}
		}
	}
	if g.grow(); g.isFull() {
		g.rest = spill.New(g.spec.Input, spill.Fitting(g.budget/2, maxParts), g.budget/2, g.spec.SpillDir)
		g.known, g.unknown = column.NewBatch(g.spec.Input), column.NewBatch(g.spec.Input)
	}
	return g.aggregate(b, codes, g.table.Runs())
}

// aggregate takes each row's group. runs, unless nil, are the rows at which that may change.
func (g *Grouper) aggregate(b *column.Batch, codes, runs []int32) error {
	long := len(runs) > 0 && len(runs)*longRun <= b.Len
	for i, s := range g.states {
		var v *column.Vector
		if at := g.spec.Aggregates[i].Column; at >= 0 {
			v = b.Columns[at]
		}
		if quick, ok := s.(runAdder); ok && long && quick.addRuns(codes, runs, v) {
			continue
		}
		if err := s.add(codes, v); err != nil {
			return err
		}
	}
	return nil
}

// divide aggregates the rows whose groups are in memory, and spills the others.
func (g *Grouper) divide(b *column.Batch) error {
	codes := g.table.Find(b.Columns[:g.spec.Keys], b.Len)
	known, unknown := g.rows[0][:0], g.rows[1][:0]
	for row, code := range codes {
		if code == rowcode.Absent {
			unknown = append(unknown, int32(row))
		} else {
			codes[len(known)], known = code, append(known, int32(row))
		}
	}
	g.rows = [2][]int32{known, unknown}
	g.known.Reset()
	g.known.AppendRows(b, known)
	g.unknown.Reset()
	g.unknown.AppendRows(b, unknown)
	if err := g.rest.Scatter(g.unknown, g.unknown.Columns[:g.spec.Keys], g.level); err != nil {
		return err
	}
	return g.aggregate(g.known, codes[:len(known)], nil)
}

// Emit gives the groups, once. A batch has the columns of [Spec.Schema], and lasts until emit returns.
func (g *Grouper) Emit(ctx context.Context, emit func(*column.Batch) error) error {
	if err := g.emitHeld(ctx, emit); err != nil || g.rest == nil {
		return err
	}
	g.closeStates()
	g.table, g.keys = rowcode.Table{}, nil
	for part := range g.rest.Len() {
		inner := New(g.spec)
		inner.level = g.level + 1
		err := g.rest.Read(ctx, part, inner.Add)
		if err == nil {
			err = inner.Emit(ctx, emit)
		}
		if inner.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (g *Grouper) emitHeld(ctx context.Context, emit func(*column.Batch) error) error {
	for _, s := range g.states {
		if d, ok := s.(*distinct); ok {
			if err := d.settle(ctx); err != nil {
				return err
			}
		}
	}
	out := column.NewBatch(g.spec.Schema())
	for from := 0; from < g.keys.Len; from += batchRows {
		to := min(from+batchRows, g.keys.Len)
		out.Len = to - from
		copy(out.Columns, g.keys.Slice(from, to).Columns)
		err := ctx.Err()
		for i := 0; i < len(g.states) && err == nil; i++ {
			v := out.Columns[g.spec.Keys+i]
			v.Reset()
			err = g.states[i].results(v, from, to)
		}
		if err == nil {
			err = emit(out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *Grouper) closeStates() {
	for _, s := range g.states {
		if d, ok := s.(*distinct); ok {
			d.pairs.Close()
		}
	}
	g.states = nil
}

// Close frees what was spilled.
func (g *Grouper) Close() {
	g.closeStates()
	g.rest.Close()
}
