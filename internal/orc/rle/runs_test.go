package rle_test

import (
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

func TestRunsEndWhereTheDecoderStops(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 1))
	var encoder rle.Encoder
	for range 300 {
		values, bits := make([]int64, 2000), 1+rng.IntN(50)
		for i := 1; i < len(values); i++ {
			values[i] = []int64{values[i-1], values[i-1], values[i-1] + rng.Int64N(9), rng.Int64N(1 << bits)}[rng.IntN(4)]
		}
		plan := rle.Plan{
			Shape: rle.Shape(rng.IntN(4)), Rounding: rle.Rounding(rng.IntN(3)), Width: uint8(1 + rng.IntN(bits)),
			Floor: uint8(32 * rng.IntN(2)), MinRepeat: uint8(rng.IntN(5)), ShortRepeats: rng.IntN(2) == 0,
		}
		src := encoder.Append(nil, values, false, plan)
		rest := src
		for run := range rle.Runs(src) {
			if _, rest = rle.DecodeRun(nil, rest); run.End != len(src)-len(rest) || run.Width > 0 && (run.To-run.From)%run.Width != 0 {
				t.Fatalf("%+v: got %+v, but the run ends at %d", plan, run, len(src)-len(rest))
			}
		}
		if len(rest) > 22 {
			t.Fatalf("%+v: %d bytes are in no run", plan, len(rest))
		}
	}
}

// A chunk that had to be cut within a run starts with anything.
func TestRunsOfNoiseStayInOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 1))
	for range 3000 {
		src, last := make([]byte, rng.IntN(3000)), 0
		for i := range src {
			src[i] = byte(rng.IntN(256)) | byte(len(src)%2*0xc0)
		}
		for run := range rle.Runs(src) {
			if run.From < last || run.To < run.From || run.End < run.To || run.End > len(src) {
				t.Fatalf("%+v follows %d in %d bytes", run, last, len(src))
			}
			last = run.End
		}
	}
}
