package codec

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

var written = []Kind{Zlib, Snappy, LZ4, Zstd, Brotli}

func noise(n int) []byte {
	data := make([]byte, n)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func TestEveryCodecGivesItsInputBack(t *testing.T) {
	for _, kind := range append(written, None) {
		c := Codec{Kind: kind, BlockSize: 1024}
		for _, data := range [][]byte{nil, {7}, noise(5000), bytes.Repeat([]byte("call"), 2000)} {
			got, err := c.Decompress(c.Compress(nil, data), len(data))
			if err != nil || !bytes.Equal(got, data) {
				t.Errorf("%v, %d bytes: got %d, %v", kind, len(data), len(got), err)
			}
		}
	}
}

func TestZstdChunksAreSizedChecksummedFramesWithinTheBlock(t *testing.T) {
	for _, blockSize := range []int{1 << 10, 64 << 10, 4 << 20} {
		c := Codec{Kind: Zstd, BlockSize: blockSize}
		for _, size := range []int{1, 255, c.MaxChunk()} {
			chunk := c.AppendChunk(nil, noise(size))
			var h zstd.Header
			if err := h.Decode(chunk[HeaderSize:]); err != nil || chunk[0]&1 != 0 || len(chunk)-HeaderSize > blockSize ||
				!h.HasCheckSum || !h.HasFCS || h.FrameContentSize != uint64(size) {
				t.Errorf("%d bytes in a block of %d: stored %d, header %+v, %v", size, blockSize, len(chunk), h, err)
			}
		}
	}
}

func TestNothingExpandsBeyondItsLimit(t *testing.T) {
	for _, kind := range written {
		stored := Codec{Kind: kind, BlockSize: 8192}.Compress(nil, make([]byte, 5000))
		_, overBlock := Codec{Kind: kind, BlockSize: 4999}.Decompress(stored, 1<<20)
		_, overLimit := Codec{Kind: kind, BlockSize: 8192}.Decompress(stored, 4999)
		if !errors.Is(overBlock, fault.ErrData) || !errors.Is(overLimit, fault.ErrData) {
			t.Errorf("%v: got %v and %v", kind, overBlock, overLimit)
		}
	}
}

// lzoSample is four literals, an overlapping match of eight, one literal, and the end marker.
var lzoSample = []byte{17 + 4, 'c', 'a', 'l', 'l', 7<<5 | 3<<2 | 1, 0, '!', 17, 0, 0}

func TestLZO(t *testing.T) {
	if got, err := decodeLZO(nil, lzoSample, 13); err != nil || string(got) != "callcallcall!" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := decodeLZO(nil, lzoSample, 11); !errors.Is(err, errOverBlockSize) {
		t.Errorf("over the limit: %v", err)
	}
	for size := 1; size < len(lzoSample); size++ {
		if _, err := decodeLZO(nil, lzoSample[:size], 13); err == nil {
			t.Errorf("cut to %d bytes: no error", size)
		}
	}
}

func FuzzLZO(f *testing.F) {
	f.Add(lzoSample)
	f.Fuzz(func(t *testing.T, src []byte) {
		const limit = 1000
		if got, _ := decodeLZO(nil, src, limit); len(got) > limit {
			t.Errorf("%d bytes came out", len(got))
		}
	})
}
