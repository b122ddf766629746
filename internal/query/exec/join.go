package exec

import "github.com/orcsmith/orcsmith/internal/query/join"

// Join is the operator that joins two others on equal columns.
type Join = join.Join

// NewJoin checks that two operators can be joined on the named pairs of columns. Only the
// scans of two tables that are keyed on one pair can be merged.
func NewJoin(left, right Operator, on ...[2]string) (*Join, error) {
	return join.New(sideOf(left), sideOf(right), on...)
}

// JoinAt is [NewJoin] for columns that are given by their positions.
func JoinAt(left, right Operator, on [][2]int) (*Join, error) {
	return join.At(sideOf(left), sideOf(right), on)
}

func sideOf(op Operator) join.Side {
	side := join.Side{Input: op}
	if s := scanUnder(op); s != nil {
		side.Table = &s.table
	}
	return side
}

// scanUnder returns the scan of which an operator gives some rows as they are, or nil.
func scanUnder(op Operator) *Scan {
	if f, ok := op.(Filter); ok {
		return scanUnder(f.Operator)
	}
	s, _ := op.(*Scan)
	return s
}
