// Package calc computes columns from columns: arithmetic, choices, conditions and times.
//
// Whole numbers and decimals are exact, and a result that its type cannot hold is an error.
package calc

import (
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/bitmap"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/reuse"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// Expr is an expression that is bound to a schema. Goroutines may share it.
type Expr struct {
	Type *column.Type
	Args []*Expr
	// Text is how an error names it.
	Text string

	// op tells expressions with the same type and arguments apart.
	op     string
	column int
	// value has one row, in a constant.
	value *column.Vector
	// A kernel is null wherever an argument is. Any other expression evaluates its arguments itself.
	kernel   func(s *step) error
	evaluate func(ev *Evaluator, e *Expr, out *column.Vector) (*column.Vector, error)
	// implies, if set, turns a test of the result into a looser one of the only argument, as column 0.
	implies func(l *filter.Leaf) *filter.Node
	// passes is set in a condition. It tests Args.
	passes *filter.Node
}

const opColumn = "column"

// Column returns the value of a column.
func Column(position int, t *column.Type) *Expr {
	return &Expr{Type: t, op: opColumn, column: position}
}

// Columns returns an expression for each column of a schema.
func Columns(schema *column.Schema) []*Expr {
	all := make([]*Expr, len(schema.Fields))
	for i, f := range schema.Fields {
		all[i] = Column(i, f.Type)
	}
	return all
}

// AsColumn returns the position of the column that e merely repeats.
func (e *Expr) AsColumn() (position int, ok bool) { return e.column, e.op == opColumn }

// Value returns a constant's one row, or nil if e is no constant.
func (e *Expr) Value() *column.Vector { return e.value }

// Equal reports whether two expressions are the same, however they were spelled.
func (e *Expr) Equal(o *Expr) bool {
	return e == o || e.op == o.op && e.column == o.column && sameType(e.Type, o.Type) && slices.EqualFunc(e.Args, o.Args, (*Expr).Equal)
}

func sameType(a, b *column.Type) bool { return a.Equal(b) && clock.Of(a) == clock.Of(b) }

// Include returns the position of an expression in a list, adding it if need be.
func Include(list *[]*Expr, e *Expr) int {
	at := slices.IndexFunc(*list, e.Equal)
	if at < 0 {
		at, *list = len(*list), append(*list, e)
	}
	return at
}

// EachColumn visits the position of each column that e reads.
func (e *Expr) EachColumn(visit func(position int)) {
	if e.op == opColumn {
		visit(e.column)
	}
	for _, arg := range e.Args {
		arg.EachColumn(visit)
	}
}

// RowBytes returns about what evaluating e takes for each row, besides copies of its columns' text.
func (e *Expr) RowBytes() int {
	const perValue = 16
	size := perValue
	if e.value != nil && e.value.Dict != nil {
		size += len(e.value.Dict.Data)
	}
	for _, arg := range e.Args {
		size += arg.RowBytes()
	}
	return size
}

// Implied returns a test of e's own columns that passes at least the rows for which e passes l.
func (e *Expr) Implied(l *filter.Leaf) *filter.Node {
	switch {
	case e.op == opColumn:
		return (&filter.Node{Op: filter.Test, Leaf: l}).Renumber(func(int) int { return e.column })
	case e.value != nil && l.Predict(filter.Exactly(e.value, 0)) == filter.Never:
		return filter.None
	case e.implies != nil:
		return e.implies(l).Rewrite(func(test *filter.Node) *filter.Node { return e.Args[0].Implied(test.Leaf) })
	}
	return filter.All
}

// folded returns e as a constant if its arguments are constants, so that a test against it can prune.
func folded(e *Expr) *Expr {
	if slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.value == nil }) {
		return e
	}
	v, err := new(Evaluator).Evaluate(e, nil, 1)
	if err != nil {
		return e // It fails only if some row needs it.
	}
	return constant(v)
}

// Evaluator computes expressions for batches. It reuses its buffers, so each goroutine needs
// its own. The zero value is ready to use.
type Evaluator struct {
	columns []*column.Vector
	rows    int
	// wanted, unless nil, is 1 for the rows whose value counts. A branch of a choice must not fail on the others.
	wanted  []byte
	results map[*Expr]*column.Vector
	scratch map[*Expr]*choosing
	tests   filter.Evaluator
	zeros   []int32
}

// Evaluate returns e's value for some rows. It is read-only, and lasts until the next call with e. columns
// is indexed like the bound schema; those that e does not read may be nil.
func (ev *Evaluator) Evaluate(e *Expr, columns []*column.Vector, rows int) (*column.Vector, error) {
	if ev.results == nil {
		ev.results, ev.scratch = map[*Expr]*column.Vector{}, map[*Expr]*choosing{}
	}
	ev.columns, ev.rows, ev.wanted = columns, rows, nil
	return ev.valueOf(e)
}

func (ev *Evaluator) valueOf(e *Expr) (*column.Vector, error) {
	if e.op == opColumn {
		return ev.columns[e.column], nil
	}
	out := ev.results[e]
	if out == nil {
		out = column.NewVector(e.Type)
		ev.results[e] = out
	}
	if e.value != nil && out.Len == ev.rows {
		return out, nil
	}
	out.Reset()
	switch {
	case e.value != nil:
		ev.zeros = reuse.Sized(ev.zeros, ev.rows)
		out.AppendRows(e.value, ev.zeros)
		return out, nil
	case e.evaluate != nil:
		return e.evaluate(ev, e, out)
	}
	args, err := ev.argumentsOf(e)
	if err != nil {
		return nil, err
	}
	s := step{expr: e, args: args, out: out, wanted: ev.wanted}
	s.prepare(ev.rows)
	if err := e.kernel(&s); err != nil {
		return nil, err
	}
	s.clearNulls()
	return out, nil
}

func (ev *Evaluator) argumentsOf(e *Expr) (args []*column.Vector, err error) {
	args = make([]*column.Vector, len(e.Args))
	for i := 0; i < len(args) && err == nil; i++ {
		args[i], err = ev.valueOf(e.Args[i])
	}
	return args, err
}

// step is one run of a kernel, which sets every slot of out.
type step struct {
	expr   *Expr
	args   []*column.Vector
	out    *column.Vector
	wanted []byte
}

func (s *step) prepare(rows int) {
	out := s.out
	switch out.Len = rows; out.Type.Layout() {
	case column.LayoutFloat:
		out.Floats = reuse.Sized(out.Floats, rows)
	case column.LayoutWide:
		out.Wide = reuse.Sized(out.Wide, rows)
	case column.LayoutTime:
		out.Ints, out.Nanos = reuse.Sized(out.Ints, rows), reuse.Sized(out.Nanos, rows)
	default:
		out.Ints = reuse.Sized(out.Ints, rows)
	}
	for _, arg := range s.args {
		if len(arg.Valid) == 0 {
			continue
		}
		if len(out.Valid) == 0 {
			out.Valid = bitmap.Fill(out.Valid, 0, rows)
		}
		for i, bits := range arg.Valid[:(rows+7)/8] {
			out.Valid[i] &= bits
		}
	}
}

// clearNulls gives null rows the zero that a vector promises.
func (s *step) clearNulls() {
	out := s.out
	clearAt(out.Ints, out.Valid)
	clearAt(out.Nanos, out.Valid)
	clearAt(out.Floats, out.Valid)
	clearAt(out.Wide, out.Valid)
}

func clearAt[T any](slots []T, valid []byte) {
	var zero T
	for i := 0; i < len(slots) && len(valid) > 0; i++ {
		if bits := valid[i>>3]; bits == 0xff {
			i |= 7
		} else if bits&(1<<(i&7)) == 0 {
			slots[i] = zero
		}
	}
}

// counts reports whether a row's value matters, so that a failure there is an error.
func (s *step) counts(row int) bool {
	return !s.out.IsNull(row) && (s.wanted == nil || s.wanted[row] != 0)
}

func (s *step) overflow() error { return Overflow(s.expr.Text, s.expr.Type) }

// ErrOverflow marks a result that its type cannot hold.
var ErrOverflow = fault.Data("overflow")

// Overflow returns an [ErrOverflow] that names the result and a fix.
func Overflow(what string, t *column.Type) error {
	fix := "multiply a value by 1e0 first, which gives an approximate double"
	switch {
	case t.Kind == column.BigInt:
		fix = "multiply a value by 1.0 first, which gives a decimal of up to 38 digits"
	case t.Kind != column.Decimal:
		fix = "leave such rows out with WHERE"
	}
	return fmt.Errorf("%w: %.80s does not fit in %s; %s", ErrOverflow, what, t, fix)
}
