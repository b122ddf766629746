package capacity

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/metrics"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/orcsmith/orcsmith/internal/base/disk"
)

// gigabit, in bytes a second, is taken for a link that does not tell its speed, as most virtual ones do not.
const gigabit = 125_000_000

// probe reads the system.
type probe struct {
	dirs []string
	// process has Prometheus's own collector, which knows how to ask each system.
	process *prometheus.Registry
}

func newProbe(dirs []string) *probe {
	p := &probe{dirs: dirs, process: prometheus.NewRegistry()}
	if len(dirs) == 0 {
		p.dirs = []string{os.TempDir()}
	}
	p.process.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return p
}

func (p *probe) read() reading {
	r := reading{at: time.Now(), cpuSeconds: -1, memory: runtimeMemory(), diskUsed: -1}
	families, _ := p.process.Gather() // What is missing is left out of the figure.
	for _, family := range families {
		switch family.GetName() {
		case "process_cpu_seconds_total":
			r.cpuSeconds = family.GetMetric()[0].GetCounter().GetValue()
		case "process_resident_memory_bytes":
			r.memory = family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	r.received, r.sent = traffic()
	for _, dir := range p.dirs {
		used, free, err := spaceAbove(dir)
		if all := float64(used + free); err == nil && all > 0 && (r.diskUsed < 0 || float64(used)/all > r.diskUsed/r.diskCapacity) {
			r.diskUsed, r.diskCapacity = float64(used), all
		}
	}
	return r
}

// spaceAbove allows for a folder that is yet to be made.
func spaceAbove(dir string) (used, free uint64, err error) {
	if used, free, err = disk.Space(dir); errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		return spaceAbove(filepath.Dir(dir))
	}
	return used, free, err
}

// runtimeMemory stands in where the system does not tell what is resident.
func runtimeMemory() float64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return float64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
