package valuelist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/listed"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/predicate"
)

// Doubts says which values of a list cannot match as they should. Either text may be empty.
// Misfits are values that none of the columns could hold. Shared are phone numbers with a spelling that is
// another subscriber's too. A join gives two schemas. If they lack a column, there are no doubts.
func Doubts(list predicate.List, schemas ...*column.Schema) (misfits, shared string) {
	types := typesOf(list.Columns, schemas)
	spelled, err := listed.New(list.Columns, list.Values, list.CountryCode)
	if err != nil || len(types) < max(len(list.Columns), 1) {
		return "", ""
	}
	allText := !slices.ContainsFunc(types, func(t *column.Type) bool { return t.Layout() != column.LayoutBytes })
	var unfit, sharing []listed.Value
	for _, value := range spelled.Values {
		if value.Skipped(allText) != "" {
			sharing = append(sharing, value)
		} else if !slices.ContainsFunc(types, func(t *column.Type) bool { return fits(value, t) }) {
			unfit = append(unfit, value)
		}
	}
	if len(unfit) > 0 {
		misfits = fmt.Sprintf("%s cannot be of type %s, and will match nothing; the first is %.60q", count(len(unfit), "value"), types[0], unfit[0].Text)
	}
	if len(sharing) > 0 {
		shared = fmt.Sprintf("a spelling of %s could as well be another subscriber's, and is not looked for; the first is %s for %.60q. "+
			"If the table means your number by it, add those digits to the list", count(len(sharing), "number"), sharing[0].Skipped(allText), sharing[0].Text)
	}
	return misfits, shared
}

func fits(value listed.Value, t *column.Type) bool {
	return t.Layout() == column.LayoutBytes || slices.ContainsFunc(value.Spellings, func(l syntax.Literal) bool {
		if l.Kind != syntax.Listed {
			return false
		}
		_, err := strconv.ParseInt(l.Text, 10, 64)
		return err == nil && t.Kind == column.BigInt || len(filter.Binder{}.Listed(t, l.Text)) > 0
	})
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
