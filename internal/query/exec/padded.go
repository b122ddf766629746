package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// MissedFolders warns of each text partition that a condition compares with a number, and
// that has a folder which spells the number otherwise: month = 1 misses month=01.
// from is the relation of the scans, which are one table's or a join's two.
func MissedFolders(ctx context.Context, from Relation, where syntax.Expr, scans ...*Scan) (warnings []string) {
	var visit func(n *syntax.Node)
	visit = func(n *syntax.Node) {
		for _, child := range n.Children {
			visit(child)
		}
		if !MayMissFolder(n) {
			return
		}
		if col, _, err := from.Resolve(n.Column); err != nil || layout.HoldsDigits(from.Schema().Fields[col].Type) {
			return
		}
		for side, s := range scans {
			name := n.Column
			if s.schema.Index(name) < 0 {
				name = strings.TrimPrefix(strings.ToLower(name), []string{"left.", "right."}[side])
			}
			if warning := s.MissedFolder(ctx, name, n); warning != "" && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	visit(where.Root())
	return warnings
}

// MayMissFolder reports whether a test looks for a number.
func MayMissFolder(test *syntax.Node) bool {
	return (test.Op == syntax.Equal || test.Op == syntax.In) && slices.ContainsFunc(test.Values, filter.SpellsNumber)
}

// MissedFolder returns the warning of [MissedFolders] for one test of the named column, or "".
func (s *Scan) MissedFolder(ctx context.Context, name string, test *syntax.Node) string {
	col := s.schema.Index(name)
	if col < 0 {
		return ""
	}
	field := s.schema.Fields[col]
	level := s.table.Definition.PartitionIndex(field.Name)
	if level < 0 || field.Type.Kind != column.String || s.table.Definition.Partitions[level].Derived() {
		return ""
	}
	schema := &column.Schema{Fields: slices.Clone(s.schema.Fields)}
	binder := filter.Binder{Schema: schema, Resolve: func(string) (int, error) { return col, nil }}
	notAsText, err := binder.Bind(syntax.Of(syntax.Negate(test)))
	if err != nil {
		return ""
	}
	schema.Fields[col].Type = layout.AsDigits(field.Type)
	asNumber, err := binder.Bind(syntax.Of(test))
	if err != nil {
		return ""
	}
	missed := filter.AllOf(asNumber, notAsText)
	// If this fails, the query is about to say why.
	stripes, _ := s.table.Source.Stripes(ctx, missed)
	for _, stripe := range stripes {
		value := stripe.File.Partition[level]
		if value == nil {
			continue
		}
		text := filter.Bytes([]byte(*value))
		only := filter.Bounds{Min: text, Max: text, HasMin: true, HasMax: true, NoNulls: true}
		if missed.Predict(func(l *filter.Leaf) filter.Verdict { return l.Predict(only) }) == filter.Always {
			return fmt.Sprintf("%s: column %q is text, so its folder %[2]s=%[3]s matches only that spelling: write '%[3]s' in a condition, or %[3]s in a list",
				s.counter.Location(), field.Name, *value)
		}
	}
	return ""
}
