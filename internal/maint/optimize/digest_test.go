package optimize

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func digestOfRows(batch *column.Batch, rows []int32, step int) digest {
	var d digester
	for some := range slices.Chunk(rows, step) {
		copied := column.NewBatch(batch.Schema)
		copied.AppendRows(batch, some)
		d.observe(copied)
	}
	return d.digest
}

func TestTheDigestFollowsTheRowsAndNotTheirOrder(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		batch := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 1+rng.IntN(4), true), 50)
		var whole digester
		whole.observe(batch)
		var rows []int32
		for _, row := range rng.Perm(batch.Len) {
			rows = append(rows, int32(row))
		}
		if got := digestOfRows(batch, rows, 1+rng.IntN(20)); got != whole.digest {
			t.Fatalf("seed %d: %v in another order, and %v at first", seed, got, whole.digest)
		}
		// One value takes the place of another.
		for i, v := range batch.Columns {
			changed := *batch
			changed.Columns = slices.Clone(batch.Columns)
			changed.Columns[i] = column.NewVector(v.Type)
			changed.Columns[i].AppendRange(v, 1, 2)
			changed.Columns[i].AppendRange(v, 1, v.Len)
			if columntest.Rows(&changed)[0] != columntest.Rows(batch)[0] && digestOfRows(&changed, rows, 50) == whole.digest {
				t.Fatalf("seed %d: a change to a %v goes unnoticed", seed, v.Type)
			}
		}
	}
}

func TestTheDigestTellsLikeRowsApart(t *testing.T) {
	const schema = "struct<a:bigint,b:bigint,s:string,u:string,f:double>"
	seen := map[digest]int{}
	for i, rows := range [][]string{
		{"1|2|x|y|0", "3|4|z||0"},
		{"2|1|x|y|0", "3|4|z||0"},
		{"1|4|x|y|0", "3|2|z||0"},
		{"1|2|xy||0", "3|4|z||0"},
		{"1|2|x|y|0", "3|4|z|NULL|0"},
		{"1|2|x|y|NULL", "3|4|z||0"},
		{"1|2|x|y|0", "1|2|x|y|0"},
		{"3|4|z||0", "3|4|z||0"},
		{"1|2|x|y|1", "3|4|z||0"},
	} {
		batch := columntest.Batch(t, schema, rows...)
		if f := batch.Columns[4].Floats; f[0] == 1 {
			f[0] = math.Copysign(0, -1)
		}
		d := digestOfRows(batch, []int32{0, 1}, 2)
		if other, same := seen[d]; same {
			t.Errorf("cases %d and %d have one digest", other, i)
		}
		seen[d] = i
	}
}
