//go:build !linux && !darwin && !freebsd && !windows

package disk

import "errors"

// Space cannot tell on this system.
func Space(string) (used, free uint64, err error) { return 0, 0, errors.ErrUnsupported }
