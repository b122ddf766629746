package icebergrest

import (
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/query/splits"
)

// translator turns an Iceberg expression into a tree that passes every row which any Iceberg reader
// may. Readers differ from SQL, and from each other, on nulls, NaN, signed zeros and nanoseconds.
type translator struct {
	schema        *column.Schema
	caseSensitive bool
	// tested are the positions of the columns that the expression names.
	tested []int
}

var (
	everyRow = splits.Tree{Op: "and"}
	noRow    = splits.Tree{Op: "or"}

	// opposites has each negative test's positive one.
	opposites = map[string]string{
		"not-eq": "eq", "not-in": "in", "not-null": "is-null", "not-nan": "is-nan", "not-starts-with": "starts-with",
	}
	comparisons = map[string]string{"lt": "<", "lt-eq": "<=", "gt": ">", "gt-eq": ">="}
	reversed    = map[string]string{"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
)

// tree translates an expression, or with negated its opposite. What it does not know passes every row.
func (t *translator) tree(expression any, negated bool) (splits.Tree, error) {
	node, _ := expression.(map[string]any)
	kind, _ := node["type"].(string)
	switch {
	case expression == true || kind == "true":
		return constant(!negated), nil
	case expression == false || kind == "false":
		return constant(negated), nil
	case kind == "":
		return splits.Tree{}, fault.Usage(`each part of the filter must be true, false, or an object with a "type"`)
	case kind == "not":
		return t.tree(node["child"], !negated)
	case kind == "and" || kind == "or":
		return t.join(node, (kind == "and") != negated, negated)
	}
	field, err := t.column(node["term"])
	if field == nil {
		return everyRow, err
	}
	if positive, ok := opposites[kind]; ok {
		kind, negated = positive, !negated
	}
	return test(*field, kind, node, negated), nil
}

func constant(passes bool) splits.Tree {
	if passes {
		return everyRow
	}
	return noRow
}

// join flattens, as clients send a long list of alternatives as a deep tree of pairs.
func (t *translator) join(node map[string]any, all, negated bool) (splits.Tree, error) {
	joined := constant(all)
	for _, side := range []string{"left", "right"} {
		arg, err := t.tree(node[side], negated)
		if err != nil {
			return splits.Tree{}, err
		}
		if arg.Op == joined.Op {
			joined.Args = append(joined.Args, arg.Args...)
		} else {
			joined.Args = append(joined.Args, arg)
		}
	}
	return joined, nil
}

// column returns nil for a term that is not plainly a top-level column, such as a transform.
func (t *translator) column(term any) (*column.Field, error) {
	if reference, _ := term.(map[string]any); reference["type"] == "reference" {
		term = reference["term"]
	}
	name, ok := term.(string)
	if !ok {
		return nil, nil
	}
	found, err := t.find(name)
	if t.tested = append(t.tested, found...); len(found) != 1 {
		return nil, err
	}
	if field := &t.schema.Fields[found[0]]; !field.Type.Nested() {
		return field, nil
	}
	return nil, nil
}

// find returns the positions of the columns that a name may mean, or lie within.
func (t *translator) find(name string) (found []int, err error) {
	for i, f := range t.schema.Fields {
		wanted, own := name, f.Name
		if !t.caseSensitive {
			wanted, own = strings.ToLower(wanted), strings.ToLower(own)
		}
		if wanted == own || f.Type.Nested() && strings.HasPrefix(wanted, own+".") {
			found = append(found, i)
		}
	}
	if len(found) == 0 {
		err = fault.Usage("the table has no column %.100q: if it has been altered, load it again", name)
	}
	return found, err
}

func test(field column.Field, kind string, node map[string]any, negated bool) splits.Tree {
	leaf := func(op string, values ...any) splits.Tree {
		return splits.Tree{Op: op, Column: field.Name, Values: values}
	}
	floating := field.Type.Layout() == column.LayoutFloat
	// Some readers take a null to pass the opposite of any test that it fails.
	orNull := func(args ...splits.Tree) splits.Tree {
		return splits.Tree{Op: "or", Args: append(args, leaf("is_null"))}
	}
	exact := func(positive splits.Tree) splits.Tree {
		if negated {
			return orNull(not(positive))
		}
		return positive
	}
	values, known := literals(field.Type, kind, node)
	switch {
	case kind == "is-null" && negated:
		return not(leaf("is_null"))
	case kind == "is-null":
		return leaf("is_null")
	case kind == "is-nan" && floating:
		return exact(leaf("=", "NaN"))
	case !known, negated && isBlurred(field.Type) && comparisons[kind] == "":
		return everyRow
	case kind == "eq" || kind == "in":
		return exact(leaf("in", values...))
	case kind == "starts-with" && field.Type.Layout() == column.LayoutBytes:
		return exact(leaf("starts_with", values...))
	case comparisons[kind] == "":
		return everyRow
	case !negated:
		return leaf(widened(comparisons[kind], field.Type), values...)
	}
	opposite := leaf(widened(reversed[comparisons[kind]], field.Type), values...)
	if floating { // By IEEE's rules a NaN fails every comparison, and so passes its opposite.
		return orNull(opposite, leaf("=", "NaN"))
	}
	return orNull(opposite)
}

func not(tree splits.Tree) splits.Tree { return splits.Tree{Op: "not", Args: []splits.Tree{tree}} }

// isBlurred reports whether some readers tell apart values that others take for equal:
// the two zeros, or times within one microsecond.
func isBlurred(t *column.Type) bool {
	return slices.Contains([]column.Layout{column.LayoutFloat, column.LayoutTime}, t.Layout())
}

// widened lets the value itself pass a strict comparison, where readers differ on what equals it.
// They agree on which times are before a microsecond, and so a day's end need not take in the next day.
func widened(op string, t *column.Type) string {
	if op == ">" && isBlurred(t) || op == "<" && t.Layout() == column.LayoutFloat {
		return op + "="
	}
	return op
}
