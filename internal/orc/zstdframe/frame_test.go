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

// searches returns each kind of search, with spans that need not fit the data. The slow one is
// left out for most large inputs.
func searches(rng *rand.Rand, size int) []zstdframe.Search {
	var spans []zstdframe.Span
	for at := rng.IntN(3); at < size; at += rng.IntN(9) {
		to := min(at+1+rng.IntN(size), size)
		spans, at = append(spans, zstdframe.Span{From: at, To: to, Width: []int{1, 2, 3, 4, 5, 8, 12, 300}[rng.IntN(8)]}), to
	}
	all := []zstdframe.Search{{}, {Matches: zstdframe.Repeats, Longest: 256}, {Matches: zstdframe.Values, Spans: spans}}
	if rng.IntN(size) < 10_000 {
		all = append(all, zstdframe.Search{Matches: all[rng.IntN(3)].Matches, Longest: 32, Spans: spans, Optimal: true})
	}
	return all
}

// recurring returns values of one width that are drawn from so many distinct ones.
func recurring(rng *rand.Rand, count, distinct, width int) []byte {
	var data []byte
	for range count {
		value := uint64(1+rng.IntN(distinct)) * 0x9e3779b97f4a7c15
		for i := range width {
			data = append(data, byte((value^value>>29)>>(8*(i%8))))
		}
	}
	return data
}

func newChecker(t testing.TB) func(t testing.TB, src []byte) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(decoder.Close)
	var e zstdframe.Encoder
	rng := rand.New(rand.NewPCG(4, 1))
	return func(t testing.TB, src []byte) {
		t.Helper()
		src = slices.Clip(src) // so that a read past the end panics
		for _, search := range searches(rng, len(src)) {
			frame := e.Append(nil, src, search)
			if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, src) {
				t.Fatalf("%+v: %d bytes came back as %d: %v", search, len(src), len(got), err)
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
	if ours, theirs := len(new(zstdframe.Encoder).Append(nil, src, zstdframe.Search{Matches: zstdframe.Repeats, Longest: 256})), len(stock.EncodeAll(src, nil)); ours > theirs*9/10 {
		t.Errorf("%d bytes against the stock encoder's %d", ours, theirs)
	}
}

func TestRecurringValuesDecode(t *testing.T) {
	check, rng := newChecker(t), rand.New(rand.NewPCG(5, 1))
	for range 300 {
		check(t, recurring(rng, 1+rng.IntN(1<<rng.IntN(16)), 1+rng.IntN(1<<rng.IntN(13)), 1+rng.IntN(12)))
	}
}

func TestRecurringValuesComeNearTheirEntropy(t *testing.T) {
	const count, distinct, width = 50_000, 1 << 10, 4
	src := recurring(rand.New(rand.NewPCG(6, 1)), count, distinct, width)
	search := zstdframe.Search{Matches: zstdframe.Values, Spans: []zstdframe.Span{{To: len(src), Width: width}}}
	var e zstdframe.Encoder
	quick := len(e.Append(nil, src, search))
	search.Optimal = true
	// An offset takes the ten bits of the value, two for the width, and two for its chance distance.
	if optimal := len(e.Append(nil, src, search)); quick > count*15/8 || optimal > quick {
		t.Errorf("%d values took %d bytes, and %d in an optimal parse", count, quick, optimal)
	}
}

func TestEstimatesAreNearTheSize(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 1))
	var e zstdframe.Encoder
	for range 100 {
		src := append(recurring(rng, 3000, 1+rng.IntN(5000), 1+rng.IntN(8)), runs(rng, 1+rng.IntN(20_000))...)
		for _, search := range searches(rng, len(src))[:3] {
			if estimate, size := e.Estimate(src, search), len(e.Append(nil, src, search)); max(estimate-size, size-estimate) > 60+size/16 {
				t.Errorf("%d bytes, %+v: estimated %d, got %d", len(src), search, estimate, size)
			}
		}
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
