// Package capacity says in one figure how full a process is: the highest of its CPU, memory, disk,
// network and concurrency, each as a share of a stated limit. It measures, and enforces nothing.
package capacity

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/wait"
)

const (
	// Rates are over at least leastSpan once the process is that old, however often it is scraped.
	leastSpan   = 10 * time.Second
	sampleEvery = 100 * time.Millisecond
)

// Limits are what each share is of. A zero field means that of the machine or its container.
type Limits struct {
	// CPU is in cores, Memory and Disk are in bytes, and Network is in bytes a second each way.
	CPU                   float64
	Memory, Disk, Network int64
	// Dirs are on the disks to watch, of which the fullest counts. The default is the temporary folder.
	Dirs []string
}

// reading is what has been used so far, and is in use now. What the system does not tell is negative.
type reading struct {
	at                             time.Time
	cpuSeconds, received, sent     float64
	busySeconds                    float64
	memory, diskUsed, diskCapacity float64
}

// Meter is a [prometheus.Collector].
type Meter struct {
	limits      Limits
	concurrency int
	read        func() reading

	mu   sync.Mutex
	busy time.Duration
	// Rates are measured from older. newer takes its place once it is old enough.
	older, newer reading
}

// New returns a meter for a process that can do so many pieces of work at once.
func New(limits Limits, concurrency int) *Meter {
	limits.CPU = cmp.Or(limits.CPU, float64(runtime.GOMAXPROCS(0))) // Go allows for the container's quota.
	limits.Memory, limits.Network = cmp.Or(limits.Memory, budget.AvailableMemory()), cmp.Or(limits.Network, linkSpeed())
	return newMeter(limits, concurrency, newProbe(limits.Dirs).read)
}

func newMeter(limits Limits, concurrency int, read func() reading) *Meter {
	first := read()
	return &Meter{limits: limits, concurrency: concurrency, read: read, older: first, newer: first}
}

// AddBusy counts the time that a piece of work has taken.
func (m *Meter) AddBusy(d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.busy += d
}

// Sample keeps counting the work that is running, until the context ends. A count at the moment of a scrape would be noise.
func (m *Meter) Sample(ctx context.Context, running func() int) {
	for last := time.Now(); wait.For(ctx, sampleEvery) == nil; {
		now := time.Now()
		m.AddBusy(time.Duration(running()) * now.Sub(last))
		last = now
	}
}

type use struct {
	resource    string
	used, limit float64
}

// measure returns the resources that can be measured here.
func (m *Meter) measure() (uses []use) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.read()
	if now.busySeconds = m.busy.Seconds(); now.at.Sub(m.newer.at) >= leastSpan {
		m.older, m.newer = m.newer, now
	}
	then := m.older
	seconds := max(now.at.Sub(then.at), time.Second).Seconds()
	rate := func(before, after float64) float64 {
		if before < 0 || after < 0 {
			return -1
		}
		// A count goes back when an interface is taken away.
		return max(after-before, 0) / seconds
	}
	for _, u := range []use{
		{"cpu", rate(then.cpuSeconds, now.cpuSeconds), m.limits.CPU},
		{"memory", now.memory, float64(m.limits.Memory)},
		{"disk", now.diskUsed, cmp.Or(float64(m.limits.Disk), now.diskCapacity)},
		{"network", max(rate(then.received, now.received), rate(then.sent, now.sent)), float64(m.limits.Network)},
		// Work that is counted at its end may have begun before the span.
		{"concurrency", min(rate(then.busySeconds, now.busySeconds), float64(m.concurrency)), float64(m.concurrency)},
	} {
		if u.used >= 0 && u.limit > 0 {
			uses = append(uses, u)
		}
	}
	return uses
}

const units = "cores, bytes, bytes a second, or pieces of work at once"

var (
	figureDesc  = prometheus.NewDesc("orcsmith_capacity_ratio", "The highest share of a limit that is in use.", nil, nil)
	bindingDesc = prometheus.NewDesc("orcsmith_capacity_binding", "1 for the resource with the highest share.", []string{"resource"}, nil)
	shareDesc   = prometheus.NewDesc("orcsmith_capacity_resource_ratio", "The share of a resource's limit that is in use.", []string{"resource"}, nil)
	limitDesc   = prometheus.NewDesc("orcsmith_capacity_limit", "A resource's limit, in "+units+".", []string{"resource"}, nil)
)

// Describe implements [prometheus.Collector].
func (m *Meter) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{figureDesc, bindingDesc, shareDesc, limitDesc} {
		out <- desc
	}
}

// Collect implements [prometheus.Collector]. The figure has no label, so an alert on it outlasts a change in what binds.
func (m *Meter) Collect(out chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	highest, binding := 0.0, ""
	for _, u := range m.measure() {
		share := u.used / u.limit
		if share > highest || binding == "" {
			highest, binding = share, u.resource
		}
		send(shareDesc, share, u.resource)
		send(limitDesc, u.limit, u.resource)
	}
	send(figureDesc, highest)
	send(bindingDesc, 1, binding)
}
