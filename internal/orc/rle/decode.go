package rle

import "encoding/binary"

var codeWidths = [32]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64}

// DecodeRun appends the values of the first run of an unsigned stream, and
// returns the rest of the stream. It lets a writer take back what an [Encoder]
// has just made, and checks nothing: it is not for bytes from a file.
func DecodeRun(dst []int64, src []byte) (values []int64, rest []byte) {
	kind, code := src[0]&deltaRun, src[0]>>1&31
	count := int(src[0]&1)<<8 + int(src[1]) + 1
	switch kind {
	case directRun:
		return unpack(dst, src[2:], count, codeWidths[code])
	case patchedRun:
		return decodePatched(dst, src[2:], count, codeWidths[code])
	case deltaRun:
		return decodeDeltas(dst, src[2:], count, code)
	}
	dst, rest = unpack(dst, src[1:], 1, 8*int(src[0]>>3+1))
	for range src[0]&7 + minShortRepeat - 1 {
		dst = append(dst, dst[len(dst)-1])
	}
	return dst, rest
}

func unpack(dst []int64, src []byte, count, width int) ([]int64, []byte) {
	var word uint64
	held := 0
	for range count {
		for ; held < width; held += 8 {
			word, src = word<<8|uint64(src[0]), src[1:]
		}
		held -= width
		dst = append(dst, int64(word>>held&(1<<width-1)))
	}
	return dst, src
}

func decodePatched(dst []int64, src []byte, count, width int) ([]int64, []byte) {
	baseSize, highWidth := int(src[0]>>5)+1, codeWidths[src[0]&31]
	gapWidth, patches := int(src[1]>>5)+1, int(src[1]&31)
	var space [1 + maxPatches]int64
	extras, src := unpack(space[:0], src[2:], 1, 8*baseSize)
	dst, src = unpack(dst, src, count, width)
	extras, src = unpack(extras, src, patches, Exact.width(gapWidth+highWidth))
	run, at := dst[len(dst)-count:], uint64(0)
	for _, entry := range extras[1:] {
		at += uint64(entry) >> highWidth
		run[at] |= entry & (1<<highWidth - 1) << width
	}
	for i := range run {
		run[i] += extras[0]
	}
	return dst, src
}

func decodeDeltas(dst []int64, src []byte, count int, code byte) ([]int64, []byte) {
	base, n := binary.Uvarint(src)
	first, m := binary.Varint(src[n:])
	if src = src[n+m:]; code == 0 {
		for i := range int64(count) {
			dst = append(dst, int64(base)+i*first)
		}
		return dst, src
	}
	dst, src = unpack(append(dst, int64(base), int64(base)+first), src, count-2, codeWidths[code])
	direction := first>>63 | 1
	for i := len(dst) - count + 2; i < len(dst); i++ {
		dst[i] = dst[i-1] + direction*dst[i]
	}
	return dst, src
}
