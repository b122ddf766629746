package storage

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// fileIdentity returns the inode and the time of its last change, which
// programs that restore the modification time cannot set.
func fileIdentity(file fs.FileInfo) (id uint64, changed int64) {
	stat := file.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Ctim.Nano()
}

// renameIfAbsent also works on the file systems that have no hard links.
func renameIfAbsent(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	return linkIfAbsent(from, to)
}
