// Package join joins two inputs on equal columns. One pair of columns is the
// join's key, by which it prunes and merges.
//
// Conditions are first pushed to the sides, those on the join column to both.
// The keys that survive on the more selective side then prune the other. The rows
// of one side, the build side, are kept in memory while the other's stream past.
// They are kept all at once in a hash table or, if both sides are tables in key
// order, merged one range of keys at a time. If the hash table does not fit, both
// sides go to disk by the hash of their keys, and are joined part by part.
package join

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// The sides of a join.
const (
	left = iota
	right
)

// Input gives a join its rows. It has the methods of an exec.Operator.
type Input interface {
	Schema() *column.Schema
	Estimate(ctx context.Context, f *filter.Node) (int64, error)
	Run(ctx context.Context, r scan.Request, emit func(*column.Batch) error) error
}

// Side is one side of a join.
type Side struct {
	Input
	// Table is set if the input is a table as it is stored, whose order a join can use.
	Table *scan.Table
}

// Join is a join of two inputs. Its columns are the left one's, then the right's.
type Join struct {
	// Outer keeps the left rows that match nothing.
	Outer bool
	// NoPropagation stops one side's keys from pruning the other.
	NoPropagation bool
	// SpillDir holds what does not fit in memory.
	SpillDir string

	sides   [2]Side
	schemas [2]*column.Schema
	schema  *column.Schema
	// equalities has the key first.
	equalities []equality
	keys       [2]int
	// padded is set if a key is a char, whose trailing spaces do not count.
	// One side's stored values then cannot prune the other.
	padded bool
}

// New checks that two inputs can be joined on the named pairs of columns, of which there is at least one.
func New(leftSide, rightSide Side, on ...[2]string) (*Join, error) {
	pairs := make([][2]int, len(on))
	for i, names := range on {
		for s, side := range [2]Side{leftSide, rightSide} {
			var err error
			if pairs[i][s], err = findKey(side.Schema(), s, names[s]); err != nil {
				return nil, err
			}
		}
	}
	return At(leftSide, rightSide, pairs)
}

// At is [New] for columns that are given by their positions.
func At(leftSide, rightSide Side, on [][2]int) (*Join, error) {
	j := &Join{sides: [2]Side{leftSide, rightSide}, schemas: [2]*column.Schema{leftSide.Schema(), rightSide.Schema()}}
	for _, columns := range on {
		e, err := j.newEquality(columns)
		if err != nil {
			return nil, err
		}
		j.equalities = append(j.equalities, e)
	}
	// The order of the pairs means nothing, so the key is the one that the most tables are keyed on.
	slices.SortStableFunc(j.equalities, func(a, b equality) int { return j.tablesKeyedOn(b) - j.tablesKeyedOn(a) })
	j.keys, j.padded = j.equalities[0].columns, j.equalities[0].padded
	j.schema = j.newSchema()
	return j, nil
}

// Strategy returns "merge" if both tables are keyed on the join column, and
// otherwise "hash".
func (j *Join) Strategy() string {
	if j.merges() {
		return "merge"
	}
	return "hash"
}

func (j *Join) merges() bool { return j.keyedOnJoin(left) && j.keyedOnJoin(right) && !j.padded }

func (j *Join) keyedOnJoin(s int) bool { return j.keyedOn(s, j.keys[s]) }

func (j *Join) keyedOn(side, position int) bool {
	t := j.sides[side].Table
	return t != nil && t.Definition.Key == j.schemas[side].Fields[position].Name
}

func (j *Join) tablesKeyedOn(e equality) (tables int) {
	for side, position := range e.columns {
		if j.keyedOn(side, position) {
			tables++
		}
	}
	return tables
}

// locate returns the side of one of the join's columns, and its position there.
func (j *Join) locate(col int) (side, position int) {
	if n := len(j.schemas[left].Fields); col >= n {
		return right, col - n
	}
	return left, col
}

// input is one side of a running join.
type input struct {
	Side
	side    int
	key     int
	keyType *column.Type
	filter  *filter.Node
	// filtered is set if the user's condition restricts this side.
	filtered bool
	// columns are those to read, the key first. compared has the place among them
	// of the side's column in each equality.
	columns, compared []int
	// keep is set if rows that match nothing are in the result.
	keep bool
	// rows estimates the rows that pass the filter, and is 0 only if none can.
	rows int64
}

// execution is one run of a join.
type execution struct {
	*Join
	scan.Request
	inputs [2]*input
	// selective, if set, is the side to read first, although it seems the larger. Its keys may prune the other.
	selective *input
	// residual tests joined rows, which have the output's columns and then any
	// others that it needs.
	residual *filter.Node
	joined   *column.Schema
	origins  []origin
	output   *column.Schema
}

// origin says where a column of the joined rows comes from.
type origin struct{ side, index int }

// Run calls emit with the joined rows that pass the request's filter. Their
// order is the same from run to run, given the same budget and threads.
func (j *Join) Run(ctx context.Context, r scan.Request, emit func(*column.Batch) error) error {
	r.Memory, r.Threads = cmp.Or(r.Memory, scan.DefaultMemory), cmp.Or(r.Threads, runtime.GOMAXPROCS(0))
	e := &execution{Join: j, Request: r}
	e.layOut(e.pushDown())
	if err := e.estimate(ctx); err != nil {
		return err
	}
	if err := e.propagateKeys(ctx); err != nil {
		return err
	}
	if e.isEmpty() {
		return nil
	}
	return scan.Limit(r.Limit, emit, func(emit func(*column.Batch) error) error {
		if j.merges() {
			return e.merge(ctx, emit)
		}
		return e.hash(ctx, emit)
	})
}

// Estimate takes each row of the larger side to match one of the smaller.
func (j *Join) Estimate(ctx context.Context, f *filter.Node) (int64, error) {
	e := &execution{Join: j, Request: scan.Request{Filter: f}}
	e.pushDown()
	if err := e.estimate(ctx); err != nil || e.isEmpty() {
		return 0, err
	}
	return max(e.inputs[left].rows, e.inputs[right].rows), nil
}

// isEmpty reports whether the estimates prove that no row comes out.
func (e *execution) isEmpty() bool {
	return slices.ContainsFunc(e.inputs[:], func(in *input) bool { return in.rows == 0 && !e.other(in).keep })
}

func (e *execution) other(in *input) *input { return e.inputs[1-in.side] }

// layOut chooses the columns to read from each side.
func (e *execution) layOut(residual *filter.Node) {
	for s, in := range e.inputs {
		for _, equal := range e.equalities {
			in.compared = append(in.compared, scan.Include(&in.columns, equal.columns[s]))
		}
	}
	columns := slices.Clone(e.Columns)
	e.residual = residual.Renumber(func(c int) int { return scan.Include(&columns, c) })
	for _, c := range columns {
		s, position := e.locate(c)
		e.origins = append(e.origins, origin{s, scan.Include(&e.inputs[s].columns, position)})
	}
	all := e.Schema()
	e.joined, e.output = scan.Project(all, columns), scan.Project(all, e.Columns)
}

func (e *execution) estimate(ctx context.Context) error {
	for _, in := range e.inputs {
		if err := in.estimate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (in *input) estimate(ctx context.Context) (err error) {
	in.rows, err = in.Estimate(ctx, in.filter)
	return err
}

// newBatch returns an empty batch of the columns to read.
func (in *input) newBatch() *column.Batch {
	return column.NewBatch(scan.Project(in.Schema(), in.columns))
}

// rowBytes estimates the memory that one row of the build side takes.
func (in *input) rowBytes() int64 {
	size := int64(buildRowOverhead)
	for _, f := range scan.Project(in.Schema(), in.columns).Fields {
		switch f.Type.Layout() {
		case column.LayoutInt, column.LayoutFloat:
			size += 8
		default:
			size += 16
		}
	}
	return size
}

// bySize returns the side that is likely to take less memory, and the other.
func (e *execution) bySize() (smaller, larger *input) {
	a, b := e.inputs[left], e.inputs[right]
	if a.rows*a.rowBytes() < b.rows*b.rowBytes() {
		return a, b
	}
	return b, a
}
