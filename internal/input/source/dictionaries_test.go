package source

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// textBatch has rows out of so many distinct values, as codes of a dictionary of its own or else plain.
func textBatch(t *testing.T, rng *rand.Rand, distinct int) *column.Batch {
	batch := column.NewBatch(columntest.Schema(t, "struct<a:string>"))
	v, nullsOf8, isCoded := batch.Columns[0], rng.IntN(2)*rng.IntN(9), rng.IntN(2) == 0
	dict, codes := new(column.Strings), []int32{}
	for batch.Len = 1 + rng.IntN(9000); v.Len < batch.Len; {
		if rng.IntN(8) < nullsOf8 {
			v.AppendNulls(1)
			codes = append(codes, 0)
			continue
		}
		n := rng.IntN(distinct)
		v.AppendBytes(fmt.Appendf(nil, "%.*d", n%40, n))
		codes = append(codes, int32(dict.Len()))
		dict.Append(v.Bytes(v.Len - 1))
	}
	if isCoded {
		v.Dict, v.Codes, v.Strings = dict, codes, column.Strings{}
	}
	return batch
}

func TestTypedTextIsCodedWhileItsValuesAreFew(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		distinct, chunkBytes int
		coded                bool
	}{{3, 1 << 20, true}, {5000, 1 << 20, true}, {5000, 1 << 10, false}, {1 << 30, 8 << 20, false}} {
		var all dictionaries
		var got *column.Vector
		for range 20 {
			batch := textBatch(t, rng, c.distinct)
			got = all.apply("a", batch.Columns[0], c.chunkBytes)
			columntest.EqualRows(t, columntest.Rows(&column.Batch{Len: got.Len, Columns: []*column.Vector{got}}), columntest.Rows(batch))
			for i := range got.Len {
				if got.IsNull(i) && (got.Dict != nil && got.Codes[i] != 0 || got.Dict == nil && len(got.Strings.At(i)) > 0) {
					t.Fatalf("%+v: the null in row %d has a value", c, i)
				}
			}
		}
		if got.Dict != nil != c.coded {
			t.Errorf("%+v: the last batch is otherwise", c)
		}
	}
}
