package zstdframe_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/orc/zstdframe"
)

// runs returns runs of values, with their lengths, alphabet and counts drawn from rng.
func runs(rng *rand.Rand, size int) []byte {
	pick := func(choices ...int) int { return choices[rng.IntN(len(choices))] }
	length, spread := pick(1, 1, 2, 5, 12, 255, 300, 70_000), pick(1, 1, 3, 40)
	letters, least, most := pick(1, 2, 10, 256), pick(1, 4), pick(1, 2, 12, 500, 100_000)
	var data []byte
	for len(data) < size {
		value := make([]byte, length+rng.IntN(spread))
		for i := range value {
			value[i] = byte(rng.IntN(letters))
		}
		for n := least + rng.IntN(most); n > 0 && len(data) < size; n-- {
			data = append(data, value...)
		}
	}
	return data[:size]
}

func newChecker(t testing.TB) func(t testing.TB, src []byte) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(decoder.Close)
	var e zstdframe.Encoder
	return func(t testing.TB, src []byte) {
		t.Helper()
		src = slices.Clip(src) // so that a read past the end panics
		for _, frame := range [][]byte{e.AppendLiterals(nil, src), e.AppendRepeats(nil, src)} {
			if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, src) {
				t.Fatalf("%d bytes came back as %d: %v", len(src), len(got), err)
			}
			if len(frame) > len(src)+16+len(src)/4096 {
				t.Fatalf("%d bytes grew to %d", len(src), len(frame))
			}
		}
	}
}

func TestFramesDecode(t *testing.T) {
	check, rng := newChecker(t), rand.New(rand.NewPCG(1, 1))
	sizes := []int{1, 15, 16, 255, 256, 1023, 1024, 5000, 16383, 16384, 65791, 65792, 128<<10 - 1, 128 << 10, 256<<10 - 1}
	for range 400 {
		src := runs(rng, sizes[rng.IntN(len(sizes))])
		for rng.IntN(3) == 0 { // so that blocks of different kinds follow one another
			src = append(src, runs(rng, 1+rng.IntN(200_000))...)
		}
		check(t, src)
	}
}

func TestEveryEndOfARun(t *testing.T) {
	check, rng := newChecker(t), rand.New(rand.NewPCG(3, 1))
	for range 60 {
		src := append(runs(rng, 40), runs(rng, 60)...)
		for end := range src {
			check(t, src[:end+1])
		}
	}
}

func TestTwoOrThreeShortRuns(t *testing.T) {
	check := newChecker(t)
	for lengths := range 24 * 24 * 24 {
		var src []byte
		for value, n := range []int{lengths % 24, lengths / 24 % 24, 1 + lengths/24/24} {
			src = append(src, bytes.Repeat([]byte{byte(value)}, n)...)
		}
		check(t, src)
	}
}

func TestBlockOfShortestMatches(t *testing.T) {
	src := make([]byte, 128<<10-1)
	for i := range src {
		src[i] = byte(i / 4)
	}
	newChecker(t)(t, src)
}

func TestRepeatsBeatTheStockEncoderOnRuns(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	var src []byte
	for len(src) < 100_000 {
		src = append(src, bytes.Repeat(fmt.Appendf(nil, "192.168.%d.%d", rng.IntN(256), rng.IntN(256)), 1+rng.IntN(20))...)
	}
	stock, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	if ours, theirs := len(new(zstdframe.Encoder).AppendRepeats(nil, src)), len(stock.EncodeAll(src, nil)); ours > theirs*9/10 {
		t.Errorf("%d bytes against the stock encoder's %d", ours, theirs)
	}
}

func FuzzFrames(f *testing.F) {
	check := newChecker(f)
	for seed := range uint64(8) {
		f.Add(runs(rand.New(rand.NewPCG(seed, 1)), 300))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		if len(src) > 0 {
			check(t, src)
		}
	})
}
