//go:build !amd64 || purego

package simd

// Bounds returns the least and the greatest of at least one value, and their
// sum, which may wrap.
func Bounds[T Integer](values []T) (low, high, sum T) { return boundsPortable(values) }

// Narrow stores each value minus base in width bytes, little-endian.
func Narrow[T Integer](dst []byte, values []T, base T, width int) {
	narrowPortable(dst, values, base, width)
}

// Widen fills values with what [Narrow] stored.
func Widen[T Integer](values []T, src []byte, base T, width int) {
	widenPortable(values, src, base, width)
}

// Collapse copies one value of each run of equal ones to runs, which is as long as
// values, and returns their number. Ends gets a bit for each value, set if it ends a run.
func Collapse[T Integer](runs []T, ends []byte, values []T) int {
	return collapsePortable(runs, ends, values)
}

// Expand undoes [Collapse], starting at bit from of ends. runs starts with the run
// that holds that value. values and runs must have room for Slack more values, and
// ends one spare byte.
func Expand[T Integer](values, runs []T, ends []byte, from int) {
	expandPortable(values, runs, ends, from)
}

// Prefetch starts to bring data into the processor's cache.
func Prefetch(data []byte) { touch(data) }

// touch reads a byte of each cache line. The loads do not wait for each other, so
// this costs less than the misses that it spares the real reader.
//
//go:noinline
func touch(data []byte) (sum byte) {
	const cacheLine = 64
	for i := 0; i < len(data); i += cacheLine {
		sum += data[i]
	}
	return sum
}

// SmallVarints decodes zigzag varints of up to four bytes, and returns how many values and bytes those were. It
// stops at a longer one, or a few before the end of either slice. It may change the values after those.
func SmallVarints(values []int64, data []byte) (count, used int) {
	return smallVarintsPortable(values, data)
}
