package render

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// A batch of one row has nothing to copy from, so it is the reference.
func TestCopiedCellsEqualFormattedOnes(t *testing.T) {
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 4))
		values := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 1+rng.IntN(8), seed%4 == 0), 12)
		batch := column.NewBatch(values.Schema)
		batch.Len = 1 + rng.IntN(4*chunkRows)
		for c, v := range batch.Columns {
			rows := make([]int32, batch.Len)
			for i := 1; i < len(rows); i++ {
				if rows[i] = rows[i-1]; rng.IntN(3) == 0 {
					rows[i] = rng.Int32N(int32(values.Len))
				}
			}
			v.AppendRows(values.Columns[c], rows)
		}
		for _, options := range []Options{{Format: CSV}, {Format: JSON}} {
			var single bytes.Buffer
			w, err := New(&single, batch.Schema, options)
			must(t, err)
			for row := range batch.Len {
				must(t, w.Write(batch.Slice(row, row+1)))
			}
			if output(t, options, batch) != single.String() {
				t.Errorf("seed %d: %s of %s differs", seed, options.Format, batch.Schema)
			}
		}
	}
}
