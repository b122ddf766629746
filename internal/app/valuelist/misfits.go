package valuelist

import (
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/predicate"
)

// Misfits returns the values that none of the list's columns could hold, and the type
// of the first column. A join gives two schemas. If they lack a column, it returns none.
func Misfits(list predicate.List, schemas []*column.Schema) (values []string, first *column.Type) {
	types := typesOf(list.Columns, schemas)
	if len(types) < max(len(list.Columns), 1) {
		return nil, nil
	}
	return slices.DeleteFunc(slices.Clone(list.Values), func(value string) bool {
		return slices.ContainsFunc(types, func(t *column.Type) bool { return len(filter.Binder{}.Listed(t, value)) > 0 })
	}), types[0]
}

func typesOf(names []string, schemas []*column.Schema) (types []*column.Type) {
	for _, name := range names {
		for side, schema := range schemas {
			if at := max(schema.Index(name), schema.Index(strings.TrimPrefix(name, []string{"left.", "right."}[side]))); at >= 0 {
				types = append(types, schema.Fields[at].Type)
			}
		}
	}
	return types
}
