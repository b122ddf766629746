//go:build unix

package sparkrpc

import "syscall"

// mapShared maps an inherited file for the life of the process. It returns nil if it cannot.
func mapShared(descriptor int) []byte {
	var info syscall.Stat_t
	if descriptor == 0 || syscall.Fstat(descriptor, &info) != nil {
		return nil
	}
	shared, _ := syscall.Mmap(descriptor, 0, int(info.Size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return shared
}
