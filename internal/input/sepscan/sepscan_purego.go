//go:build !amd64 || purego

package sepscan

var scanGroups kernel = scanPortable
