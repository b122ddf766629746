package rle

import (
	"encoding/binary"
	"iter"
)

// Run is where the values of one run lie.
type Run struct {
	From, To int
	// Width is the bytes of each value, 1 if each byte has whole values, and otherwise 0.
	// A run of repeats counts as single bytes, with its header.
	Width int
	// End is where the next run starts.
	End int
}

// Runs yields the whole runs of integer RLE v2 in src, but for those that start in its last
// few bytes. If src does not start with a run, they mean nothing, but are still in order and within src.
func Runs(src []byte) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		const longestHeader = 2 + 2*binary.MaxVarintLen64
		for at := 0; at+longestHeader <= len(src); {
			run := measureRun(src[at:])
			run.From, run.To, run.End = at+run.From, at+run.To, at+run.End
			if at = run.End; at > len(src) || !yield(run) {
				return
			}
		}
	}
}

func measureRun(src []byte) Run {
	width, count := codeWidths[src[0]>>1&31], int(src[0]&1)<<8+int(src[1])+1
	from, patches := 2, 0
	switch src[0] & deltaRun {
	case directRun:
	case patchedRun:
		from = 4 + int(src[2]>>5) + 1
		patches = (int(src[3]&31)*Exact.width(int(src[3]>>5)+1+codeWidths[src[2]&31]) + 7) / 8
	case deltaRun:
		for range 2 { // the first value and the first step
			for n := 1; n < binary.MaxVarintLen64 && src[from] >= 0x80; n++ {
				from++
			}
			from++
		}
		if width == 1 {
			return Run{0, from, 1, from}
		}
		count = max(count-2, 0)
	default:
		size := 2 + int(src[0]>>3)
		return Run{0, size, 1, size}
	}
	run := Run{From: from, To: from + (count*width+7)/8}
	if run.End = run.To + patches; width%8 == 0 || 8%width == 0 {
		run.Width = max(width/8, 1)
	}
	return run
}
