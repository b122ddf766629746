package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// A lookup allocates about 10 MB in all, and would spend a third of its time on
// collections that start at 4 MB. So the first waits for 32 MB, and later ones
// come at the usual pace.
func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
