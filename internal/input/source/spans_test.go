package source

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

func TestBareSpansAgreeWithTheirTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		rows, stride, shortest := rng.IntN(20), 1+rng.IntN(5), rng.Int32N(2)
		separators := []int32{-1}
		for range rows * stride {
			separators = append(separators, separators[len(separators)-1]+1+shortest+rng.Int32N(9))
		}
		if rows > 0 {
			separators = slices.Clip(separators[rng.IntN(stride):])
		}
		got, want := make([]spelling.Span, rows), make([]spelling.Span, rows)
		if bareSpans(got, separators, stride) != bareSpansPortable(want, separators, stride) || !slices.Equal(got, want) {
			t.Fatalf("%v by %d: got %v, want %v", separators, stride, got, want)
		}
	}
}
