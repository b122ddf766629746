package edit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/listed"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/meta/guard"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// ErasedRows returns a condition for the erased values that a snapshot's files still store, also behind
// deletion vectors. No index knows their hashes, so it reads those columns whole.
func ErasedRows(ctx context.Context, store storage.Store, base *snapshot.Snapshot, options Options) (where syntax.Expr, _ error) {
	sets, err := guard.ReadErased(ctx, store, base.Erased)
	if err != nil {
		return where, err
	}
	e, err := newEditor(ctx, store, base.Definition, base.Index.WithoutVectors(), options)
	if err != nil {
		return where, err
	}
	defer e.close()
	var tests []*syntax.Node
	for i, erased := range base.Erased {
		at := e.def.Schema().Index(erased.Column())
		if at < 0 {
			continue
		}
		found := map[string]bool{}
		err := e.read(ctx, e.view.Files(), []int{at}, func(b *column.Batch, _ int64) error {
			sets[i].Collect(found, b.Columns[0])
			return nil
		})
		if err != nil {
			return where, err
		}
		list, err := listed.New([]string{e.def.Columns[at].Name}, slices.Collect(maps.Keys(found)), 0)
		if err != nil {
			return where, err
		}
		if len(found) > 0 {
			tests = append(tests, list.In().Root())
		}
	}
	return syntax.Of(syntax.Combine(syntax.Or, tests...)), nil
}

// warnOfErasedNames tells of a column that takes the name of a dropped one, and with it that one's erased values.
func (r *redefinition) warnOfErasedNames(all []snapshot.Erased, warn func(string)) {
	for _, erased := range all {
		was, had := r.old.Column(erased.Column())
		now, has := r.next.Column(erased.Column())
		if warn != nil && has && (!had || r.next.ColumnWithID(was.ID) < 0) {
			warn(fmt.Sprintf("values were erased from an earlier column named %q, so loads and `erase --again` now drop the rows that have one in this column: "+
				"if it means something else, roll back and choose another name", now.Name))
		}
	}
}
