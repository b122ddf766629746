package fact

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/query/changes"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/storage"
)

// A sample is sampleRanges ranges of keys, whose ends are among about sampleMarks of the fact's.
const sampleRanges, sampleMarks = 4, 10_000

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
	q, err := s.queryOf(ctx, fact, check.Newest)
	if err == nil {
		v.Stale, err = s.stale(ctx, fact)
	}
	if err != nil {
		return nil, err
	}
	stored, err := exec.ScanSnapshot(ctx, store, fact.index.View(), false)
	if err != nil {
		return nil, err
	}
	r, schema := s.runner(2), q.all.Schema()
	test, err := r.sample(ctx, stored, v.Rows, check.Sample)
	if err != nil {
		return nil, err
	}
	columns, balance := exec.FirstPositions(len(schema.Fields)), changes.NewBalance(schema, r.memory, r.spillDir)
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

// queryOf returns a fact's query over the snapshots that it reflects, or the newest.
func (s *Session) queryOf(ctx context.Context, fact *source, newest bool) (*query, error) {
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
		if newest {
			break
		}
		views[name], err = all[name].then(ctx, base, name)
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

// stale returns the sources that have commits which the fact, or one that it reads, does not reflect.
func (s *Session) stale(ctx context.Context, fact *source) (stale []SourceReport, _ error) {
	facts, err := s.upstream(ctx, fact.store, fact.newest().Definition.Fact)
	if err != nil {
		return nil, err
	}
	for _, f := range append(facts, fact) {
		all, err := s.sourcesOf(ctx, f.store, f.newest().Definition.Fact)
		if err != nil {
			return nil, err
		}
		for _, name := range all.names() {
			if number, id := reflected(f.newest(), name); id != all[name].newest().ID {
				stale = append(stale, SourceReport{Table: name, Location: all[name].store.Location(), From: number, To: all[name].newest().Number})
			}
		}
	}
	return stale, nil
}

// sample returns a filter for about a share of the fact. It takes a few random ranges of the key, so that it
// prunes, and so that rows which the fact lacks fall into it too.
func (r runner) sample(ctx context.Context, stored *exec.Scan, rows int64, share float64) (*filter.Node, error) {
	key := stored.Schema().Index(stored.Definition().Key)
	if share <= 0 || share >= 1 || key < 0 {
		return filter.All, nil
	}
	t := stored.Schema().Fields[key].Type
	// Each step between two marks has about as many rows as any other.
	marks, step := []filter.Range{{Lo: filter.Everything().Lo, Hi: filter.Everything().Lo}}, int(max(1, rows/sampleMarks))
	next := 0
	err := r.read(ctx, stored, filter.All, []int{key}, func(b *column.Batch) error {
		for ; next < b.Len; next += step {
			if !b.Columns[0].IsNull(next) {
				marks = append(marks, filter.Point(t, filter.At(b.Columns[0], next)))
			}
		}
		next -= b.Len
		return nil
	})
	slices.SortFunc(marks, func(a, b filter.Range) int { return a.Lo.Compare(b.Lo) })
	marks = append(marks, filter.Range{Hi: filter.Everything().Hi})
	var tests []*filter.Node
	for i := range sampleRanges {
		from, to := i*(len(marks)-1)/sampleRanges, (i+1)*(len(marks)-1)/sampleRanges
		if steps := int(math.Ceil(share * float64(to-from))); steps > 0 {
			// A range may hang over the end of its part, so that the rows there are drawn as often as any.
			first := from + rand.IntN(to-from)
			over := first + steps - to
			tests = append(tests, filter.Within(key, t, []filter.Range{{Lo: marks[first].Lo, Hi: marks[min(first+steps, to)].Hi}}, first == 0))
			if over > 0 {
				tests = append(tests, filter.Within(key, t, []filter.Range{{Lo: marks[from].Lo, Hi: marks[from+over].Hi}}, from == 0))
			}
		}
	}
	return filter.AnyOf(tests...), err
}

func rowJSON(schema *column.Schema, b *column.Batch, row int) []byte {
	one := &column.Vector{Type: &column.Type{Kind: column.Struct, Fields: schema.Fields}, Len: b.Len}
	for _, v := range b.Columns {
		one.Children = append(one.Children, clock.Unmarked(v))
	}
	return celltext.JSON(one.Type)(nil, one, row)
}
