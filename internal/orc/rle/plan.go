// Package rle encodes ORC's run-length formats: integer RLE v2 and byte RLE.
//
// RLE v2 has four kinds of run, and readers accept any legal mix of them. Stock
// encoders pick the mix that is shortest before compression. Here a [Plan] fixes
// the mix, so that the caller can try several and keep the one that is shortest
// after compression, which is often a longer and more regular one.
package rle

import "math/bits"

// maxRun is the most values in one integer run.
const maxRun = 512

// Shape is the kind of run that holds values which are not written as repeats.
type Shape uint8

// The shapes.
const (
	// Direct packs the values as they are.
	Direct Shape = iota
	// Framed packs each value less the smallest of its run.
	Framed
	// Patched packs each value, less a common base, in Plan.Width bits, and lists
	// the high bits of those that do not fit. It suits heavy tails.
	Patched
	// Delta packs steps. A run ends where the direction changes or a step needs
	// over Plan.Width bits, as when a time restarts with the next key.
	Delta
)

// Rounding says which bit widths a plan uses. A compressor works on bytes, so it
// finds patterns only in values that keep their place within a byte.
type Rounding uint8

// The roundings.
const (
	// Bytes uses whole bytes.
	Bytes Rounding = iota
	// Aligned uses 1, 2 and 4 bits as well.
	Aligned
	// Exact uses the narrowest width that ORC has.
	Exact
)

// Plan is one way to encode integers. Every plan encodes any values correctly.
type Plan struct {
	Shape    Shape
	Rounding Rounding
	// Width is the limit of the Patched and Delta shapes, in bits.
	Width uint8
	// Floor is the least width of the Direct shape, in bits. ZSTD can point to an
	// earlier value only if that has three bytes or more.
	Floor uint8
	// MinRepeat is the fewest equal neighbours that get a run of their own. With
	// 0, repeats are left to the compressor.
	MinRepeat uint8
	// ShortRepeats uses SHORT_REPEAT where it applies. That saves two bytes, but
	// gives one value two spellings.
	ShortRepeats bool
}

// width returns the width in which the rounding stores n bits.
func (r Rounding) width(n int) int {
	switch {
	case r == Exact && n <= 24:
		return max(n, 1)
	case r == Exact && n <= 32:
		return (n + 1) &^ 1
	case r == Aligned && n <= 4:
		return 1 << bits.Len(uint(max(n, 1)-1))
	default:
		return max(8, (n+7)&^7)
	}
}

// widthCode returns the five bits that stand for a legal width.
func widthCode(width int) byte {
	switch {
	case width <= 24:
		return byte(width - 1)
	case width <= 32:
		return byte(24 + (width-26)/2)
	default:
		return byte(28 + (width-40)/8)
	}
}
