package rle_test

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// The examples of the ORC v1 specification, one for each kind of run.
func TestSpecificationExamples(t *testing.T) {
	for _, c := range []struct {
		name   string
		plan   rle.Plan
		values []int64
		want   string
	}{
		{"short repeat", rle.Plan{MinRepeat: 3, ShortRepeats: true}, slices.Repeat([]int64{10000}, 5), "0a2710"},
		{"direct", rle.Plan{}, []int64{23713, 43806, 57005, 48879}, "5e035ca1ab1edeadbeef"},
		{
			"patched base", rle.Plan{Shape: rle.Patched, Rounding: rle.Exact, Width: 8},
			[]int64{2030, 2000, 2020, 1000000, 2040, 2050, 2060, 2070, 2080, 2090, 2100, 2110, 2120, 2130, 2140, 2150, 2160, 2170, 2180, 2190},
			"8e132b2107d01e00147028323c46505a646e78828c96a0aab4befce8",
		},
		{"delta", rle.Plan{Shape: rle.Delta, Rounding: rle.Aligned, Width: 4}, []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}, "c609020222424246"},
	} {
		run := new(rle.Encoder).Append(nil, c.values, false, c.plan)
		if got := hex.EncodeToString(run); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
		if got, rest := rle.DecodeRun(nil, run); !slices.Equal(got, c.values) || len(rest) > 0 {
			t.Errorf("%s: decoded as %v, with %d bytes left", c.name, got, len(rest))
		}
	}
}

func TestSpecificationByteExamples(t *testing.T) {
	for _, c := range []struct{ got, want []byte }{
		{rle.AppendBytes(nil, make([]byte, 100), 3), []byte{0x61, 0}},
		{rle.AppendByteRepeat(nil, 0, 100), []byte{0x61, 0}},
		{rle.AppendBytes(nil, []byte{0x44, 0x45}, 3), []byte{0xfe, 0x44, 0x45}},
		{rle.AppendByteRepeat(nil, 0x80, 1), []byte{0xff, 0x80}},
	} {
		if !bytes.Equal(c.got, c.want) {
			t.Errorf("got %x, want %x", c.got, c.want)
		}
	}
}

func TestSignedStreamsZigzag(t *testing.T) {
	run := new(rle.Encoder).Append(nil, []int64{0, -1, 1, -2, 2}, true, rle.Plan{})
	if want := []byte{0x4e, 4, 0, 1, 2, 3, 4}; !bytes.Equal(run, want) {
		t.Errorf("got %x, want %x", run, want)
	}
}

func TestSearchFindsTheShapeAndEveryTrialDecodes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for shape, next := range map[rle.Shape]func(i int64) int64{
		rle.Direct:  func(int64) int64 { return rng.Int64N(256) },
		rle.Framed:  func(i int64) int64 { return i/512<<40 + rng.Int64N(256) },
		rle.Patched: func(i int64) int64 { return rng.Int64N(256) << (i % 50 / 49 * 30) },
		rle.Delta:   func(i int64) int64 { return i%700*1_000_000_007 + 5 },
	} {
		values := make([]int64, 3000)
		for i := range values {
			values[i] = next(int64(i))
		}
		winner := rle.Search(values, true, func(plan rle.Plan) int {
			stream := new(rle.Encoder).Append(nil, values, false, plan)
			var got []int64
			for rest := stream; len(rest) > 0; {
				got, rest = rle.DecodeRun(got, rest)
			}
			if !slices.Equal(got, values) {
				t.Errorf("%+v gives other values back", plan)
			}
			return len(stream)
		})
		if winner.Shape != shape {
			t.Errorf("values made for shape %d got %+v", shape, winner)
		}
	}
}
