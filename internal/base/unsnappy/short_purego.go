//go:build !amd64 || purego

package unsnappy

// IsFast says whether [Expand] is faster than the libraries.
const IsFast = false

func (*expander) runShort() {}
