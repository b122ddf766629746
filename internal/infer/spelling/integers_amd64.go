//go:build !purego

package spelling

import "golang.org/x/sys/cpu"

var plainIntegers = func() func([]int64, []byte, []Span, uint32) int {
	if cpu.X86.HasAVX {
		return plainIntegersAVX
	}
	return plainIntegersPortable
}()

// plainIntegersAVX is plainIntegersPortable in assembly. out is as long as spans.
//
//go:noescape
func plainIntegersAVX(out []int64, data []byte, spans []Span, most uint32) int
