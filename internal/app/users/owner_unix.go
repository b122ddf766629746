//go:build unix

package users

import (
	"os"
	"syscall"
)

// copyOwner keeps a file that root edits readable by the server. For anyone else it can do nothing.
func copyOwner(to *os.File, from string) {
	if info, err := os.Stat(from); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = to.Chown(int(owner.Uid), int(owner.Gid))
	}
}
