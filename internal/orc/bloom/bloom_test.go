package bloom_test

import (
	"bytes"
	"math"
	"strconv"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
)

// The specification gives the hash functions but no examples, so these values
// were printed by ORC Java 2.2's Murmur3.hash64 and BloomFilter.getLongHash.
func TestHashesAreORCJavas(t *testing.T) {
	for text, want := range map[string]uint64{
		"":                     0x74a18dc8f20adb48,
		"a":                    0xddd9b0af19f61187,
		"1234567":              0x4429c3b8ae0c30e4,
		"12345678":             0xec219df59f58bc57,
		"89441500015962143254": 0x7b470956f391d681,
	} {
		if got := bloom.HashBytes([]byte(text)); got != want {
			t.Errorf("%q hashes to %#x, want %#x", text, got, want)
		}
	}
	for n, want := range map[int64]uint64{
		0:                    0x0000000000000000,
		1:                    0x5bca7c69b794f8ce,
		-7:                   0x828a41e6051483a6,
		4294967296:           0xec0fd11ac749c217,
		-9223372036854775808: 0x3be7d0f7780de548,
		9223372036854775807:  0x81ad52718398e837,
	} {
		if got := bloom.HashInt(n); got != want {
			t.Errorf("%d hashes to %#x, want %#x", n, got, want)
		}
	}
	if bloom.HashFloat(math.Float64frombits(1<<64-1)) != bloom.HashInt(0x7ff8<<48) {
		t.Error("a NaN does not hash as Java's one NaN")
	}
}

func TestProbesFollowTheSpecification(t *testing.T) {
	// With halves -10 and 4 the probes are -6, -2 and 2, and a negative one is flipped.
	f := bloom.Filter{Hashes: 3, Bits: make([]byte, 8)}
	f.Add(4<<32 | (1<<32 - 10))
	if want := []byte{1<<5 | 1<<1 | 1<<2, 0, 0, 0, 0, 0, 0, 0}; !bytes.Equal(f.Bits, want) {
		t.Errorf("bits %08b, want %08b", f.Bits, want)
	}
}

func TestSizeIsTheStockRule(t *testing.T) {
	for fpp, want := range map[float64][2]int{0.01: {95872, 7}, 0.05: {62400, 4}} {
		if size, hashes := bloom.Size(10_000, fpp); [2]int{8 * size, hashes} != want {
			t.Errorf("at %v: %d bits and %d hashes, want %v", fpp, 8*size, hashes, want)
		}
	}
}

func TestMalformedFiltersMatchEverything(t *testing.T) {
	for _, f := range []bloom.Filter{{}, {Hashes: 3}, {Hashes: 3, Bits: make([]byte, 7)}, {Hashes: 1 << 30, Bits: make([]byte, 8)}} {
		if f.Usable() || !f.MayContain(1) {
			t.Errorf("%v rules a value out", f)
		}
	}
}

func TestDecimalText(t *testing.T) {
	for _, c := range []struct {
		unscaled column.Int128
		scale    int
		want     string
	}{
		{column.Int128Of(1500), 3, "1.5"},
		{column.Int128Of(10000), 2, "100"},
		{column.Int128Of(0), 4, "0"},
		{column.Int128Of(-50), 3, "-0.05"},
		{column.Int128{Hi: 1}, 0, "18446744073709551616"},
		{column.Int128{Hi: math.MinInt64}, 38, "-1.70141183460469231731687303715884105728"},
	} {
		got := bloom.AppendDecimal(nil, c.unscaled, c.scale)
		if string(got) != c.want || bloom.HashDecimal(c.unscaled, c.scale) != bloom.HashBytes(got) {
			t.Errorf("got %s, want %s and its hash", got, c.want)
		}
	}
}

func TestFalsePositivesAreWithinTwiceTheRate(t *testing.T) {
	const filters, probes = 100, 1000
	for kind, hash := range map[string]func(int) uint64{
		"numbers": func(n int) uint64 { return bloom.HashInt(447000000000 + int64(n)) },
		"text":    func(n int) uint64 { return bloom.HashBytes(strconv.AppendInt([]byte("id"), int64(n), 10)) },
	} {
		for _, fpp := range []float64{0.1, 0.01, 0.001} {
			for _, values := range []int{1, 3, 4, 5, 6, 13, 20, 40, 150, 1000} {
				passed, next := 0, 0
				for range filters {
					f := bloom.New(values, fpp)
					for range values {
						next++
						if f.Add(hash(next)); !f.MayContain(hash(next)) {
							t.Fatalf("%s: value %d is missing", kind, next)
						}
					}
					for range probes {
						if next++; f.MayContain(hash(next)) {
							passed++
						}
					}
				}
				if rate := float64(passed) / (filters * probes); rate > 2*fpp {
					t.Errorf("%s, %d values: %.5f of absent ones pass, for a rate of %v", kind, values, rate, fpp)
				}
			}
		}
	}
}
