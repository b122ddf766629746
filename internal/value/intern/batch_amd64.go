//go:build !purego

package intern

import "golang.org/x/sys/cpu"

// cachedSlots is the most slots that can be expected to stay in the processor's cache.
const cachedSlots = 4096

func firstLook(codes []int32, slots []slot, data []byte, spans []span) int32 {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 {
		return firstLookPortable(codes, slots, data, spans)
	}
	if len(slots) > cachedSlots {
		prefetchSlots(slots, data, spans)
	}
	return firstLookAVX2(codes[:len(spans)], slots, data, spans)
}

// prefetchSlots starts to bring the first slot of each short string into the cache.
//
//go:noescape
func prefetchSlots(slots []slot, data []byte, spans []span)

//go:noescape
func firstLookAVX2(codes []int32, slots []slot, data []byte, spans []span) int32
