package splits_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/splits"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/filtertest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// engine reads splits as docs/splits.md says.
type engine struct {
	t     *testing.T
	store storage.Store
	view  *prune.View
}

func open(t *testing.T, store storage.Store) engine {
	return engine{t, store, (*prune.Handle)(tabletest.Open(t, store).Cache()).View()}
}

func (e engine) plan(r splits.Request) (all []splits.Split) {
	e.t.Helper()
	for {
		reply, err := splits.Plan(e.t.Context(), e.store, e.view, r)
		tabletest.Check(e.t, err)
		if r.PageSize > 0 && len(reply.Splits) > r.PageSize {
			e.t.Fatalf("a page of %d has %d splits", r.PageSize, len(reply.Splits))
		}
		if all, r.Page = append(all, reply.Splits...), reply.NextPage; r.Page == "" {
			return all
		}
	}
}

func (e engine) assemble(s splits.Split) (file []byte) {
	var data []byte
	err := storage.ErrNotFound
	for i := 0; errors.Is(err, storage.ErrNotFound) && i < len(s.Locations); i++ {
		data, err = storage.ReadAll(e.t.Context(), e.store, strings.TrimPrefix(s.Locations[i], e.store.Location()+"/"))
	}
	tabletest.Check(e.t, err)
	for _, p := range s.Excerpt.Pieces {
		file = append(append(file, p.Bytes...), data[p.Offset:][:p.Length]...)
	}
	return file
}

// stored returns the fields of an excerpt, in the groups whose statistics have wanted = 1.
func (e engine) stored(s splits.Split) *column.Batch {
	data := e.assemble(s)
	file, err := decode.Open("excerpt", bytes.NewReader(data), int64(len(data)))
	tabletest.Check(e.t, err)
	file.Layout.Codec.RefuseRaw = false
	rows, batch := column.NewBatch(file.Layout.Schema), column.NewBatch(file.Layout.Schema)
	for number := range file.Footer.Stripes {
		stripe, err := file.Stripe(number)
		tabletest.Check(e.t, err)
		selection := decode.Selection{Fields: decode.AllFields(file.Layout.Schema)}
		if wanted := file.Layout.Schema.Index("wanted"); wanted >= 0 {
			selection.Indexes, err = file.RowIndexes(stripe, selection.Fields)
			tabletest.Check(e.t, err)
			for g, entry := range selection.Indexes[file.Layout.FieldIDs[wanted]].Entries {
				if entry.Statistics.Integer.Max.Value == 1 {
					selection.Groups = append(selection.Groups, g)
				}
			}
			// Our decoder checks the positions of every group, where other readers use only the chosen ones.
			for _, index := range selection.Indexes {
				fillPositions(index.Entries)
			}
		}
		if !slices.Equal(selection.Groups, s.RowGroups) {
			e.t.Fatalf("the excerpt wants groups %v, and the split %v", selection.Groups, s.RowGroups)
		}
		plan, err := decode.NewPlan(stripe, selection)
		tabletest.Check(e.t, errors.Join(err, plan.SeekError()))
		var decoder decode.Decoder
		for decoder.Reset(plan, file.Source); err == nil; {
			if err = decoder.Next(batch, 1000); err == nil {
				rows.AppendRows(batch, firstRows(batch.Len))
			}
		}
		if !errors.Is(err, io.EOF) {
			e.t.Fatal(err)
		}
	}
	return rows
}

func fillPositions(entries []meta.RowIndexEntry) {
	for g := 1; g < len(entries); g++ {
		if entries[g].Positions == nil {
			entries[g].Positions = entries[g-1].Positions
		}
	}
	for g := len(entries) - 2; g >= 0; g-- {
		if entries[g].Positions == nil {
			entries[g].Positions = entries[g+1].Positions
		}
	}
}

func firstRows(n int) (rows []int32) {
	for i := range int32(n) {
		rows = append(rows, i)
	}
	return rows
}

func (e engine) read(r splits.Request) (*column.Batch, []splits.Split) {
	e.t.Helper()
	r.Excerpts = true
	schema := new(column.Schema)
	for _, name := range r.Columns {
		schema.Fields = append(schema.Fields, e.view.Schema.Fields[e.view.Schema.Index(name)])
	}
	rows, planned := column.NewBatch(schema), e.plan(r)
	for _, s := range planned {
		var stored *column.Batch
		if s.Excerpt != nil {
			if stored = e.stored(s); int64(stored.Len) != s.Rows {
				e.t.Fatalf("a split of %d rows gave %d", s.Rows, stored.Len)
			}
		}
		live := liveRows(s)
		for i, v := range rows.Columns {
			switch value, constant := s.Constants[r.Columns[i]]; {
			case !constant:
				v.AppendRows(stored.Columns[stored.Schema.Index(fmt.Sprint("c", i))], live)
			case value == nil:
				v.AppendNulls(len(live))
			default:
				for range live {
					tabletest.Check(e.t, layout.AppendValue(v, *value))
				}
			}
		}
		rows.Len += len(live)
	}
	return rows, planned
}

func TestExcerptsHoldEveryMatch(t *testing.T) {
	var narrowed, joined int
	for seed := range uint64(40) {
		rng, store := rand.New(rand.NewPCG(seed, 7)), storage.NewMemory()
		rows, _ := tabletest.RandomTable(t, rng, store)
		e := open(t, store)
		for range 20 {
			condition := filtertest.Random(rng, rows)
			got, planned := e.read(splits.Request{
				Where: condition.SQL, Columns: rows.Schema.Names(), PageSize: rng.IntN(4), SplitBytes: rng.Int64N(2),
			})
			want := columntest.Rows(condition.Filter(rows))
			if got := columntest.Rows(condition.Filter(got)); !slices.Equal(tabletest.Sorted(got), tabletest.Sorted(want)) {
				t.Fatalf("seed %d, %s where %.500s: %d rows, want %d", seed, rows.Schema, condition.SQL, len(got), len(want))
			}
			for _, s := range planned {
				if s.RowGroups != nil {
					narrowed++
				} else if s.Excerpt != nil && s.Excerpt.Pieces[1].Length == s.Length {
					joined++
				}
			}
		}
	}
	if narrowed < 50 || joined < 10 {
		t.Errorf("only %d splits had row groups, and %d were of whole stripes", narrowed, joined)
	}
}

func numbers(t *testing.T) storage.Store {
	store := storage.NewMemory()
	rng := rand.New(rand.NewPCG(1, 1))
	rows := tabletest.Ints("id,a,b", 60_000, func(i int64) []int64 { return []int64{2 * i, rng.Int64(), rng.Int64()} })
	tabletest.Append(t, store, layout.Definition{Key: "id", Bloom: []string{"id"}}, rows, tabletest.Sizes{File: 30_000, Stripe: 15_000, Group: 1000})
	return store
}

func TestALookupNeedsOneGroupOfTheWantedColumns(t *testing.T) {
	e := open(t, numbers(t))
	rows, planned := e.read(splits.Request{Where: "id = 41000", Columns: []string{"a", "id"}})
	if len(planned) != 1 || !slices.Equal(planned[0].RowGroups, []int{5}) || !slices.Contains(rows.Columns[1].Ints, 41000) {
		t.Fatalf("got %d rows from %+v", rows.Len, planned)
	}
	// One group of a has 8,000 bytes, and the stripe 240,000.
	if size := len(e.assemble(planned[0])); size > 20_000 {
		t.Errorf("the excerpt has %d bytes", size)
	}
	if planned := e.plan(splits.Request{Where: "id = 41001"}); len(planned) > 0 {
		t.Errorf("an absent key has splits: %+v", planned)
	}
}

func TestALimitEndsThePlanOnlyWithSureMatches(t *testing.T) {
	e := open(t, numbers(t))
	for where, want := range map[string]int{"": 30_000, "a > 0": 30_000, "id >= 100": 45_000, "a > b": 60_000} {
		rows, _ := e.read(splits.Request{Where: where, Columns: []string{"id"}, Limit: 20_000, PageSize: 1})
		if rows.Len != want {
			t.Errorf("where %q: %d rows, want %d", where, rows.Len, want)
		}
	}
}

func TestAChangedFileOfAnotherEngineIsAnError(t *testing.T) {
	store := storage.NewMemory()
	put := func(value int64) {
		file := tabletest.ORC(t, orcwriter.Options{Compression: "none"}, tabletest.Ints("id", 1, func(int64) []int64 { return []int64{value} }))
		tabletest.Check(t, store.Put(t.Context(), "a.orc", file))
	}
	put(1)
	tabletest.Index(t, store, table.IndexOptions{})
	e := open(t, store)
	if rows, planned := e.read(splits.Request{Columns: []string{"id"}}); rows.Len != 1 || planned[0].Version == "" {
		t.Fatalf("got %d rows from %+v", rows.Len, planned)
	}
	put(2)
	if _, err := splits.Plan(t.Context(), store, e.view, splits.Request{}); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "orcsmith index") {
		t.Errorf("got %v", err)
	}
}
