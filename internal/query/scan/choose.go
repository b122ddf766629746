package scan

import (
	"context"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// Choice is what another reader must read of a stripe.
type Choice struct {
	Stripe decode.Stripe
	// Groups are the row groups that may hold a match. There may be none.
	Groups []int
	// Indexes has the row indexes of the wanted columns, if some group was ruled out.
	Indexes map[int]*meta.RowIndex
}

// Choose rules out row groups as a scan does, and reads no row.
func (t *Table) Choose(ctx context.Context, stripe Stripe, columns []int) (Choice, error) {
	r, err := t.newScanner(Request{}).openStripe(ctx, stripe)
	if err != nil {
		return Choice{}, err
	}
	groups, err := r.chooseGroups(ctx)
	choice := Choice{Stripe: r.orc, Indexes: r.indexes}
	for _, g := range groups {
		choice.Groups = append(choice.Groups, g.number)
	}
	if err == nil && len(groups) > 0 && len(groups) < r.groupCount() {
		err = r.loadIndexes(ctx, r.storedFields(columns))
	}
	return choice, err
}

// Match returns the position of each column in a file's schema. A column that the file
// does not store has -1, and its value as text is among the constants, with nil for null.
func (t *Table) Match(file *File, stored *column.Schema, columns []int) (fields []int, constants map[string]*string, err error) {
	schema, constants := t.Definition.QuerySchema(), map[string]*string{}
	all := matchFields(t.Definition, schema, stored)
	for _, c := range columns {
		if fields = append(fields, all[c]); all[c] >= 0 {
			continue
		}
		// The folder may spell the value in a type that has widened since.
		field := schema.Fields[c]
		v, err := constant(t.Definition, file, field)
		if err != nil {
			return nil, nil, err
		}
		if constants[field.Name] = nil; !v.IsNull(0) {
			constants[field.Name] = new(layout.Shown(*layout.Partition{}.Value(v, 0)))
		}
	}
	return fields, constants, nil
}
