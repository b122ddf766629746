package parquetflat

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
)

// inFragments compresses as Google's encoder does, 64 KiB at a time.
func inFragments(data []byte) []byte {
	block := binary.AppendUvarint(nil, uint64(len(data)))
	for fragment := range slices.Chunk(data, snappyReach) {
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

func TestASnappyStreamAgreesWithTheLibrary(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		data := repetitive(rng, 1<<rng.IntN(21))
		block := inFragments(data)
		damaged := seed%2 == 1
		if damaged {
			block[rng.IntN(len(block))>>rng.IntN(12)] ^= 1 << rng.IntN(8)
			block = block[:len(block)-rng.IntN(2)*rng.IntN(3)]
		}
		got, err := io.ReadAll(newSnappyStream(bytes.NewReader(block), len(block), len(data)))
		if damaged && (err != nil || len(got) != len(data)) {
			continue
		}
		if want, wantErr := snappy.Decode(nil, block); err != nil || wantErr != nil || !bytes.Equal(got, want) {
			t.Errorf("seed %d: got %d bytes and %v, want %d and %v", seed, len(got), err, len(want), wantErr)
		}
	}
}
