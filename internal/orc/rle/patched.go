package rle

import (
	"encoding/binary"
	"math/bits"

	"github.com/orcsmith/orcsmith/internal/base/simd"
)

const (
	maxPatches = 31
	maxGap     = 255
	// patchable bounds the base and the range of a PATCHED_BASE run, so that a
	// patch and its gap fit in 64 bits.
	patchable = 1 << 56
)

func canPatch(low, high int64) bool {
	return low > -patchable && high < patchable && high-low < patchable
}

// patchList holds the high bits of the values that exceed a run's width, each
// with its distance from the one before.
type patchList struct {
	gaps, highs [maxPatches]uint64
	count, last int
}

// add records a patch for value i, and reports whether there was room.
func (p *patchList) add(i int, high uint64) bool {
	gap := i - p.last
	fillers := max(gap-1, 0) / maxGap
	if p.count+fillers >= maxPatches {
		return false
	}
	for range fillers {
		p.gaps[p.count], p.highs[p.count] = maxGap, 0
		p.count++
	}
	p.gaps[p.count], p.highs[p.count] = uint64(gap-fillers*maxGap), high
	p.count, p.last = p.count+1, i
	return true
}

func (e *Encoder) appendFramed(dst []byte, values []int64) []byte {
	for len(values) > 0 {
		run := e.run[:min(len(values), maxRun)]
		if low, high, _ := simd.Bounds(values[:len(run)]); canPatch(low, high) {
			for i, v := range values[:len(run)] {
				run[i] = uint64(v - low)
			}
			dst = e.appendPatchedRun(dst, run, low, e.plan.Rounding.width(bits.Len64(uint64(high-low))), &patchList{})
		} else {
			dst = e.appendDirect(dst, values[:len(run)])
		}
		values = values[len(run):]
	}
	return dst
}

func (e *Encoder) appendPatched(dst []byte, values []int64) []byte {
	base, high, _ := simd.Bounds(values)
	width := Exact.width(min(int(e.plan.Width), 56))
	// A round base is nearly free, and a value then has the same bytes in every row group.
	if round := base &^ (1<<max(width-4, 0) - 1); round == 0 || width%8 == 0 && uint64(high-round)>>width == 0 {
		base = round
	}
	if !canPatch(base, high) {
		return e.appendDirect(dst, values)
	}
	shift := uint(width) & 63
	for len(values) > 0 {
		var patches patchList
		run := e.run[:min(len(values), maxRun)]
		for i, v := range values[:len(run)] {
			offset := uint64(v - base)
			if offset>>shift != 0 && !patches.add(i, offset>>shift) {
				run = run[:i]
				break
			}
			run[i] = offset
		}
		dst = e.appendPatchedRun(dst, run, base, width, &patches)
		values = values[len(run):]
	}
	return dst
}

func (e *Encoder) appendPatchedRun(dst []byte, run []uint64, base int64, width int, patches *patchList) []byte {
	count := max(patches.count, 1) // readers need a patch; an empty one is harmless
	var gaps, highs uint64
	for i := range count {
		gaps, highs = gaps|patches.gaps[i], highs|patches.highs[i]
	}
	gapWidth := e.plan.Rounding.width(bits.Len64(gaps))
	highWidth := e.plan.Rounding.width(bits.Len64(highs))
	entries := patches.highs[:count]
	for i := range entries {
		entries[i] |= patches.gaps[i] << highWidth
	}

	// The base is a sign bit and a magnitude, even in an unsigned stream.
	magnitude := uint64(max(base, -base))
	baseSize := bits.Len64(magnitude)/8 + 1
	word := magnitude<<(64-8*baseSize) | uint64(base)&(1<<63)

	dst = appendHeader(dst, patchedRun, widthCode(width), len(run))
	dst = append(dst, byte(baseSize-1)<<5|widthCode(highWidth), byte((gapWidth-1)<<5|count))
	dst = binary.BigEndian.AppendUint64(dst, word)[:len(dst)+baseSize]
	return pack(pack(dst, run, width), entries, Exact.width(gapWidth+highWidth))
}
