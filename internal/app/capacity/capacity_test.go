package capacity

import (
	"maps"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// scrape returns each series by its name and its resource.
func scrape(t *testing.T, m *Meter) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(m)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := family.GetName()[len("orcsmith_capacity_"):]
			for _, label := range series.GetLabel() {
				name += " " + label.GetValue()
			}
			values[name] = series.GetGauge().GetValue()
		}
	}
	return values
}

func TestTheHighestShareIsTheFigure(t *testing.T) {
	for binding, raise := range map[string]func(*reading, *Meter){
		"cpu":         func(r *reading, _ *Meter) { r.cpuSeconds = 30 },
		"memory":      func(r *reading, _ *Meter) { r.memory = 750 },
		"disk":        func(r *reading, _ *Meter) { r.diskUsed = 300 },
		"network":     func(r *reading, _ *Meter) { r.sent = 1500 },
		"concurrency": func(_ *reading, m *Meter) { m.AddBusy(50 * time.Second) },
	} {
		var now reading
		m := newMeter(Limits{CPU: 2, Memory: 1000, Network: 100}, 4, func() reading { return now })
		// Each resource is at an eighth of its limit.
		now = reading{at: now.at.Add(20 * time.Second), cpuSeconds: 5, memory: 125, diskUsed: 50, diskCapacity: 400, received: 250}
		m.AddBusy(10 * time.Second)
		raise(&now, m)
		want := map[string]float64{"ratio": 0.75, "binding " + binding: 1}
		for resource, limit := range map[string]float64{"cpu": 2, "memory": 1000, "disk": 400, "network": 100, "concurrency": 4} {
			want["limit "+resource], want["resource_ratio "+resource] = limit, 0.125
		}
		want["resource_ratio "+binding] = 0.75
		if got := scrape(t, m); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestRatesAreOfTheRecentPast(t *testing.T) {
	var now reading
	m := newMeter(Limits{CPU: 1}, 1, func() reading { return now })
	for _, step := range []struct{ seconds, cpuSeconds, want float64 }{{15, 15, 1}, {1, 0, 15.0 / 16}, {14, 0, 0}, {20, 5, 0.25}} {
		now.at, now.cpuSeconds = now.at.Add(time.Duration(step.seconds)*time.Second), now.cpuSeconds+step.cpuSeconds
		if got := scrape(t, m)["ratio"]; got != step.want {
			t.Errorf("%+v gave %v", step, got)
		}
	}
	m.AddBusy(time.Hour)
	if got := scrape(t, m)["ratio"]; got != 1 {
		t.Errorf("one long piece of work gave %v", got)
	}
}

func TestWhatCannotBeMeasuredIsLeftOut(t *testing.T) {
	m := newMeter(Limits{CPU: 1, Memory: 4, Disk: 1, Network: 1}, 0, func() reading {
		return reading{cpuSeconds: -1, received: -1, sent: -1, diskUsed: -1, memory: 1}
	})
	want := map[string]float64{"ratio": 0.25, "binding memory": 1, "resource_ratio memory": 0.25, "limit memory": 4}
	if got := scrape(t, m); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestThisMachineIsMeasured(t *testing.T) {
	got := scrape(t, New(Limits{Dirs: []string{filepath.Join(t.TempDir(), "yet", "to come")}}, 1))
	for _, resource := range []string{"memory", "disk"} {
		if share := got["resource_ratio "+resource]; share <= 0 || share > 1 {
			t.Errorf("the share of %s is %v", resource, share)
		}
	}
}
