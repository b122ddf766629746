package intern

import (
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func TestCodesAreDenseAndExact(t *testing.T) {
	rng, table, codes := rand.New(rand.NewPCG(5, 6)), New(), map[string]int32{}
	for range 100_000 {
		// Two letters and every length make strings that differ in one byte only.
		b := make([]byte, rng.IntN(24))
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
