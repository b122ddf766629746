package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const (
	resultsFile    = "results.json"
	resultsVersion = 1
)

// results is the content of results.json.
type results struct {
	Version  int               `json:"version"`
	Machine  machine           `json:"machine"`
	Versions map[string]string `json:"versions"`
	// Datasets and Queries describe what the measurements name.
	Datasets     map[string]string `json:"datasets"`
	Queries      map[string]string `json:"queries,omitempty"`
	Prices       Prices            `json:"prices,omitzero"`
	Measurements []*measurement    `json:"measurements"`
}

type machine struct {
	System string `json:"system"`
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	// MemoryGiB is rounded, so that it stays the same from boot to boot.
	MemoryGiB int `json:"memory_gib"`
}

// measurement holds the runs of one subject on one case.
type measurement struct {
	Suite   string `json:"suite"`
	Dataset string `json:"dataset"`
	Case    string `json:"case"`
	Subject string `json:"subject"`
	Date    string `json:"date"`
	// Generator is set for the time to write a generated dump.
	Generator string `json:"generator,omitempty"`
	// NotRun says why there are no values.
	NotRun string `json:"not_run,omitempty"`
	// Values holds each metric's value in each run.
	Values map[string][]float64 `json:"values,omitempty"`
}

func newMeasurement(suite, dataset, name, subject string) *measurement {
	return &measurement{Suite: suite, Dataset: dataset, Case: name, Subject: subject,
		Date: time.Now().UTC().Format(time.DateOnly), Values: map[string][]float64{}}
}

func (m *measurement) record(values map[string]float64) {
	for metric, value := range values {
		m.Values[metric] = append(m.Values[metric], value)
	}
}

// median is 0 for what was not measured.
func (m *measurement) median(metric string) float64 {
	if m == nil {
		return 0
	}
	return median(m.Values[metric])
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// put adds measurements in place of earlier ones of the same things. One that was
// not run never replaces one that was.
func (r *results) put(measurements ...*measurement) {
	for _, m := range measurements {
		at := slices.IndexFunc(r.Measurements, func(old *measurement) bool {
			return old.Suite == m.Suite && old.Dataset == m.Dataset && old.Case == m.Case && old.Subject == m.Subject
		})
		if at < 0 {
			r.Measurements = append(r.Measurements, m)
		} else if m.NotRun == "" || r.Measurements[at].NotRun != "" {
			r.Measurements[at] = m
		}
	}
}

// forget drops a subject's measurements.
func (r *results) forget(suite, dataset, subject string) {
	r.Measurements = slices.DeleteFunc(r.Measurements, func(m *measurement) bool {
		return m.Suite == suite && m.Dataset == dataset && m.Subject == subject
	})
}

func (r *results) noteVersions(versions map[string]string) { maps.Copy(r.Versions, versions) }

func loadResults(dir string) (*results, error) {
	r := &results{Version: resultsVersion, Versions: map[string]string{}, Datasets: map[string]string{}, Queries: map[string]string{}}
	path := filepath.Join(dir, resultsFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, reportFile)); err == nil {
			return nil, fault.Conflict("%s has a %s that is no report of ours: choose another folder", dir, reportFile)
		}
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, r); err != nil || r.Version != resultsVersion || r.Versions == nil || r.Datasets == nil || r.Queries == nil || slices.Contains(r.Measurements, nil) {
		return nil, fault.Data("%s holds no results of this version: remove it, or choose another folder", path)
	}
	return r, nil
}

// claim marks the results as this machine's, and refuses to mix two machines.
func (r *results) claim() error {
	here := machine{System: runtime.GOOS + "/" + runtime.GOARCH, CPU: cpuName(), Cores: runtime.GOMAXPROCS(0), MemoryGiB: int((memory() + 1<<29) >> 30)}
	if r.Machine != here && len(r.Measurements) > 0 {
		return fault.Conflict("the results already there come from another machine (%s): choose another folder", r.Machine)
	}
	r.Machine = here
	return nil
}

func (m machine) String() string {
	return fmt.Sprintf("%s, %d cores, %d GiB, %s", m.CPU, m.Cores, m.MemoryGiB, m.System)
}

func cpuName() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	facts := map[string]string{}
	for line := range strings.Lines(string(info)) {
		name, value, _ := strings.Cut(line, ":")
		facts[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	name := cmp.Or(facts["model name"], runtime.GOARCH+" processor")
	// Virtual machines give one name to several generations.
	if family := facts["cpu family"]; family != "" {
		name += fmt.Sprintf(" (family %s, model %s)", family, facts["model"])
	}
	return name
}

// memory returns the bytes that the machine, or its container, has.
func memory() int64 {
	total, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total)
}

// save writes the results and their report.
func (r *results) save(dir string) error {
	if len(r.Measurements) == 0 {
		return fault.Usage("there are no results in %s to report: run a suite", dir)
	}
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	path := filepath.Join(dir, resultsFile)
	if err := os.WriteFile(path+".tmp", append(text, '\n'), 0o666); err != nil {
		return err
	}
	if err := os.Rename(path+".tmp", path); err != nil {
		return err
	}
	return writeReport(dir, r)
}
