package extsort

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

const digitCharacters = "+,-./0123456789:"

func TestOnlyShortDigitStringsArePacked(t *testing.T) {
	text := &column.Type{Kind: column.String}
	for length := 1; length <= maxDigits+3; length++ {
		for at := range length {
			for c := range 256 {
				value := []byte(strings.Repeat(digitCharacters, 2)[:length])
				value[at] = byte(c)
				var held column.Vector
				src := column.NewVector(text)
				src.AppendBytes(value)
				src.AppendBytes(nil)
				src.AppendBytes(value)
				want := length <= maxDigits && strings.IndexByte(digitCharacters, byte(c)) >= 0
				if got := packDigits(&held, src); got != want {
					t.Fatalf("%q: packed is %v", value, got)
				}
				if !want {
					continue
				}
				if spellDigits(&held, text); string(held.Bytes(0)) != string(value) || len(held.Bytes(1)) > 0 || string(held.Bytes(2)) != string(value) {
					t.Fatalf("%q came back as %q", value, held.Strings.Data)
				}
			}
		}
	}
}

// appendDigitStrings adds rows that are mostly digits, but now and then has a
// chunk with nulls, with a value that is not, or with a dictionary.
func appendDigitStrings(rng *rand.Rand, v *column.Vector, rows int) {
	nulls, odd, coded := rng.IntN(3) == 0, rng.IntN(8) == 0, rng.IntN(8) == 0
	for range rows {
		value := make([]byte, rng.IntN(maxDigits+1))
		// The least character, which padding equals, makes long common prefixes.
		for i := range value {
			value[i] = digitCharacters[rng.IntN(len(digitCharacters))*(rng.IntN(8)/7)]
		}
		switch {
		case nulls && rng.IntN(4) == 0:
			v.AppendNulls(1)
		case odd && rng.IntN(100) == 0:
			v.AppendBytes(append(value, "x0"[rng.IntN(2)]))
		default:
			v.AppendBytes(value)
		}
	}
	if coded {
		v.Dict, v.Strings, v.Codes = new(v.Strings), column.Strings{}, make([]int32, rows)
		for i := range rows {
			if !v.IsNull(i) {
				v.Codes[i] = int32(i)
			}
		}
	}
}

func TestDigitStringsSortLikeAnyOthers(t *testing.T) {
	wide := shape.Of(columntest.Schema(t, "struct<k:int,a:string,b:binary>"))
	narrow := shape.Of(columntest.Schema(t, "struct<k:int,a:string>"))
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, ctx := rand.New(rand.NewPCG(seed, 2)), t.Context()
			keys := []Key{{Column: "k"}, {Column: "a", Descending: rng.IntN(4) == 0}}
			if seed%2 == 0 {
				slices.Reverse(keys)
			}
			keys = keys[:1+rng.IntN(2)]
			threads, distinct := 1+rng.IntN(2), []int64{2, 5000}[rng.IntN(2)]
			s := New(Options{By: keys[:1], Threads: threads, Memory: 1 << (16 + rng.IntN(9)), SpillDir: t.TempDir()})
			defer s.Close()
			all := column.NewBatch(wide.Schema())
			for range 30 {
				chunk := shape.Chunk{Shape: wide, Arrival: int64(all.Len)}
				if rng.IntN(10) == 0 {
					chunk.Shape = narrow
				}
				b := column.NewBatch(chunk.Shape.Schema())
				chunk.Batch, b.Len = b, 1+rng.IntN(600)
				for range b.Len {
					b.Columns[0].AppendInt(rng.Int64N(distinct))
				}
				for _, v := range b.Columns[1:] {
					appendDigitStrings(rng, v, b.Len)
				}
				check(t, s.Add(ctx, rng.IntN(threads), chunk))
				widened, err := chunk.In(wide)
				check(t, err)
				all.AppendRange(widened, 0, b.Len)
			}
			check(t, s.Finish(ctx, wide, Range{}, 1))
			var got []string
			check(t, s.Merge(ctx, Merge{Final: wide, Then: keys[1:], Threads: threads}, func(u Unit) error {
				got = append(got, columntest.Rows(u.Batch)...)
				return nil
			}))
			columntest.EqualRows(t, got, naiveSort(all, keys))
		})
	}
}

func TestDigitStringsTakeLessThanTheirText(t *testing.T) {
	const rows, length = 20_000, 20
	s := New(Options{By: []Key{{Column: "n"}}})
	defer s.Close()
	addNumbered(t, s, "struct<sim:string,n:int>", 0, rows, func(n int) string { return fmt.Sprintf("8944%016d", n*7919) })
	check(t, s.Finish(t.Context(), s.Shapes()[0], Range{}, 1))
	if size := s.PackedBytes(); size > rows*length {
		t.Fatalf("%d rows take %d bytes", rows, size)
	}
}

func TestShortDigitStringsWeighNoMoreThanWasCounted(t *testing.T) {
	s := New(Options{By: []Key{{Column: "n"}}})
	defer s.Close()
	const rows = 1000
	addNumbered(t, s, "struct<flag:string,n:int>", 0, rows, func(n int) string { return fmt.Sprint(n % 10) })
	counted := s.workers[0].weight
	check(t, s.Finish(t.Context(), s.Shapes()[0], Range{}, 1))
	if weight := s.runs[0].resident.weight(0, rows); weight > counted {
		t.Fatalf("rows that were counted as %d bytes weigh %d", counted, weight)
	}
}
