package fact

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/storage"
)

// sampleRanges is about how many ranges of keys a sample is drawn from.
const sampleRanges = 1000

// Check says how to compare a fact with its query. table.VerifyFactOptions documents the fields.
type Check struct {
	Sample float64
	Newest bool
	Shown  int
}

// Verdict is the outcome. table.VerifyFactReport documents the fields.
type Verdict struct {
	Snapshot               int64
	Rows, Compared         int64
	Missing, Extra         int64
	MissingRows, ExtraRows []json.RawMessage
	Stale                  []SourceReport
}

// Verify compares a fact's rows with its query's.
func (s *Session) Verify(ctx context.Context, store storage.Store, check Check) (*Verdict, error) {
	fact, err := s.tableIn(ctx, store)
	if err != nil {
		return nil, err
	}
	v := &Verdict{Snapshot: fact.newest().Number, Rows: fact.index.View().Totals.Rows}
	v.MissingRows, v.ExtraRows = []json.RawMessage{}, []json.RawMessage{}
	q, err := s.queryOf(ctx, fact, check.Newest, v)
	if err != nil {
		return nil, err
	}
	stored, err := exec.ScanSnapshot(ctx, store, fact.index.View(), false)
	if err != nil {
		return nil, err
	}
	test, err := sample(ctx, stored, v.Rows, check.Sample)
	if err != nil {
		return nil, err
	}
	r, schema := s.runner(2), q.all.Schema()
	columns, balance := positions(len(schema.Fields)), changes.NewBalance(schema, r.memory, r.spillDir)
	defer balance.Close()
	err = r.read(ctx, stored, test, columns, func(b *column.Batch) error {
		v.Compared += int64(b.Len)
		return balance.Add(b, changes.Deleted)
	})
	if err == nil {
		err = r.read(ctx, q.all, test, columns, balance.Adding(changes.Inserted))
	}
	if err != nil {
		return nil, err
	}
	return v, balance.Emit(ctx, func(b *column.Batch, sign changes.Sign) error {
		count, shown := &v.Missing, &v.MissingRows
		if sign == changes.Deleted {
			count, shown = &v.Extra, &v.ExtraRows
		}
		*count += int64(b.Len)
		for row := 0; row < b.Len && len(*shown) < check.Shown; row++ {
			*shown = append(*shown, rowJSON(q.schema(), b, row))
		}
		return nil
	})
}

// queryOf returns a fact's query over the snapshots that it reflects, or the newest. It notes the sources that have changed since.
func (s *Session) queryOf(ctx context.Context, fact *source, newest bool, v *Verdict) (*query, error) {
	base := fact.newest()
	def, err := definitionOf(fact.store, base)
	if err != nil {
		return nil, err
	}
	all, err := s.sourcesOf(ctx, fact.store, def)
	if err != nil {
		return nil, err
	}
	refresh := fault.Command("orcsmith", "fact", "refresh", fact.store.Location())
	views := map[string]*prune.View{}
	for _, name := range all.names() {
		table := all[name]
		if number, id := reflected(base, name); id != table.newest().ID {
			v.Stale = append(v.Stale, SourceReport{Table: name, Location: table.store.Location(), From: number, To: table.newest().Number})
		}
		if newest {
			continue
		}
		views[name], err = table.then(ctx, base, name)
		if errors.As(err, new(needsFull)) {
			s.warnf("%v, so the fact is compared with that table as it is now. Rows that have changed since will differ until `%s`", err, refresh)
		} else if err != nil {
			return nil, err
		}
	}
	q, err := s.compile(ctx, def.SQL, all, views, base.Definition.Timezone)
	if err == nil && !q.schema().Equal(base.Definition.Schema()) {
		err = fault.Data("%s has the columns %s, and its query now gives %s: run `%s`", fact.store.Location(), base.Definition.Schema(), q.schema(), refresh)
	}
	return q, err
}

// sample returns a filter for about a share of the fact. It takes random ranges of the key, so that it
// prunes, and so that rows which the fact lacks fall into it too.
func sample(ctx context.Context, stored *exec.Scan, rows int64, share float64) (*filter.Node, error) {
	key := stored.Schema().Index(stored.Definition().Key)
	if share <= 0 || share >= 1 || key < 0 {
		return filter.All, nil
	}
	cuts, err := stored.Cuts(ctx, key, max(1, rows/sampleRanges))
	if err != nil {
		return nil, err
	}
	t, chosen := stored.Schema().Fields[key].Type, rand.Perm(len(cuts) + 1)[:int(math.Ceil(share*float64(len(cuts)+1)))]
	var tests []*filter.Node
	for _, i := range chosen {
		tests = append(tests, filter.Within(key, t, []filter.Range{scan.KeyRange(cuts, i, t, t)}, i == 0))
	}
	return filter.AnyOf(tests...), nil
}

func rowJSON(schema *column.Schema, b *column.Batch, row int) []byte {
	one := &column.Vector{Type: &column.Type{Kind: column.Struct, Fields: schema.Fields}, Len: b.Len}
	for _, v := range b.Columns {
		one.Children = append(one.Children, clock.Unmarked(v))
	}
	return celltext.JSON(one.Type)(nil, one, row)
}
