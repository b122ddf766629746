package bloom

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bits-and-blooms/bloom/v3"
)

// pageOf returns a page in which stripe i holds the sizes[i] codes from i<<32 on.
func pageOf(t *testing.T, b *Builder, sizes []int) *Page {
	t.Helper()
	var data []byte
	for i, size := range sizes {
		for n := range size {
			b.Add([]uint64{uint64(i<<32 + n), uint64(i << 32)})
		}
		data = AppendStripe(data, b.EndStripe())
	}
	page, err := Parse(data, len(sizes))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestPagesFindEveryCodeAndFewOthers(t *testing.T) {
	const fpp, probes = 0.001, 10_000
	for name, sizes := range map[string][]int{
		"sliced and plain": append(slices.Repeat([]int{150}, 139), 0, 700),
		"tiny":             slices.Repeat([]int{1, 3, 7, 16}, 10),
		"over the budget":  slices.Repeat([]int{5000}, 9),
	} {
		t.Run(name, func(t *testing.T) {
			page := pageOf(t, NewBuilder(fpp, 0), sizes)
			for i, size := range sizes {
				for n := range size {
					probe := NewProbe(uint64(i<<32 + n))
					if !page.MayContain(i, probe) || !slices.Contains(page.AppendMatches(nil, probe), uint32(i)) {
						t.Fatalf("stripe %d lost code %d", i, n)
					}
				}
			}
			rng, passed := rand.New(rand.NewPCG(2, 1)), 0
			for range probes {
				passed += len(page.AppendMatches(nil, NewProbe(rng.Uint64())))
			}
			if rate := float64(passed) / float64(probes*len(sizes)); rate > 1.5*fpp {
				t.Errorf("%.3f%% of absent codes pass", 100*rate)
			}
		})
	}
}

func TestStripeWithoutAFilterMayHoldAnything(t *testing.T) {
	page, err := Parse(AppendStripe(nil, nil), 1)
	if err != nil || !page.MayContain(0, NewProbe(1)) || len(page.AppendMatches(nil, NewProbe(1))) != 1 {
		t.Errorf("it was ruled out, or failed with %v", err)
	}
}

func TestBitsAreSetAsTheLibrarySetsThem(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 1))
	for range 300 {
		words, hashes := make([]uint64, 1+rng.IntN(1<<rng.IntN(12))), uint(1+rng.IntN(maxHashes))
		want, codes := bloom.New(uint(64*len(words)), hashes), make([]uint64, 1+len(words))
		for i := range codes {
			codes[i] = rng.Uint64() >> rng.IntN(65)
			Add(want, codes[i])
		}
		if setBits(words, hashes, codes); !slices.Equal(words, want.BitSet().Words()) {
			t.Fatalf("%d words with %d hashes differ", len(words), hashes)
		}
	}
}

// Stored filters are of use only while the library hashes as it did.
func TestHashingIsUnchanged(t *testing.T) {
	filter := bloom.New(64, 3)
	filter.AddString("a")
	if word := filter.BitSet().Words()[0]; word != 0x0400000000000200 {
		t.Errorf("got %#x", word)
	}
}
