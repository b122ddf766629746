package rle

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/simd"
)

// The kinds of run, in the top two bits of a header.
const (
	directRun  = 1 << 6
	patchedRun = 2 << 6
	deltaRun   = 3 << 6
)

const (
	minShortRepeat = 3
	maxShortRepeat = 10
)

// Encoder writes integer RLE v2. The zero value is ready. It holds only scratch
// space, and is not safe for concurrent use.
type Encoder struct {
	plan   Plan
	signed bool
	run    [maxRun]uint64
}

// Append appends the values to dst as whole runs. In an unsigned stream no value
// may be negative.
func (e *Encoder) Append(dst []byte, values []int64, signed bool, plan Plan) []byte {
	if len(values) == 0 {
		return dst
	}
	e.plan, e.signed = plan, signed
	if plan.MinRepeat == 0 {
		return e.appendLiterals(dst, values)
	}
	done := 0
	for i := 0; i < len(values); {
		n := repeats(values[i:])
		if n >= int(plan.MinRepeat) {
			dst = e.appendRepeat(e.appendLiterals(dst, values[done:i]), values[i], n)
			done = i + n
		}
		i += n
	}
	return e.appendLiterals(dst, values[done:])
}

// AppendRepeat appends count copies of one value.
func (e *Encoder) AppendRepeat(dst []byte, value int64, count int, signed bool) []byte {
	e.plan, e.signed = Plan{}, signed
	return e.appendRepeat(dst, value, count)
}

// Constant reports whether all values are equal.
func Constant(values []int64) bool { return len(values) == 0 || repeats(values) == len(values) }

// Stretches counts the stretches of equal values.
func Stretches(values []int64) int {
	count := min(1, len(values))
	for i := 1; i < len(values); i++ {
		step := values[i] - values[i-1]
		count -= int((step | -step) >> 63)
	}
	return count
}

// repeats counts the leading values that equal the first.
func repeats(values []int64) int {
	first := values[0]
	for i, v := range values {
		if v != first {
			return i
		}
	}
	return len(values)
}

func (e *Encoder) stored(v int64) uint64 {
	if e.signed {
		return zigzag(v)
	}
	return uint64(v)
}

func appendHeader(dst []byte, kind, code byte, count int) []byte {
	return append(dst, kind|code<<1|byte((count-1)>>8), byte(count-1))
}

func (e *Encoder) appendRepeat(dst []byte, value int64, count int) []byte {
	stored := e.stored(value)
	if e.plan.ShortRepeats && count >= minShortRepeat && count <= maxShortRepeat {
		size := Bytes.width(bits.Len64(stored)) / 8
		dst = append(dst, byte((size-1)<<3|(count-minShortRepeat)))
		return binary.BigEndian.AppendUint64(dst, stored<<(64-8*size))[:len(dst)+size]
	}
	for ; count > 0; count -= maxRun {
		dst = append(binary.AppendUvarint(appendHeader(dst, deltaRun, 0, min(count, maxRun)), stored), 0)
	}
	return dst
}

func (e *Encoder) appendLiterals(dst []byte, values []int64) []byte {
	switch {
	case len(values) < 3 || e.plan.Shape == Direct:
		return e.appendDirect(dst, values)
	case e.plan.Shape == Framed:
		return e.appendFramed(dst, values)
	case e.plan.Shape == Patched:
		return e.appendPatched(dst, values)
	default:
		return e.appendDeltas(dst, values)
	}
}

// appendByteRun appends a run of one byte for each value, if they all fit. Codes
// and lengths mostly do, and then take a single pass.
func appendByteRun(dst []byte, values []int64) (_ []byte, fit bool) {
	out := slices.Grow(appendHeader(dst, directRun, widthCode(8), len(values)), len(values))
	packed := out[len(out):][:len(values)]
	var all int64
	for i, v := range values {
		packed[i], all = byte(v), all|v
	}
	if all>>8 != 0 {
		return dst, false
	}
	return out[:len(out)+len(values)], true
}

func (e *Encoder) appendDirect(dst []byte, values []int64) []byte {
	fit := !e.signed && e.plan.Rounding == Bytes && e.plan.Floor <= 8
	for fit && len(values) > 0 && values[0]>>8 == 0 {
		n := min(len(values), maxRun)
		if dst, fit = appendByteRun(dst, values[:n]); fit {
			values = values[n:]
		}
	}
	for len(values) > 0 {
		run := e.run[:min(len(values), maxRun)]
		var all uint64
		if e.signed {
			for i, v := range values[:len(run)] {
				run[i] = zigzag(v)
				all |= zigzag(v)
			}
		} else {
			for i, v := range values[:len(run)] {
				run[i] = uint64(v)
				all |= uint64(v)
			}
		}
		width := e.plan.Rounding.width(max(bits.Len64(all), int(e.plan.Floor)))
		dst = pack(appendHeader(dst, directRun, widthCode(width), len(run)), run, width)
		values = values[len(run):]
	}
	return dst
}

func (e *Encoder) appendDeltas(dst []byte, values []int64) []byte {
	if low, high, _ := simd.Bounds(values); high-low < 0 { // a step could overflow
		return e.appendDirect(dst, values)
	}
	for len(values) > 1 {
		var count int
		dst, count = e.appendDeltaRun(dst, values[:min(len(values), maxRun)])
		values = values[count:]
	}
	return e.appendDirect(dst, values)
}

// appendDeltaRun appends one run of the first two or more values, and says how
// many it took.
func (e *Encoder) appendDeltaRun(dst []byte, values []int64) ([]byte, int) {
	first := values[1] - values[0]
	sign := first >> 63 // the first step sets the direction; zero counts as up
	limit := uint64(1) << min(e.plan.Width, 63)
	magnitude := uint64((first ^ sign) - sign)
	var all, varied uint64
	steps, previous := e.run[:0], values[1]
	for _, v := range values[2:] {
		step := uint64(((v - previous) ^ sign) - sign) // huge if it goes the other way
		if step >= limit && (step != magnitude || varied != 0) {
			break
		}
		all, varied, previous = all|step, varied|(step^magnitude), v
		steps = append(steps, step)
	}
	count := len(steps) + 2
	var code byte // 0 means a constant step, so the narrowest width is 2
	width := e.plan.Rounding.width(max(2, bits.Len64(all)))
	if varied != 0 {
		code = widthCode(width)
	}
	dst = binary.AppendUvarint(appendHeader(dst, deltaRun, code, count), e.stored(values[0]))
	dst = binary.AppendVarint(dst, first)
	if varied != 0 {
		dst = pack(dst, steps, width)
	}
	return dst, count
}
