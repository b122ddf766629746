//go:build !amd64 || purego

package spelling

var plainIntegers = plainIntegersPortable
