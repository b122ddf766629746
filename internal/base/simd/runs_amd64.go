//go:build !purego

package simd

import (
	"math/bits"
	"unsafe"
)

// group is how many values one byte of ends describes.
const group = 8

// A permutation says from where each four bytes of a register come.
type permutation [registerBytes / 4]byte

// These tables are indexed by a value's size divided by 8, and then by the bits of
// ends for one register of values.
var collapses, expansions = func() (collapse, expand [2][256]permutation) {
	for _, size := range []int{4, 8} {
		words := size / 4
		for ends := range 1 << (registerBytes / size) {
			for i := range len(permutation{}) {
				value := i / words
				inRuns := bits.OnesCount(uint(ends&(1<<value-1)))*words + i%words
				expand[size/8][ends][i], collapse[size/8][ends][inRuns] = byte(inRuns), byte(i)
			}
		}
	}
	return collapse, expand
}()

// Collapse copies one value of each run of equal ones to runs, which is as long as
// values, and returns their number. Ends gets a bit for each value, set if it ends a run.
func Collapse[T Integer](runs []T, ends []byte, values []T) (count int) {
	// The last value has none to be compared with, so it is left to the portable code.
	size, groups := vectorSize(values), max(0, len(values)-1)/group
	if size == 0 || groups == 0 {
		return collapsePortable(runs, ends, values)
	}
	runs, ends = runs[:len(values)], ends[:groups+1]
	if size == 8 {
		count = collapse64(unsafe.Pointer(&values[0]), unsafe.Pointer(&runs[0]), &ends[0], groups, &collapses[1])
	} else {
		count = collapse32(unsafe.Pointer(&values[0]), unsafe.Pointer(&runs[0]), &ends[0], groups, &collapses[0])
	}
	return count + collapsePortable(runs[count:], ends[groups:], values[groups*group:])
}

// Expand undoes [Collapse], starting at bit from of ends. runs starts with the run
// that holds that value. values and runs must have room for Slack more values, and
// ends one spare byte.
func Expand[T Integer](values, runs []T, ends []byte, from int) {
	size, groups := vectorSize(values), (len(values)+group-1)/group
	if size == 0 {
		expandPortable(values, runs, ends, from)
		return
	}
	values, runs, ends = values[:groups*group], runs[:len(runs)+Slack], ends[from/8:][:groups+1]
	if size == 8 {
		expand64(unsafe.Pointer(&values[0]), unsafe.Pointer(&runs[0]), &ends[0], groups, &expansions[1], from%8)
	} else {
		expand32(unsafe.Pointer(&values[0]), unsafe.Pointer(&runs[0]), &ends[0], groups, &expansions[0], from%8)
	}
}

//go:noescape
func collapse64(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation) int

//go:noescape
func collapse32(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation) int

//go:noescape
func expand64(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation, shift int)

//go:noescape
func expand32(values, runs unsafe.Pointer, ends *byte, groups int, table *[256]permutation, shift int)
