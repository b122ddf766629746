//go:build !linux

package capacity

// Only Linux is asked about its network.
func traffic() (received, sent float64) { return -1, -1 }

func linkSpeed() int64 { return gigabit }
