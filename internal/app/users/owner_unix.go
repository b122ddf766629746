//go:build unix

package users

import (
	"os"
	"syscall"
)

// copyOwner keeps a file readable by a server that runs as its owner or in its group, whoever edits it.
func copyOwner(to *os.File, from string) {
	if info, err := os.Stat(from); err == nil {
		owner := info.Sys().(*syscall.Stat_t)
		_ = to.Chown(int(owner.Uid), -1) // Only root may give a file away.
		if to.Chown(-1, int(owner.Gid)) == nil {
			_ = to.Chmod(0o600 | info.Mode()&0o060)
		}
	}
}
