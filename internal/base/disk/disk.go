// Package disk hides how systems differ in locking files and syncing folders.
package disk

import "os"

// TryLock takes the exclusive lock on an open file, if nobody holds any. A lock lasts until
// the file is closed or its process dies, and keeps nobody from reading.
func TryLock(file *os.File) (bool, error) { return tryLock(file, true) }

// TryShare takes a shared lock, if nobody holds the exclusive one.
func TryShare(file *os.File) (bool, error) { return tryLock(file, false) }
