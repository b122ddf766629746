//go:build !amd64 || purego

package intern

func firstLook(codes []int32, slots []slot, data []byte, spans []span) int32 {
	return firstLookPortable(codes, slots, data, spans)
}
