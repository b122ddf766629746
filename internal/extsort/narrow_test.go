package extsort

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNarrowValuesComeBackFromAnyRow(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		values, longest, shift := make([]int64, 1+rng.IntN(4*blockRows)), 1, rng.IntN(64)
		for i := range values {
			if i%blockRows == 0 {
				longest = 1 << rng.IntN(10)
			}
			if values[i] = int64(rng.Uint64()) >> shift; i > 0 && rng.IntN(longest) > 0 {
				values[i] = values[i-1]
			}
		}
		r := pageReader{rest: slices.Clip(appendNarrow(nil, values))}
		n := r.narrow(len(values))
		for from, want := range values {
			to := from + rng.IntN(len(values)-from+1)
			n.prefetch(from, to)
			if got := appendWide[int64](nil, &n, from, to, 0); n.at(from) != want || !slices.Equal(got, values[from:to]) {
				t.Fatalf("%d to %d of %v came back as %v, and the first as %d", from, to, values, got, n.at(from))
			}
		}
	}
}

func TestRunsOfEqualValuesAreStoredOnce(t *testing.T) {
	const runs, length = 1000, 10
	var values []int64
	for run := range int64(runs) {
		values = append(values, slices.Repeat([]int64{run << 50}, length)...)
	}
	if size := len(appendNarrow(nil, values)); size > runs*(8+2) {
		t.Fatalf("%d runs take %d bytes", runs, size)
	}
}
