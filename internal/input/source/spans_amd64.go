//go:build !purego

package source

import (
	"golang.org/x/sys/cpu"

	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

func bareSpans(spans []spelling.Span, separators []int32, stride int) (lengths int32) {
	whole := len(spans) &^ 3
	if whole == 0 || !cpu.X86.HasAVX2 {
		return bareSpansPortable(spans, separators, stride)
	}
	lengths = bareSpansAVX2(spans[:whole], separators[:(whole-1)*stride+2], stride)
	if whole < len(spans) {
		lengths |= bareSpansPortable(spans[whole:], separators[whole*stride:], stride)
	}
	return lengths
}

// bareSpansAVX2 takes four spans at a time.
//
//go:noescape
func bareSpansAVX2(spans []spelling.Span, separators []int32, stride int) int32
