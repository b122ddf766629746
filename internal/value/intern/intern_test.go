package intern

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func TestCodesAreDenseAndExact(t *testing.T) {
	rng, table, codes := rand.New(rand.NewPCG(5, 6)), New(), map[string]int32{}
	for range 100_000 {
		// Two letters and every length make strings that differ in one byte only.
		b := make([]byte, rng.IntN(30))
		for i := range b {
			b[i] = byte(rng.IntN(8) / 7)
		}
		want, known := codes[string(b)]
		if !known {
			want = int32(len(codes))
			codes[string(b)] = want
		}
		if got := table.Code(b); got != want || string(table.Dict().At(int(got))) != string(b) {
			t.Fatalf("%q: got code %d, want %d", b, got, want)
		}
	}
}

func TestABatchGetsTheCodesOfSingleStrings(t *testing.T) {
	rng, batched, single := rand.New(rand.NewPCG(9, 6)), New(), New()
	for range 200 {
		data, spans := make([]byte, rng.IntN(2000)), make([]span, rng.IntN(700))
		for i := range data {
			data[i] = byte(rng.IntN(16) / 15)
		}
		for i := range spans {
			start := rng.IntN(len(data) + 1)
			spans[i] = span{int32(start), int32(min(rng.IntN(36)-1, len(data)-start))}
		}
		codes, portable := make([]int32, len(spans)), make([]int32, len(spans))
		if firstLook(codes, batched.slots, data, spans) != firstLookPortable(portable, batched.slots, data, spans) || !slices.Equal(codes, portable) {
			t.Fatalf("the first look gives %v, and its portable twin %v", codes, portable)
		}
		Codes(batched, codes, data, spans)
		for i, s := range spans {
			var want int32
			if s.Len >= 0 {
				want = single.Code(data[s.Start : s.Start+s.Len])
			}
			if codes[i] != want {
				t.Fatalf("span %v got code %d, want %d", s, codes[i], want)
			}
		}
	}
}

func TestRemapFollowsBothDictionaries(t *testing.T) {
	rng, table, schema := rand.New(rand.NewPCG(7, 8)), New(), columntest.Schema(t, "struct<s:string>")
	var remap Remap
	for range 300 {
		v := columntest.RandomBatch(rng, schema, 1+rng.IntN(200)).Columns[0]
		for pass := 0; pass < 3 && v.Dict != nil; pass++ {
			if rng.IntN(3) == 0 {
				table.Reset()
			}
			for i, code := range remap.Append(nil, table, v) {
				if v.IsNull(i) && code != 0 || !v.IsNull(i) && string(table.Dict().At(int(code))) != string(v.Bytes(i)) {
					t.Fatalf("row %d got code %d", i, code)
				}
			}
		}
	}
}

func BenchmarkCodes(b *testing.B) {
	for _, distinct := range []int{8, 400, 30_000} {
		b.Run(fmt.Sprint(distinct), func(b *testing.B) {
			rng, table := rand.New(rand.NewPCG(1, 2)), New()
			var data []byte
			spans, codes := make([]span, 1<<16), make([]int32, 1<<16)
			for i := range spans {
				start := len(data)
				data = fmt.Appendf(data, "cell-%d", rng.IntN(distinct))
				spans[i] = span{int32(start), int32(len(data) - start)}
			}
			for b.Loop() {
				Codes(table, codes, data, spans)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(spans)), "ns/string")
		})
	}
}

func TestAscendingStringsGetTheSameCodes(t *testing.T) {
	rng, ascending, hashed := rand.New(rand.NewPCG(7, 6)), New(), New()
	for range 200 {
		ascending.Reset()
		hashed.Reset()
		for n := 0; n < 500; n += rng.IntN(3) {
			text := fmt.Appendf(nil, "%03d", n)
			if rng.IntN(300) == 0 {
				text = fmt.Appendf(nil, "%03d", rng.IntN(500))
			}
			if got, want := ascending.CodeAscending(text), hashed.Code(text); got != want || string(ascending.Dict().At(int(got))) != string(text) {
				t.Fatalf("%s: got code %d, want %d", text, got, want)
			}
		}
	}
}
