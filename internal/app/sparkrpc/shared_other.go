//go:build !unix

package sparkrpc

func mapShared(int) []byte { return nil }
