// Package simd has the loops over slices of integers that gain most from vector
// instructions, each with a portable twin.
package simd

import (
	"encoding/binary"
	"math/bits"
)

// Padding is how many bytes must follow narrow values, as they move many at a time.
const Padding = 16

// Slack is how many values [Expand] may touch past those that it needs.
const Slack = 8

// Integer is a type of value that a column holds.
type Integer interface{ int64 | int32 | uint8 }

func boundsPortable[T Integer](values []T) (low, high, sum T) {
	low, high = values[0], values[0]
	for _, v := range values {
		low, high, sum = min(low, v), max(high, v), sum+v
	}
	return low, high, sum
}

func narrowPortable[T Integer](dst []byte, values []T, base T, width int) {
	at := 0
	for _, v := range values {
		binary.LittleEndian.PutUint64(dst[at:at+8:at+8], uint64(int64(v)-int64(base)))
		at += width
	}
}

func widenPortable[T Integer](values []T, src []byte, base T, width int) {
	at, mask := 0, uint64(1)<<(8*width)-1
	for i := range values {
		values[i] = base + T(binary.LittleEndian.Uint64(src[at:at+8:at+8])&mask)
		at += width
	}
}

func collapsePortable[T Integer](runs []T, ends []byte, values []T) (count int) {
	clear(ends[:(len(values)+7)/8])
	for i, v := range values {
		var end byte
		if i+1 == len(values) || v != values[i+1] {
			end = 1
		}
		runs[count] = v
		ends[i>>3] |= end << (i & 7)
		count += int(end)
	}
	return count
}

func expandPortable[T Integer](values, runs []T, ends []byte, from int) {
	run := 0
	for i := range values {
		values[i] = runs[run]
		run += int(ends[(from+i)>>3] >> ((from + i) & 7) & 1)
	}
}

const maxSmallVarint = 4

func smallVarintsPortable(values []int64, data []byte) (count, used int) {
	const continues = 0x80808080
	for ; count < len(values) && used+maxSmallVarint <= len(data); count++ {
		word := binary.LittleEndian.Uint32(data[used:])
		stops := ^word & continues
		if stops == 0 {
			break
		}
		word &= (stops ^ (stops - 1)) &^ continues
		word -= word & 0x7f007f00 >> 1
		word = word&0x3fff | word>>16<<14
		values[count], used = int64(int32(word>>1)^-int32(word&1)), used+bits.TrailingZeros32(stops)>>3+1
	}
	return count, used
}
