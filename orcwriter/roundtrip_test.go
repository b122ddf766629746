package orcwriter_test

import (
	"fmt"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/columntest"
)

func TestRandomRowsComeBack(t *testing.T) {
	for seed := range 60 {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			rng := newRand(seed)
			schema := columntest.RandomSchema(rng, 1+rng.IntN(5), true)
			var batches []*column.Batch
			for range 1 + rng.IntN(3) {
				batches = append(batches, cut(rng, columntest.RandomBatch(rng, schema, 1+rng.IntN(2000)), pick(rng, 20, 5000))...)
			}
			checkRows(t, write(t, randomOptions(rng, schema), batches...), rowsOf(batches...))
		})
	}
}
