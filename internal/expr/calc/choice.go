package calc

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/reuse"
)

const opCoalesce = "coalesce"

// Case returns, for each row, the value after the first condition that is true. args are pairs of a
// condition and a value, and then the value for the other rows.
func Case(args []*Expr) (*Expr, error) {
	var values []*Expr
	for i := 1; i < len(args); i += 2 {
		values = append(values, args[i])
	}
	values, err := Unify(append(values, args[len(args)-1]))
	if err != nil {
		return nil, err
	}
	e := &Expr{Type: values[0].Type, op: "case", evaluate: choose}
	for i, value := range values {
		if i < len(values)-1 {
			e.Args = append(e.Args, args[2*i])
		}
		e.Args = append(e.Args, value)
	}
	return folded(e), nil
}

// Coalesce returns, for each row, the first value that is not null.
func Coalesce(args []*Expr) (*Expr, error) {
	values, err := Unify(args)
	if err != nil {
		return nil, err
	}
	return folded(&Expr{Type: values[0].Type, Args: values, op: opCoalesce, evaluate: choose}), nil
}

// choosing is the buffers of one choice.
type choosing struct {
	// open marks the rows that have no value yet, and taken those that get the branch in hand.
	open, taken []byte
	// pool has the branches one after another, and picks each row's place in it.
	pool  *column.Vector
	picks []int32
}

func choose(ev *Evaluator, e *Expr, out *column.Vector) (*column.Vector, error) {
	c := ev.scratch[e]
	if c == nil {
		c = &choosing{pool: column.NewVector(e.Type)}
		ev.scratch[e] = c
	}
	wanted := ev.wanted
	defer func() { ev.wanted = wanted }()
	c.start(ev.rows, wanted)
	for args := e.Args; len(args) > 0; args = args[1:] {
		copy(c.taken, c.open)
		if e.op != opCoalesce && len(args) > 1 {
			ev.wanted = c.open
			holds, err := ev.valueOf(args[0])
			if err != nil {
				return nil, err
			}
			for i, n := range holds.Ints[:ev.rows] {
				c.taken[i] &= byte(n)
			}
			args = args[1:]
		}
		ev.wanted = c.taken
		branch, err := ev.valueOf(args[0])
		if err != nil {
			return nil, err
		}
		c.take(branch, e.op == opCoalesce && len(args) > 1)
	}
	out.AppendRows(c.pool, c.picks)
	return out, nil
}

func (c *choosing) start(rows int, wanted []byte) {
	c.open, c.taken, c.picks = reuse.Sized(c.open, rows), reuse.Sized(c.taken, rows), reuse.Sized(c.picks, rows)
	clear(c.picks)
	c.pool.Reset()
	for i := range c.open {
		c.open[i] = 1
	}
	copy(c.open, wanted)
}

// take gives the taken rows a branch's value. A branch that no row takes stays out of the pool, unless that is empty.
func (c *choosing) take(branch *column.Vector, butNulls bool) {
	used := c.pool.Len == 0
	for i, taken := range c.taken {
		if taken != 0 && (!butNulls || !branch.IsNull(i)) {
			c.picks[i], c.open[i], used = int32(c.pool.Len+i), 0, true
		}
	}
	if used {
		c.pool.AppendRange(branch, 0, len(c.picks))
	}
}
