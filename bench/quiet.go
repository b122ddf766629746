package bench

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// awaitQuiet waits until the machine is idle. Trino goes on compiling after an
// answer and MinIO on collecting garbage, which must not slow the next reader.
func awaitQuiet(longest time.Duration) {
	const (
		window = 50 * time.Millisecond
		// blindWait is for systems that do not say how busy they are.
		blindWait = 200 * time.Millisecond
		idleShare = 0.9
	)
	for start := time.Now(); time.Since(start) < longest; {
		idleBefore, allBefore := processorTicks()
		if allBefore == 0 {
			time.Sleep(blindWait)
			return
		}
		time.Sleep(window)
		if idle, all := processorTicks(); idle-idleBefore >= idleShare*(all-allBefore) {
			return
		}
	}
}

// processorTicks returns the time that Linux has counted on all cores, or zeros.
func processorTicks() (idle, all float64) {
	const idleField, waitField, countedFields = 4, 5, 8
	text, _ := os.ReadFile("/proc/stat")
	fields := strings.Fields(string(text))
	for i := 1; i < min(countedFields, len(fields)); i++ {
		ticks, _ := strconv.ParseFloat(fields[i], 64)
		if all += ticks; i == idleField || i == waitField {
			idle += ticks
		}
	}
	return idle, all
}
