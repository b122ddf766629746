package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

func TestKernelsAgreeWithTheirTwins(t *testing.T) {
	t.Run("int64", checkKernels[int64])
	t.Run("int32", checkKernels[int32])
	t.Run("uint8", checkKernels[uint8])
}

func checkKernels[T Integer](t *testing.T) {
	rng, size := rand.New(rand.NewPCG(1, 2)), int(unsafe.Sizeof(T(0)))
	for range 5000 {
		values, width := make([]T, 1+rng.IntN(70)), 1+rng.IntN(size)
		around := rng.Uint64()
		for i := range values {
			values[i] = T(around ^ rng.Uint64()>>(64-8*width))
		}
		low, high, sum := Bounds(values)
		if _, _, want := boundsPortable(values); low != slices.Min(values) || high != slices.Max(values) || sum != want {
			t.Fatalf("%v: got bounds %d to %d, and sum %d", values, low, high, sum)
		}

		const guard = 0xaa
		used := len(values) * width
		packed, want := bytes.Repeat([]byte{guard}, used+Padding+1), make([]byte, used+Padding)
		Narrow(packed[:len(want):len(want)], values, low, width)
		narrowPortable(want, values, low, width)
		if !bytes.Equal(packed[:used], want[:used]) || packed[len(want)] != guard {
			t.Fatalf("%v in %d bytes: got %x, want %x", values, width, packed, want)
		}
		Prefetch(packed)

		for _, widen := range []func([]T, []byte, T, int){Widen[T], widenPortable[T]} {
			got := make([]T, len(values)+1)
			widen(got[:len(values)], packed[:len(want):len(want)], low, width)
			if !slices.Equal(got, append(values, 0)) {
				t.Fatalf("%v in %d bytes came back as %v", values, width, got)
			}
		}
	}
}

func TestRunsAgreeWithTheirTwins(t *testing.T) {
	t.Run("int64", checkRuns[int64])
	t.Run("int32", checkRuns[int32])
	t.Run("uint8", checkRuns[uint8])
}

func checkRuns[T Integer](t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		values, longest := make([]T, 1+rng.IntN(70)), 1+rng.IntN(12)
		for i := 1; i < len(values); i++ {
			if values[i] = values[i-1]; rng.IntN(longest) == 0 {
				values[i] ^= T(uint64(1) << rng.IntN(64))
			}
		}
		want := slices.Compact(slices.Clone(values))
		from := rng.IntN(len(values))
		to := from + 1 + rng.IntN(len(values)-from)
		firstRun, lastRun := len(slices.Compact(slices.Clone(values[:from+1])))-1, len(slices.Compact(slices.Clone(values[:to])))
		for _, collapse := range []func([]T, []byte, []T) int{Collapse[T], collapsePortable[T]} {
			runs, ends := make([]T, len(values), len(values)+Slack), bytes.Repeat([]byte{0xaa}, (len(values)+7)/8+1)
			if count := collapse(runs, ends, values); !slices.Equal(runs[:count], want) {
				t.Fatalf("%v became %v", values, runs[:count])
			}
			for _, expand := range []func([]T, []T, []byte, int){Expand[T], expandPortable[T]} {
				got := make([]T, to-from, to-from+Slack)
				if expand(got, runs[firstRun:lastRun], ends, from); !slices.Equal(got, values[from:to]) {
					t.Fatalf("%d to %d of %v came back as %v", from, to, values, got)
				}
			}
		}
	}
}

func TestSmallVarintsAgreeWithTheLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		want, ends, small := make([]int64, rng.IntN(70)), []int{0}, -1
		var data []byte
		for i := range want {
			if want[i] = rng.Int64N(1<<(1+rng.IntN(28))) - rng.Int64N(1<<rng.IntN(28)); rng.IntN(40) == 0 {
				want[i] = int64(rng.Uint64())
			}
			data = binary.AppendVarint(data, want[i])
			if ends = append(ends, len(data)); small < 0 && len(data)-ends[i] > maxSmallVarint {
				small = i
			}
		}
		if small < 0 {
			small = len(want)
		}
		for _, decode := range []func([]int64, []byte) (int, int){SmallVarints, smallVarintsPortable} {
			const guard = -7
			got := slices.Repeat([]int64{guard}, rng.IntN(80)+1)
			room := len(got) - 1
			count, used := decode(got[:room:room], data)
			if count > small || count < min(small, min(room, len(want))-8) || used != ends[count] || !slices.Equal(got[:count], want[:count]) || got[room] != guard {
				t.Fatalf("%v: got %d values in %d bytes: %v", want, count, used, got)
			}
		}
	}
}
