//go:build !purego

package sepscan

import "golang.org/x/sys/cpu"

var scanGroups = chooseKernel()

func chooseKernel() kernel {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPCLMULQDQ && cpu.X86.HasPOPCNT {
		return scanAVX2
	}
	return scanPortable
}

// scanAVX2 is scanPortable in assembly. It may write up to twelve entries past
// those that it counts.
//
//go:noescape
func scanAVX2(out []int32, data []byte, base int, c Chars, s *state) int
