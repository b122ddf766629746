// Package filter holds a condition bound to a schema, and evaluates it on
// batches and on metadata.
//
// Binding converts literals to the column's type and pushes NOT down to the leaves. What is left is
// AND and OR over tests of one column each. A row passes only where SQL would say true, so unknown can
// be treated as false.
package filter

import "slices"

// Op is the operator of a node.
type Op uint8

// The operators.
const (
	True Op = iota
	False
	And
	Or
	Test
)

// Node is a filter. It never changes once built, so goroutines may share it.
// True and False occur only at the root, as [All] and [None].
type Node struct {
	Op       Op
	Children []*Node // two or more, for And and Or
	Leaf     *Leaf   // for Test
}

// All passes every row, and None no row.
var (
	All  = &Node{Op: True}
	None = &Node{Op: False}
)

// AllOf returns the filter that passes the rows which pass every node.
func AllOf(nodes ...*Node) *Node { return combine(And, mergeLeaves(And, flatten(And, nodes))) }

// AnyOf returns the filter that passes the rows which pass any node.
func AnyOf(nodes ...*Node) *Node { return combine(Or, mergeLeaves(Or, flatten(Or, nodes))) }

func flatten(op Op, nodes []*Node) []*Node {
	var flat []*Node
	for _, n := range nodes {
		if n.Op == op {
			flat = append(flat, n.Children...)
		} else {
			flat = append(flat, n)
		}
	}
	return flat
}

func combine(op Op, nodes []*Node) *Node {
	neutral, decisive := All, None
	if op == Or {
		neutral, decisive = None, All
	}
	nodes = slices.DeleteFunc(flatten(op, nodes), func(n *Node) bool { return n == neutral })
	switch {
	case slices.Contains(nodes, decisive):
		return decisive
	case len(nodes) == 0:
		return neutral
	case len(nodes) == 1:
		return nodes[0]
	}
	return &Node{Op: op, Children: nodes}
}

// mergeLeaves makes one leaf of the exact tests of each column.
func mergeLeaves(op Op, nodes []*Node) []*Node {
	var merged []*Node
	byColumn, place := map[int][]*Leaf{}, map[int]int{}
	for _, n := range nodes {
		if n.Op == Test && n.Leaf.Exact() {
			col := n.Leaf.Column
			if byColumn[col] = append(byColumn[col], n.Leaf); len(byColumn[col]) > 1 {
				continue
			}
			place[col] = len(merged)
		}
		merged = append(merged, n)
	}
	for col, leaves := range byColumn {
		if len(leaves) > 1 {
			merged[place[col]] = mergeColumn(op, leaves)
		}
	}
	return merged
}

func mergeColumn(op Op, leaves []*Leaf) *Node {
	first := leaves[0]
	if op == And {
		ranges, null := intersectAll(leaves)
		return Within(first.Column, first.Type, ranges, null)
	}
	return Within(first.Column, first.Type, interleave(leaves), slices.ContainsFunc(leaves, func(l *Leaf) bool { return l.Null }))
}

// interleave returns a copy of the leaves' ranges, in order.
func interleave(leaves []*Leaf) []Range {
	if len(leaves) == 1 {
		return slices.Clone(leaves[0].Ranges)
	}
	a, b := interleave(leaves[:len(leaves)/2]), interleave(leaves[len(leaves)/2:])
	all := make([]Range, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].Lo.before(&a[0].Lo) {
			a, b = b, a
		}
		all, a = append(all, a[0]), a[1:]
	}
	return append(append(all, a...), b...)
}

// intersectAll halves the list, so that a long chain of != is not quadratic.
func intersectAll(leaves []*Leaf) (ranges []Range, null bool) {
	if len(leaves) == 1 {
		return leaves[0].Ranges, leaves[0].Null
	}
	a, aNull := intersectAll(leaves[:len(leaves)/2])
	b, bNull := intersectAll(leaves[len(leaves)/2:])
	return intersect(a, b), aNull && bNull
}

// Conjuncts returns the filters that a row must all pass.
func (n *Node) Conjuncts() []*Node {
	switch n.Op {
	case True:
		return nil
	case And:
		return n.Children
	}
	return []*Node{n}
}

// Leaves returns every leaf, from left to right.
func (n *Node) Leaves() []*Leaf { return n.appendLeaves(nil) }

func (n *Node) appendLeaves(leaves []*Leaf) []*Leaf {
	if n.Op == Test {
		return append(leaves, n.Leaf)
	}
	for _, child := range n.Children {
		leaves = child.appendLeaves(leaves)
	}
	return leaves
}

// Columns returns, in ascending order, the columns that evaluation reads.
func (n *Node) Columns() []int {
	var columns []int
	for _, l := range n.Leaves() {
		columns = append(columns, l.Column)
		if l.other != nil {
			columns = append(columns, l.other.column)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Rewrite returns the filter with each test replaced, and simplified.
func (n *Node) Rewrite(replace func(test *Node) *Node) *Node {
	switch n.Op {
	case True, False:
		return n
	case Test:
		return replace(n)
	}
	children := make([]*Node, len(n.Children))
	for i, child := range n.Children {
		children[i] = child.Rewrite(replace)
	}
	return combine(n.Op, children)
}

// Renumber returns the filter for a schema in which column i is at position(i).
func (n *Node) Renumber(position func(int) int) *Node {
	return n.Rewrite(func(test *Node) *Node {
		l := test.Leaf
		moved := &Leaf{
			Column: position(l.Column), Type: l.Type, Null: l.Null,
			Ranges: l.Ranges, Ints: l.Ints, Points: l.Points, text: l.text, pass: l.pass,
		}
		if l.other != nil {
			other := *l.other
			other.column = position(other.column)
			moved.other = &other
		}
		return &Node{Op: Test, Leaf: moved}
	})
}

// Verdict is what metadata says about some rows.
type Verdict uint8

// The verdicts. The zero value is the safe one.
const (
	Maybe  Verdict = iota // any row may pass or fail
	Never                 // no row passes
	Always                // every row passes
)

// Predict combines the verdicts on the leaves. It stops as soon as it knows.
func (n *Node) Predict(predict func(*Leaf) Verdict) Verdict {
	verdict, decisive := Always, Never
	switch n.Op {
	case Test:
		return predict(n.Leaf)
	case Or, False:
		verdict, decisive = Never, Always
	}
	for _, child := range n.Children {
		switch child.Predict(predict) {
		case decisive:
			return decisive
		case Maybe:
			verdict = Maybe
		}
	}
	return verdict
}

// Reduce returns the filter without the tests whose outcome predict knows.
func (n *Node) Reduce(predict func(*Leaf) Verdict) *Node {
	return n.Rewrite(func(test *Node) *Node {
		switch predict(test.Leaf) {
		case Never:
			return None
		case Always:
			return All
		}
		return test
	})
}
