//go:build !amd64 || purego

package source

var bareSpans = bareSpansPortable
