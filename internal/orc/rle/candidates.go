package rle

import (
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// Rough costs in bits, which only steer the choice of widths to try.
const (
	patchGapCost   = 7
	deltaBreakCost = 48
)

// histogram counts values by their length in bits.
type histogram [65]int

// cheapestWidth returns the width that minimises the bits of packed values plus
// excess(length, width) for each value that is too long for it.
func (h *histogram) cheapestWidth(excess func(length, width int) int) int {
	best, least := 0, 0
	longest := h.longest()
	for width := 1; width <= max(longest, 1); width++ {
		cost := 0
		for length, n := range h[:longest+1] {
			if cost += n * width; length > width {
				cost += n * excess(length, width)
			}
		}
		if best == 0 || cost < least {
			best, least = width, cost
		}
	}
	return Exact.width(best)
}

func (h *histogram) longest() int {
	length := len(h) - 1
	for length > 0 && h[length] == 0 {
		length--
	}
	return length
}

// profile is what one pass over a sample says about the plans worth trying.
type profile struct {
	count, ups, downs int
	high              int64
	offsets, steps    histogram
	localWidth        int // of the widest range within one run
}

func newProfile(values []int64) *profile {
	low, high, _ := simd.Bounds(values)
	p := &profile{count: len(values), high: high}
	previous := values[0]
	for _, v := range values {
		p.offsets[bits.Len64(uint64(v-low))]++
		step := v - previous
		p.steps[bits.Len64(uint64(max(step, -step)))]++
		p.downs += int(uint64(step) >> 63)
		previous = v
	}
	p.ups = p.count - p.steps[0] - p.downs
	for run := range slices.Chunk(values, maxRun) {
		low, high, _ := simd.Bounds(run)
		p.localWidth = max(p.localWidth, bits.Len64(uint64(high-low)))
	}
	return p
}

// Search returns the plan for which cost is least, trying only those that suit
// the sample, which must not be empty. A thorough search tries more of them.
func Search(sample []int64, thorough bool, cost func(Plan) int) Plan {
	var tried []Plan
	var best Plan
	var least int
	try := func(plan Plan) {
		if slices.Contains(tried, plan) {
			return
		}
		if c := cost(plan); len(tried) == 0 || c < least {
			best, least = plan, c
		}
		tried = append(tried, plan)
	}
	p := newProfile(sample)
	changes := p.ups + p.downs
	p.tryDirect(try)
	if thorough || changes > p.count/4 {
		p.tryPatched(try, thorough)
	}
	if thorough || min(p.ups, p.downs) <= changes/3 {
		p.tryDeltas(try)
	}
	if thorough || changes < p.count*3/4 {
		literals := best
		literals.MinRepeat = 32
		try(literals)
		try(Plan{MinRepeat: 3, ShortRepeats: true})
		if p.high < 1<<23 && (thorough || changes > p.count/4) {
			try(Plan{Floor: 32})
		}
		if thorough || changes < p.count/4 {
			try(Plan{MinRepeat: 1})
		}
		if thorough {
			for _, literals.MinRepeat = range []uint8{3, 8, 128} {
				literals.ShortRepeats = literals.MinRepeat == 3
				try(literals)
			}
		}
	}
	return best
}

func (p *profile) tryDirect(try func(Plan)) {
	try(Plan{})
	if p.high < 16 && p.high >= 0 {
		try(Plan{Rounding: Aligned})
	}
	// A base removes a common offset, and the sign bit of a signed stream.
	if Aligned.width(p.localWidth) < Aligned.width(bits.Len64(zigzag(p.high))) {
		try(Plan{Shape: Framed, Rounding: Aligned})
	}
}

func (p *profile) tryPatched(try func(Plan), thorough bool) {
	longest := p.offsets.longest()
	width := p.offsets.cheapestWidth(func(_, width int) int { return patchGapCost + longest - width })
	if width < longest || thorough {
		try(Plan{Shape: Patched, Rounding: Exact, Width: uint8(width)})
	}
	if thorough || width >= p.localWidth {
		try(Plan{Shape: Framed, Rounding: Exact})
		try(Plan{Rounding: Exact})
	}
	for _, aligned := range alignedAround(width) {
		try(Plan{Shape: Patched, Rounding: Exact, Width: aligned})
		if int(aligned) < longest {
			try(Plan{Shape: Patched, Rounding: Bytes, Width: aligned})
		}
	}
}

func (p *profile) tryDeltas(try func(Plan)) {
	width := p.steps.cheapestWidth(func(_, width int) int { return deltaBreakCost - width })
	try(Plan{Shape: Delta, Rounding: Exact, Width: uint8(width)})
	if width == 3 {
		try(Plan{Shape: Delta, Rounding: Aligned, Width: uint8(Aligned.width(width))})
	}
	try(Plan{Shape: Delta, Width: uint8(Bytes.width(width))})
	if longest := p.steps.longest(); longest > Bytes.width(width) {
		try(Plan{Shape: Delta, Width: uint8(Bytes.width(longest))})
	}
}

// alignedAround returns the aligned widths next to width, one if it is aligned.
func alignedAround(width int) []uint8 {
	above := Aligned.width(width)
	switch {
	case above == width:
		return []uint8{uint8(width)}
	case above <= 8:
		return []uint8{uint8(above / 2), uint8(above)}
	default:
		return []uint8{uint8(above - 8), uint8(above)}
	}
}
