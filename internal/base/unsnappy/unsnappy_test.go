package unsnappy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
)

// inFragments compresses as Google's encoder does, 64 KiB at a time.
func inFragments(data []byte) []byte {
	block := binary.AppendUvarint(nil, uint64(len(data)))
	for fragment := range slices.Chunk(data, reach) {
		packed := snappy.Encode(nil, fragment)
		_, head := binary.Uvarint(packed)
		block = append(block, packed[head:]...)
	}
	return block
}

// repetitive has literals and copies of all lengths, some of which overlap themselves.
func repetitive(rng *rand.Rand, size int) (data []byte) {
	for len(data) < size {
		for range 1 + rng.IntN(1<<rng.IntN(18))>>rng.IntN(12) {
			data = append(data, byte(rng.Uint32()))
		}
		back := 1 + rng.IntN(min(len(data), 1<<rng.IntN(17)))
		for range rng.IntN(1 << rng.IntN(9)) {
			data = append(data, data[len(data)-back])
		}
	}
	return data
}

func TestBlocksExpandAsWithTheLibrary(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		data := repetitive(rng, 1<<rng.IntN(20))
		block, near := inFragments(data), seed%3 == 0
		switch seed % 3 {
		case 1:
			block = snappy.Encode(nil, data)
		case 2:
			block[rng.IntN(len(block))>>rng.IntN(12)] ^= 1 << rng.IntN(8)
			block = block[:len(block)-rng.IntN(2)*rng.IntN(3)]
		}
		want, err := []byte(nil), errDamaged
		if size, _ := snappy.DecodedLen(block); size == len(data) {
			want, err = snappy.DecodeStrict(nil, block)
		}
		const guard = "beyond the end"
		got := append(make([]byte, len(data)), guard...)
		if sound := Expand(got[:len(data)], block); sound != (err == nil) || sound && !bytes.Equal(got[:len(data)], want) || string(got[len(data):]) != guard {
			t.Errorf("seed %d: Expand gives %v, and the library %v", seed, sound, err)
		}
		if got, streamErr := io.ReadAll(NewReader(bytes.NewReader(block))); streamErr == nil && !bytes.Equal(got, want) || streamErr != nil && near {
			t.Errorf("seed %d: the reader gives %d bytes and %v, and the library %d and %v", seed, len(got), streamErr, len(want), err)
		}
	}
}

// BenchmarkExpand expands phone numbers as a Parquet page has them.
func BenchmarkExpand(b *testing.B) {
	rng, data := rand.New(rand.NewPCG(1, 2)), []byte(nil)
	for len(data) < 1<<20 {
		data = fmt.Appendf(append(data, 12, 0, 0, 0), "+4917%07d", rng.IntN(1e7))
	}
	block := inFragments(data)
	for name, expand := range map[string]func(){"ours": func() { Expand(data, block) }, "library": func() { _, _ = snappy.Decode(data, block) }} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				expand()
			}
		})
	}
}
