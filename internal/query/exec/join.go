package exec

import "github.com/orcsmith/orcsmith/internal/query/join"

// Join is the operator that joins two others on one column each.
type Join = join.Join

// NewJoin checks that two operators can be joined on the named columns. Only the
// scans of two tables that are keyed on those columns can be merged. In any other
// join the smaller side must fit in memory.
func NewJoin(left, right Operator, leftKey, rightKey string) (*Join, error) {
	return join.New(sideOf(left), sideOf(right), leftKey, rightKey)
}

func sideOf(op Operator) join.Side {
	side := join.Side{Input: op}
	if s, ok := op.(*Scan); ok {
		side.Table = &s.table
	}
	return side
}
