package sql

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/query/exec"
)

// numberTest looks for a number in a table's column.
type numberTest struct {
	scan   *exec.Scan
	column string
	test   *syntax.Node
}

func (s scope) noteNumberTest(subject operand, test *syntax.Node) {
	if subject.term.Kind != syntax.ColumnTerm || !exec.MayMissFolder(test) || layout.HoldsDigits(subject.value.Type) {
		return
	}
	// An alias is not found.
	if position, err := s.find(subject.term); err == nil {
		s.numberTests = append(s.numberTests, numberTest{s.useOf(position).Scan, subject.term.Name, test})
	}
}

// MissedFolders returns the warnings of [exec.MissedFolders] for all of the statement's conditions.
func (q *Query) MissedFolders(ctx context.Context) (warnings []string) {
	for _, b := range q.Branches {
		for _, t := range b.numberTests {
			if warning := t.scan.MissedFolder(ctx, t.column, t.test); warning != "" && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
