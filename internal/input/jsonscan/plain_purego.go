//go:build !amd64 || purego

package jsonscan

// Without assembly, [Scanner.takeMember] takes every member.
const hasAssembly = false

func (s *Scanner) findCommas([]byte) {}

func (s *Scanner) takePlain([]byte, int) {}
