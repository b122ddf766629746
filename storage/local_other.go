//go:build !linux && !darwin

package storage

import "io/fs"

// fileIdentity adds nothing here: a version is the size and modification time.
func fileIdentity(fs.FileInfo) (id uint64, changed int64) { return 0, 0 }

func renameIfAbsent(from, to string) error { return linkIfAbsent(from, to) }
