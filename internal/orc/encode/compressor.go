package encode

import (
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/zstdframe"
)

// method is an index into Format.Levels, or one of our own ways to make a ZSTD frame.
type method int

// Our own methods, which like the levels go from fast to slow.
const (
	literalsOnly method = iota - 2
	repeatsOnly
)

// compressor holds the scratch space of one goroutine. The zero value is ready.
type compressor struct {
	frames     zstdframe.Encoder
	out, spare []byte
}

// compress returns raw as one chunk, valid until the next call.
func (c *compressor) compress(f *Format, raw []byte, m method) []byte {
	switch m {
	case literalsOnly:
		c.out = c.frames.AppendLiterals(append(c.out[:0], 0, 0, 0), raw)
	case repeatsOnly:
		c.out = c.frames.AppendRepeats(append(c.out[:0], 0, 0, 0), raw)
	default:
		leveled := f.Codec
		leveled.Level = f.Levels[m]
		c.out = leveled.AppendChunk(c.out[:0], raw)
		return c.out
	}
	header := (len(c.out) - codec.HeaderSize) << 1
	c.out[0], c.out[1], c.out[2] = byte(header), byte(header>>8), byte(header>>16)
	return c.out
}

// best returns the smallest chunk that any method makes of raw. A slower method
// must win by a margin.
func (c *compressor) best(f *Format, raw []byte) (chunk []byte, winner method) {
	if f.Codec.Kind != codec.Zstd {
		return c.compress(f, raw, 0), 0
	}
	for m := literalsOnly; int(m) < len(f.Levels); m++ {
		size := len(c.compress(f, raw, m))
		margin := size / 128
		if m > 0 {
			margin += len(raw) / f.RawBytesPerByte
		}
		if m == literalsOnly || size+margin < len(chunk) {
			chunk, winner = c.out, m
			c.out, c.spare = c.spare, c.out
		}
		if m == 0 && size > len(chunk)+len(chunk)/16 && !f.Thorough {
			break // the next level seldom makes up so much
		}
	}
	return chunk, winner
}

// size returns the bytes that raw takes as one chunk, by the quick methods.
func (c *compressor) size(f *Format, raw []byte) int {
	return (&pricer{format: f, compressor: c}).size(raw)
}

// pricer measures the compressed size of several encodings of the same values. Most of
// its time would go to ZSTD's search for distant matches, so it skips that search
// unless the first encoding gained from it.
type pricer struct {
	format     *Format
	compressor *compressor
	// findMatches keeps the search on. It is set once the search has gained.
	findMatches bool
	started     bool
}

// size returns the bytes that raw takes as one chunk, by the quick methods.
func (p *pricer) size(raw []byte) int {
	f, c := p.format, p.compressor
	if f.Codec.Kind != codec.Zstd || len(raw) == 0 {
		return len(c.compress(f, raw, 0))
	}
	size := len(c.compress(f, raw, repeatsOnly))
	// Huffman codes have at least one bit, and without repeats both frames are alike.
	if size > len(raw)/8 && c.frames.Repeated() > len(raw)/64 {
		size = min(size, len(c.compress(f, raw, literalsOnly)))
	}
	if p.findMatches || !p.started {
		matched := len(c.compress(f, raw, 0))
		size, p.findMatches, p.started = min(size, matched), p.findMatches || matched < size, true
	}
	return size
}
