package extsort

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// naiveSort is the oracle: a stable comparison sort of all rows.
func naiveSort(all *column.Batch, keys []Key) []string {
	rows := make([]int32, all.Len)
	for i := range rows {
		rows[i] = int32(i)
	}
	slices.SortStableFunc(rows, func(a, b int32) int {
		for _, k := range keys {
			v := all.Columns[all.Schema.Index(k.Column)]
			if c := sortkey.Compare(v, int(a), v, int(b)); c != 0 && k.Descending {
				return -c
			} else if c != 0 {
				return c
			}
		}
		return 0
	})
	sorted := column.NewBatch(all.Schema)
	sorted.AppendRows(all, rows)
	return columntest.Rows(sorted)
}

func randomKeys(rng *rand.Rand, schema *column.Schema) []Key {
	var keys []Key
	for _, i := range rng.Perm(len(schema.Fields))[:rng.IntN(4)] {
		if f := schema.Fields[i]; !f.Type.Nested() {
			keys = append(keys, Key{Column: f.Name, Descending: rng.IntN(4) == 0})
		}
	}
	return keys
}

func TestSortsLikeANaiveSort(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, ctx := rand.New(rand.NewPCG(seed, 1)), t.Context()
			schema := columntest.RandomSchema(rng, 3+rng.IntN(4), true)
			keys, threads := randomKeys(rng, schema), 1+rng.IntN(3)
			by := keys[:min(len(keys), 1+rng.IntN(2))]
			s := New(Options{By: by, Threads: threads, Memory: 1 << (16 + rng.IntN(9)), SpillDir: t.TempDir()})
			defer s.Close()
			final, all := shape.Of(schema), column.NewBatch(schema)
			for range rng.IntN(30) {
				b := columntest.RandomBatch(rng, schema, rng.IntN(1200))
				check(t, s.Add(ctx, rng.IntN(threads), shape.Chunk{Shape: final, Batch: b, Arrival: int64(all.Len)}))
				all.AppendRange(b, 0, b.Len)
			}
			check(t, s.Finish(ctx, final, Range{}, 1))
			if rows := s.Histogram().Rows(); rows != int64(all.Len) {
				t.Fatalf("the histogram counts %d of %d rows", rows, all.Len)
			}
			var got []string
			for _, r := range s.Histogram().Ranges(1 + rng.IntN(4)) {
				check(t, s.Merge(ctx, Merge{Final: final, Range: r, Then: keys[len(by):], Threads: threads}, func(u Unit) error {
					got = append(got, columntest.Rows(u.Batch)...)
					return nil
				}))
			}
			columntest.EqualRows(t, got, naiveSort(all, keys))
		})
	}
}

func TestPagesOfManyBlocksSortLikeANaiveSort(t *testing.T) {
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 3))
		schema := columntest.RandomSchema(rng, 4, true)
		keys, final := randomKeys(rng, schema), shape.Of(schema)
		s := New(Options{By: keys, Memory: 1 << 30})
		defer s.Close()
		all := columntest.RandomBatch(rng, schema, 16*blockRows+[]int{0, 1, blockRows - 1}[seed%3])
		check(t, s.Add(t.Context(), 0, shape.Chunk{Shape: final, Batch: all}))
		check(t, s.Finish(t.Context(), final, Range{}, 1))
		s.sizes.unit = 64 << 10
		var got []string
		check(t, s.Emit(t.Context(), final, func(b *column.Batch) error { got = append(got, columntest.Rows(b)...); return nil }))
		columntest.EqualRows(t, got, naiveSort(all, keys))
	}
}

// addNumbered adds rows "key|n" for n from 0, in chunks.
func addNumbered(t *testing.T, s *Sorter, schema string, first, count int, key func(n int) string) {
	t.Helper()
	form := shape.Of(columntest.Schema(t, schema))
	for n := first; n < first+count; n += 500 {
		var rows []string
		for i := n; i < n+500; i++ {
			rows = append(rows, fmt.Sprintf("%s|%d", key(i), i))
		}
		check(t, s.Add(t.Context(), 0, shape.Chunk{Shape: form, Batch: columntest.Batch(t, schema, rows...), Arrival: int64(n)}))
	}
}

func TestAHotKeyKnowsItsSize(t *testing.T) {
	s := New(Options{By: []Key{{Column: "k"}}, Memory: 256 << 10, SpillDir: t.TempDir()})
	defer s.Close()
	addNumbered(t, s, "struct<k:int,n:int>", 0, 50_000, func(n int) string {
		if n%5 > 0 {
			return "25000"
		}
		return fmt.Sprint(n + 1)
	})
	final := s.Shapes()[0]
	check(t, s.Finish(t.Context(), final, Range{}, 1))
	var hotRows int64
	last := int64(1 << 30)
	check(t, s.Merge(t.Context(), Merge{Final: final, Then: []Key{{Column: "n", Descending: true}}}, func(u Unit) error {
		if u.Batch.Columns[0].Ints[0] != 25000 {
			return nil
		}
		if u.Before != hotRows || u.Before+int64(u.Batch.Len)+u.After != 40_000 || u.Batch.Len > 10_000 {
			t.Fatalf("after %d rows: a unit of %d, with %d before and %d after", hotRows, u.Batch.Len, u.Before, u.After)
		}
		for _, n := range u.Batch.Columns[1].Ints {
			if n >= last {
				t.Fatalf("%d follows %d", n, last)
			}
			last = n
		}
		hotRows += int64(u.Batch.Len)
		return nil
	}))
	if hotRows != 40_000 {
		t.Fatalf("got %d rows of the hot key", hotRows)
	}
}

func TestSpilledRunsAreSortedAgainWhenTheKeyWidens(t *testing.T) {
	dir := t.TempDir()
	s := New(Options{By: []Key{{Column: "k"}}, Memory: 128 << 10, SpillDir: dir})
	addNumbered(t, s, "struct<k:int,n:int>", 0, 30_000, func(n int) string { return fmt.Sprint(n * 7919 % 1000) })
	addNumbered(t, s, "struct<k:decimal(12,1),n:int>", 30_000, 500, func(n int) string { return fmt.Sprintf("%d.5", n%1000) })
	final, err := shape.Unify(s.Shapes()...)
	check(t, err)
	all := column.NewBatch(final.Schema())
	check(t, s.Emit(t.Context(), final, func(b *column.Batch) error { all.AppendRange(b, 0, b.Len); return nil }))
	if all.Len != 30_500 || s.spill.size == 0 {
		t.Fatalf("got %d rows, having spilled %d bytes", all.Len, s.spill.size)
	}
	columntest.EqualRows(t, columntest.Rows(all), naiveSort(all, []Key{{Column: "k"}, {Column: "n"}}))
	check(t, s.Close())
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Fatalf("left behind: %v", left)
	}
}

func TestExportedRunsMergeElsewhereAndDamageIsAnError(t *testing.T) {
	var object bytes.Buffer
	by := []Key{{Column: "k"}}
	maker := New(Options{By: by, Memory: 128 << 10, Export: &object, ExportName: "runs"})
	defer maker.Close()
	addNumbered(t, maker, "struct<k:string,n:int>", 0, 20_000, func(n int) string { return fmt.Sprint(n * 7919 % 3000) })
	exported, err := maker.Export(t.Context())
	check(t, err)
	text, err := json.Marshal(exported)
	check(t, err)
	merge := func() (*column.Batch, error) {
		var runs []Run
		check(t, json.Unmarshal(text, &runs))
		s := New(Options{By: by})
		defer s.Close()
		s.Import(runs, func(string) io.ReaderAt { return bytes.NewReader(object.Bytes()) })
		all := column.NewBatch(runs[0].Shape.Schema())
		return all, s.Emit(t.Context(), runs[0].Shape, func(b *column.Batch) error { all.AppendRange(b, 0, b.Len); return nil })
	}
	all, err := merge()
	if err != nil || all.Len != 20_000 {
		t.Fatalf("got %d rows: %v", all.Len, err)
	}
	columntest.EqualRows(t, columntest.Rows(all), naiveSort(all, []Key{{Column: "k"}, {Column: "n"}}))
	object.Bytes()[object.Len()/2] ^= 1
	if _, err := merge(); !errors.Is(err, fault.ErrData) {
		t.Fatalf("got %v", err)
	}
}

func TestFailuresStopTheMerge(t *testing.T) {
	s := New(Options{Memory: 128 << 10, Threads: 2, SpillDir: t.TempDir()})
	defer s.Close()
	addNumbered(t, s, "struct<k:int,n:int>", 0, 40_000, func(int) string { return "1" })
	refused := errors.New("refused")
	if err := s.Emit(t.Context(), s.Shapes()[0], func(*column.Batch) error { return refused }); !errors.Is(err, refused) {
		t.Fatalf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := s.Emit(ctx, s.Shapes()[0], func(*column.Batch) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	narrower := shape.Of(columntest.Schema(t, "struct<k:int>"))
	if err := s.Emit(t.Context(), narrower, nil); err == nil || !strings.Contains(err.Error(), `"n"`) {
		t.Fatalf("a column was dropped: %v", err)
	}
}
