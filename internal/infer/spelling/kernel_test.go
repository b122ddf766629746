package spelling

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestPlainIntegersAgreeWithStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		data := make([]byte, 20+Slack)
		for i := range data {
			if data[i] = '0' + byte(rng.IntN(10)); rng.IntN(30) == 0 {
				data[i] = byte(rng.IntN(256))
			}
		}
		span, most := Span{Start: rng.Int32N(3), Len: rng.Int32N(19) - 1}, rng.Uint32N(plainDigits+1)
		want, taken := int64(0), 2
		if span.Len != Null {
			text := string(span.Of(data))
			if want, _ = strconv.ParseInt(text, 10, 64); want < 0 || strconv.FormatInt(want, 10) != text || len(text) > int(most) {
				taken = 1
			}
		}
		for _, kernel := range []func([]int64, []byte, []Span, uint32) int{plainIntegers, plainIntegersPortable} {
			out := []int64{-1, -1}
			if n := kernel(out, data, []Span{{Len: Null}, span}, most); n != taken || out[0] != 0 || n == 2 && out[1] != want {
				t.Fatalf("%v of %q, up to %d digits: took %d as %v, want %d as %d", span, data[:22], most, n, out, taken, want)
			}
		}
	}
}
