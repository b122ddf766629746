package audit

import (
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

// Condition returns a condition as SQL, with only the length of each list that came from a file.
func Condition(where syntax.Expr) string { return syntax.Of(withoutLists(where.Root())).String() }

func withoutLists(n *syntax.Node) *syntax.Node {
	short := *n
	if slices.ContainsFunc(n.Values, func(v syntax.Literal) bool { return v.Kind == syntax.Listed || v.Kind == syntax.ListedText }) {
		length := fmt.Sprintf("<%d listed values>", len(n.Values))
		if len(n.Values) == 1 {
			length = "<1 listed value>"
		}
		short.Values = []syntax.Literal{{Kind: syntax.Invalid, Text: length}}
	}
	short.Children = make([]*syntax.Node, len(n.Children))
	for i, child := range n.Children {
		short.Children[i] = withoutLists(child)
	}
	return &short
}
