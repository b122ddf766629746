package shape

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// Unify returns the final shape of the input that the shapes describe. Columns
// are matched by name and ordered by first arrival.
func Unify(shapes ...*Shape) (*Shape, error) { return unify(shapes, true) }

// Likely is [Unify] for input that has not ended. Dates whose day and month
// cannot be told apart yet are taken as day first.
func Likely(shapes ...*Shape) (*Shape, error) { return unify(shapes, false) }

// part is a column's form in one shape.
type part struct {
	Form
	origin string
}

func unify(shapes []*Shape, ended bool) (*Shape, error) {
	shapes = slices.Clone(shapes)
	slices.SortStableFunc(shapes, func(a, b *Shape) int { return cmp.Compare(a.First, b.First) })
	final := &Shape{}
	for _, parts := range matchColumns(shapes) {
		form, err := settle(parts, ended)
		if err != nil {
			return nil, err
		}
		final.Forms = append(final.Forms, form)
	}
	for _, s := range slices.Backward(shapes) {
		final.Origin, final.First = s.Origin, s.First
		final.Attributes, final.Metadata = overlay(final.Attributes, s.Attributes), overlay(final.Metadata, s.Metadata)
	}
	return final, nil
}

func overlay[V any](dst, src map[string]V) map[string]V {
	if dst == nil {
		return maps.Clone(src)
	}
	maps.Copy(dst, src)
	return dst
}

// matchColumns groups forms by name. Case is ignored, except for names that
// some shape tells apart by case alone.
func matchColumns(shapes []*Shape) [][]part {
	caseMatters := map[string]bool{}
	for _, s := range shapes {
		seen := make(map[string]bool, len(s.Forms))
		for _, f := range s.Forms {
			folded := strings.ToLower(f.Name)
			caseMatters[folded] = caseMatters[folded] || seen[folded]
			seen[folded] = true
		}
	}
	var columns [][]part
	position := map[string]int{}
	for _, s := range shapes {
		for _, f := range s.Forms {
			key := strings.ToLower(f.Name)
			if caseMatters[key] {
				key = f.Name
			}
			at, ok := position[key]
			if !ok {
				at, position[key] = len(columns), len(columns)
				columns = append(columns, nil)
			}
			columns[at] = append(columns[at], part{f, s.Origin})
		}
	}
	return columns
}

// joinTypes widens the parts' types to one.
func joinTypes(parts []part) (*column.Type, error) {
	joined, widest := parts[0].Type, parts[0]
	for _, p := range parts[1:] {
		wider, ok := widen.Join(joined, p.Type)
		if !ok {
			return nil, fault.Data("column %q is %s in %s but %s in %s, and no type holds both without loss%s",
				p.Name, widest.Type, cmp.Or(widest.origin, "the table"), p.Type, cmp.Or(p.origin, "the table"), adviseOnFiles(widest, p))
		}
		if wider != joined {
			joined, widest = wider, p
		}
	}
	return joined, nil
}

// adviseOnFiles names the way out of a clash between two files. One with the table has others.
func adviseOnFiles(a, b part) string {
	const convertBoth = "; convert both to one type, as with "
	flag := func(typeName string) string { return fault.Command("--type", b.Name+"="+typeName) }
	if a.Type.Kind == column.String {
		a, b = b, a
	}
	switch hasText := b.Type.Kind == column.String; {
	case a.origin == "" || b.origin == "":
		return ""
	case a.Type.Nested() && hasText:
		return "; if the text is JSON of that type, read it with " + flag(a.Type.String())
	case a.Type.Nested() || b.Type.Nested():
		return ""
	case isTime(a.Type) && isTime(b.Type):
		return convertBoth + flag("timestamp")
	case isTime(a.Type) && hasText:
		return convertBoth + flag(a.Type.String()) + " or " + flag("string")
	}
	return convertBoth + flag("string")
}

func isTime(t *column.Type) bool { return t.Kind == column.Date || t.Layout() == column.LayoutTime }
