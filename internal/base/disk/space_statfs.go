//go:build linux || darwin || freebsd

package disk

import "syscall"

// Space returns the bytes in use on a folder's disk, and those that this user may still fill.
func Space(dir string) (used, free uint64, err error) {
	var s syscall.Statfs_t
	err = syscall.Statfs(dir, &s)
	return (s.Blocks - s.Bfree) * uint64(s.Bsize), uint64(max(int64(s.Bavail), 0)) * uint64(s.Bsize), err
}
