//go:build !purego

package jsonscan

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

var hasAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// maxTries is how many labels the assembly compares before it leaves a key to Go's map.
const maxTries = 48 //nolint:unused // The assembly reads it.

// findCommas lists the commas, within strings too. They only tell the processor early where the next member may start, so that it
// works on several at once. Members past the list's end are taken one after another.
func (s *Scanner) findCommas(data []byte) {
	const group, maxBytes = 64, 512 << 10
	data = data[:min(len(data), maxBytes)&^(group-1)]
	s.commas = slices.Grow(s.commas[:0], len(data)+group)
	s.commas, s.comma = append(s.commas[:commasAVX2(s.commas[:cap(s.commas)], data)], math.MaxInt32), 0
}

// takePlain takes members until one has an unknown label, comes twice, or has more than a number, a word or a string without escapes.
// buf must have room for [maxLabelBytes] after end.
func (s *Scanner) takePlain(buf []byte, end int) {
	plainAVX2(s, unsafe.SliceData(buf[:end+maxLabelBytes]), end)
}

// commasAVX2 takes whole groups of 64 bytes. It may write up to six entries past those that it counts.
//
//go:noescape
func commasAVX2(out []int32, data []byte) int

//go:noescape
func plainAVX2(s *Scanner, data *byte, end int)
