// Package reuse keeps buffers from one batch to the next.
package reuse

import "slices"

// Sized returns a slice of n elements, in the memory of s if that is enough. They may hold anything.
func Sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
