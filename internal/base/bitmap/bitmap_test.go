package bitmap

import (
	"math/rand/v2"
	"testing"
)

func TestCopyNullsAtAnyAlignment(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	bit := func(valid []byte, i int) bool { return len(valid) == 0 || valid[i>>3]>>(i&7)&1 == 1 }
	for range 500 {
		src := make([]byte, 40)
		for i := range src {
			src[i] = byte(rng.Uint32() | rng.Uint32())
		}
		from, kept := rng.IntN(100), rng.IntN(70)
		to := from + rng.IntN(len(src)*8-from+1)
		got := CopyNulls(nil, kept+to-from, src, from, to)
		for i := range kept + to - from {
			if want := i < kept || bit(src, from+i-kept); bit(got, i) != want {
				t.Fatalf("rows %d to %d after %d: row %d is wrong", from, to, kept, i)
			}
		}
	}
}
