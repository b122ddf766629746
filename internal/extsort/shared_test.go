package extsort

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// appendCoded gives v a new dictionary, which may be empty or hold a string twice, and rows that use it.
func appendCoded(rng *rand.Rand, v *column.Vector, rows int) {
	v.Dict = &column.Strings{}
	for range rng.IntN(6) * rng.IntN(9) {
		v.Dict.Append(fmt.Appendf(nil, "name-%d", rng.IntN(60))[rng.IntN(2)*5:])
	}
	for range rows {
		if v.Dict.Len() == 0 || rng.IntN(9) == 0 {
			v.AppendNulls(1)
			continue
		}
		v.Codes = append(v.Codes, rng.Int32N(int32(v.Dict.Len())))
		v.Extend(1)
	}
}

func TestRowsInMemoryComeWithOneDictionary(t *testing.T) {
	wide := shape.Of(columntest.Schema(t, "struct<k:int,a:string,b:string>"))
	narrow := shape.Of(columntest.Schema(t, "struct<k:int,a:string>"))
	for seed := range uint64(20) {
		rng, ctx := rand.New(rand.NewPCG(seed, 5)), t.Context()
		keys := []Key{{Column: "k"}, {Column: "b", Descending: rng.IntN(2) == 0}, {Column: "a"}}
		// Two keys are each too large for a unit, and are packed again.
		distinct := []int64{2, 500}[seed%2]
		s := New(Options{By: keys[:1], Threads: 2, Memory: 1 << 30})
		defer s.Close()
		all := column.NewBatch(wide.Schema())
		for n := range 30 {
			chunk := shape.Chunk{Shape: []*shape.Shape{wide, wide, narrow}[n%3], Arrival: int64(all.Len)}
			b := column.NewBatch(chunk.Shape.Schema())
			chunk.Batch, b.Len = b, 1+rng.IntN(600)
			for range b.Len {
				b.Columns[0].AppendInt(rng.Int64N(distinct))
			}
			for _, v := range b.Columns[1:] {
				appendCoded(rng, v, b.Len)
			}
			check(t, s.Add(ctx, rng.IntN(2), chunk))
			widened, err := chunk.In(wide)
			check(t, err)
			all.AppendRange(widened, 0, b.Len)
		}
		check(t, s.Finish(ctx, wide, Range{}, 1))
		s.sizes.unit = 32 << 10
		var got []string
		dictionaries, units := map[*column.Strings]bool{}, 0
		check(t, s.Merge(ctx, Merge{Final: wide, Then: keys[1:], Threads: 2}, func(u Unit) error {
			got, units = append(got, columntest.Rows(u.Batch)...), units+1
			b := u.Batch.Columns[2]
			dictionaries[b.Dict] = true
			for i, code := range b.Codes {
				if b.IsNull(i) && code != 0 {
					t.Fatalf("seed %d: a null has the code %d", seed, code)
				}
			}
			return nil
		}))
		columntest.EqualRows(t, got, naiveSort(all, keys))
		if distinct > 2 && (units < 3 || len(dictionaries) != 1 || dictionaries[nil]) {
			t.Fatalf("seed %d: %d units had %d dictionaries", seed, units, len(dictionaries))
		}
	}
}
