package sortkey

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func TestTheOrder(t *testing.T) {
	for typ, ascending := range map[string][]string{
		"double":        {"NULL", "-Infinity", "-1", "0", "1e-300", "Infinity", "NaN"},
		"string":        {"NULL", "", "\x00", "\x00\x00", "\x00a", "a", "abcdefg", "abcdefg\x00", "abcdefgh", "\xff"},
		"decimal(38,0)": {"NULL", "-18446744073709551617", "-1", "0", "9223372036854775808", "18446744073709551616"},
		"timestamp":     {"NULL", "1969-12-31 23:59:59", "1969-12-31 23:59:59.5", "1970-01-01 00:00:00"},
	} {
		v := columntest.Batch(t, "struct<v:"+typ+">", ascending...).Columns[0]
		for i := 1; i < v.Len; i++ {
			if Compare(v, i-1, v, i) >= 0 {
				t.Errorf("%s: %q is not before %q", typ, ascending[i-1], ascending[i])
			}
		}
	}
	zeros := columntest.Batch(t, "struct<v:double>", "-0", "0").Columns[0]
	if Compare(zeros, 0, zeros, 1) != 0 {
		t.Error("the zeros differ")
	}
}

func TestStringsOfDigitsSortAsBytes(t *testing.T) {
	var sorter Sorter
	for seed := range uint64(200) {
		rng, texts := rand.New(rand.NewPCG(seed, 9)), make([]string, 400)
		alphabet := []string{"0", "0001?", "0123456789", "00000000001/A"}[seed%4]
		for i := range texts {
			for range 1 + rng.IntN(18) {
				texts[i] += string(alphabet[rng.IntN(len(alphabet))])
			}
		}
		v, descending := columntest.Batch(t, "struct<v:string>", texts...).Columns[0], rng.IntN(2) == 0
		order := sorter.Sort(nil, v.Len, []Column{{Vector: v, Descending: descending}})
		if descending {
			slices.Reverse(order)
		}
		if !slices.IsSortedFunc(order, func(a, b int32) int { return strings.Compare(texts[a], texts[b]) }) {
			t.Fatalf("seed %d: the strings are out of order", seed)
		}
	}
}

func TestKeysCompareAndSorterAgree(t *testing.T) {
	var sorter Sorter
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 4))
		b := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 1+rng.IntN(3), false), rng.IntN(600))
		var by []Column
		keys, want := make([][]byte, b.Len), make([]int32, b.Len)
		for _, v := range b.Columns {
			by = append(by, Column{Vector: v})
			for i := range keys {
				keys[i], want[i] = Append(keys[i], v, i), int32(i)
			}
		}
		slices.SortStableFunc(want, func(i, j int32) int {
			order := 0
			for _, v := range b.Columns {
				if order == 0 {
					order = Compare(v, int(i), v, int(j))
				}
			}
			if bytes.Compare(keys[i], keys[j]) != order {
				t.Fatalf("seed %d: the keys of rows %d and %d disagree with Compare", seed, i, j)
			}
			return order
		})
		if !slices.Equal(sorter.Sort(nil, b.Len, by), want) {
			t.Fatalf("seed %d: %s is sorted wrongly", seed, b.Schema)
		}
	}
}

func TestManyRowsOfAnySpreadKeepTiesInOrder(t *testing.T) {
	var sorter Sorter
	rng := rand.New(rand.NewPCG(9, 9))
	for width := 1; width <= 64; width += 3 {
		v := columntest.Batch(t, "struct<v:bigint>").Columns[0]
		want := make([]int32, 3*twoDigitsFrom)
		for i := range want {
			// A few clusters, so that many rows differ only below the sorted digits.
			cluster := uint64(rng.IntN(3)) << (width - 1)
			v.AppendInt(int64(cluster + rng.Uint64()>>(64-1-rng.IntN(width))))
			want[i] = int32(i)
		}
		slices.SortStableFunc(want, func(i, j int32) int { return Compare(v, int(i), v, int(j)) })
		if !slices.Equal(sorter.Sort(nil, v.Len, []Column{{Vector: v}}), want) {
			t.Fatalf("values of %d bits are sorted wrongly", width)
		}
	}
}
