//go:build !unix

package bench

import "os"

// peakMemory is unknown here, which the report shows as a blank.
func peakMemory(*os.ProcessState) int64 { return 0 }
