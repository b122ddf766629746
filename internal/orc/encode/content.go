package encode

import (
	"github.com/orcsmith/orcsmith/internal/orc/rle"
	"github.com/orcsmith/orcsmith/internal/orc/zstdframe"
)

// content says what a stream holds, so that matches are sought only where values start.
// It affects the size of a chunk, and never what the chunk decodes to.
type content struct {
	// runs says that it is integer RLE v2, and text that it is strings end to end.
	runs, text bool
	// width is the bytes of each value, or 0 if they differ.
	width int
}

var plainBytes = content{width: 1}

// longest returns the longest value whose repeats are worth the search. Bit-packed
// numbers repeat once they have come back to their place in a byte.
func (c content) longest() int {
	if c.text {
		return 256
	}
	return 32
}

// appendSpans appends where the values of raw lie.
func (c content) appendSpans(dst []zstdframe.Span, raw []byte) []zstdframe.Span {
	if !c.runs {
		return append(dst, zstdframe.Span{To: len(raw), Width: max(c.width, 1)})
	}
	for run := range rle.Runs(raw) {
		if last := len(dst) - 1; last >= 0 && dst[last].To == run.From && dst[last].Width == run.Width {
			dst[last].To = run.To
		} else if run.Width > 0 {
			dst = append(dst, zstdframe.Span{From: run.From, To: run.To, Width: run.Width})
		}
	}
	return dst
}

// wholeValues cuts raw after a value or a run, if one ends in its second half.
func (c content) wholeValues(raw []byte) []byte {
	end := len(raw) - len(raw)%max(c.width, 1)
	if c.runs {
		for run := range rle.Runs(raw) {
			end = run.End
		}
	}
	if end <= len(raw)/2 {
		return raw
	}
	return raw[:end]
}
