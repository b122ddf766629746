package encode

import (
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/zstdframe"
)

// method is a way to make a ZSTD frame: the general encoder at a level, or at level 0 our own.
type method struct {
	level   int
	matches zstdframe.Matches
	optimal bool
}

// compressor holds the scratch space of one goroutine. The zero value is ready.
type compressor struct {
	frames     zstdframe.Encoder
	spans      []zstdframe.Span
	out, spare []byte
}

func (c *compressor) search(holds content, raw []byte, matches zstdframe.Matches) zstdframe.Search {
	if c.spans = c.spans[:0]; matches == zstdframe.Values {
		c.spans = holds.appendSpans(c.spans, raw)
	}
	return zstdframe.Search{Matches: matches, Longest: holds.longest(), Spans: c.spans}
}

// compress returns raw as one chunk, valid until the next call.
func (c *compressor) compress(f *Format, holds content, raw []byte, m method) []byte {
	if m.matches == zstdframe.Values && holds.text && holds.width == 0 && !m.optimal {
		m.level = f.Levels[0] // the strings had one length when the method was chosen
	}
	if m.level > 0 || f.Codec.Kind != codec.Zstd {
		leveled := f.Codec
		leveled.Level = m.level
		c.out = leveled.AppendChunk(c.out[:0], raw)
		return c.out
	}
	search := c.search(holds, raw, m.matches)
	search.Optimal = m.optimal
	c.out = c.frames.Append(append(c.out[:0], 0, 0, 0), raw, search)
	header := (len(c.out) - codec.HeaderSize) << 1
	c.out[0], c.out[1], c.out[2] = byte(header), byte(header>>8), byte(header>>16)
	return c.out
}

// estimate returns about the bytes that raw takes as one chunk of our own.
func (c *compressor) estimate(holds content, raw []byte, matches zstdframe.Matches) int {
	return codec.HeaderSize + c.frames.Estimate(raw, c.search(holds, raw, matches))
}

// best returns raw as a chunk, by the method that makes a sample of it smallest.
func (c *compressor) best(f *Format, holds content, raw []byte) (chunk []byte, winner method) {
	const sampleBytes = 48 << 10
	switch {
	case f.Codec.Kind != codec.Zstd:
	case len(raw) < 2*sampleBytes || f.Thorough:
		return c.smallest(f, holds, raw)
	default:
		_, winner = c.smallest(f, holds, holds.wholeValues(raw[:sampleBytes]))
	}
	return c.compress(f, holds, raw, winner), winner
}

// smallest tries each method, from fast to slow. A slower one must win by a margin.
func (c *compressor) smallest(f *Format, holds content, raw []byte) (chunk []byte, winner method) {
	try := func(m method, charge int) int {
		size := len(c.compress(f, holds, raw, m))
		if chunk == nil || size+size/128+charge < len(chunk) {
			chunk, winner = c.out, m
			c.out, c.spare = c.spare, c.out
		}
		return size
	}
	slow := len(raw) / f.RawBytesPerByte
	try(method{}, 0)
	try(method{matches: zstdframe.Repeats}, 0)
	if !holds.text || holds.width > 0 || f.Thorough {
		try(method{matches: zstdframe.Values}, slow)
	}
	own := winner.matches
	// The general encoder finds matches within values, of which short ones have few.
	if holds.text && (own != zstdframe.Values || holds.width > 16 || f.Thorough) {
		for i, level := range f.Levels {
			if size := try(method{level: level}, (i+1)*slow); size > len(chunk)+len(chunk)/16 {
				break // the next level seldom makes up so much
			}
		}
	}
	if f.Thorough {
		try(method{matches: own, optimal: true}, 0)
		if own != zstdframe.Values {
			try(method{matches: zstdframe.Values, optimal: true}, 0)
		}
	}
	return chunk, winner
}
