package storage

import (
	"io/fs"
	"syscall"
)

// fileIdentity returns the inode and the time of its last change, which
// programs that restore the modification time cannot set.
func fileIdentity(file fs.FileInfo) (id uint64, changed int64) {
	stat := file.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Ctimespec.Nano()
}

func renameIfAbsent(from, to string) error { return linkIfAbsent(from, to) }
