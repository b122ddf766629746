// Package status judges a table's health from its snapshot, ledger and index. It reads no
// data file, and lists nothing. docs/status.md describes the checks.
package status

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/storage"
)

// The checks.
const (
	Load       = "load"
	Event      = "event"
	Gap        = "gap"
	Volume     = "volume"
	SetAside   = "set-aside"
	Changed    = "changed"
	Quarantine = "quarantine"
	Stream     = "stream"
	Fact       = "fact"
	Erasure    = "erasure"
	Compact    = "compact"
	Vacuum     = "vacuum"
)

// Checks names them in the order of a report.
var Checks = []string{Load, Event, Gap, Volume, SetAside, Changed, Quarantine, Stream, Fact, Erasure, Compact, Vacuum}

// The levels of a finding.
const (
	Failed   = "failed"
	Advice   = "advice"
	Accepted = "accepted"
)

// The defaults of the thresholds.
const (
	DefaultMaxAge      = 26 * time.Hour
	DefaultWindow      = 30 * day
	DefaultSettle      = time.Hour
	DefaultMaxLag      = 1_000_000
	DefaultVolumeRatio = 3.0
	DefaultMinVolume   = 100
	DefaultMaxFiles    = 64
	DefaultMaxDeleted  = 25.0
)

// Options are those of table.StatusOptions, with the defaults filled in.
type Options struct {
	Now                                           time.Time
	MaxAge, MaxEventAge, MaxStreamAge, MaxFactLag time.Duration
	Window, Settle, Keep                          time.Duration
	MaxLag, MaxQuarantined, MinVolume             int64
	MaxFiles                                      int
	VolumeRatio, MaxDeleted                       float64
	TimeColumn, By                                string
	Skip                                          []string
	Periods                                       bool
	// Brokers has none if they are not to be asked.
	Brokers  kafka.Address
	Security kafka.Security
	Open     func(context.Context, string) (storage.Store, error)
}

// Report and its parts are documented in package table.
type Report struct {
	LastLoad, NewestEvent time.Time
	LastLoadIsBound       bool
	Coverage              Coverage
	Periods               []Period
	SetAside, Changed     int
	Streams               []StreamState
	Sources               []Source
	SurplusFiles          int
	OldestSnapshot        time.Time
	Findings              []Finding
}

// Finding is table.StatusFinding.
type Finding struct {
	Check, Level, ID string
	Message, Fix     string
	File             string
	From, To         time.Time
	AcceptedAt       time.Time
}

// checker makes one report.
type checker struct {
	Options
	Report
	store  storage.Store
	view   *prune.View
	latest *snapshot.Snapshot
	ledger *ledger.Reader
}

// Run checks the view's snapshot. troubles may be kept for later runs on the table.
func Run(ctx context.Context, store storage.Store, view *prune.View, troubles *ledger.Troubles, options Options) (*Report, error) {
	c := &checker{Options: options, store: store, view: view, latest: view.Snapshot, ledger: ledger.NewReader(store)}
	for _, step := range []func(context.Context) error{
		c.checkLoad, c.checkEvents, func(ctx context.Context) error { return c.checkFiles(ctx, troubles) },
		c.checkStreams, c.checkFact, c.checkErasure, c.checkCompact, c.checkVacuum, c.markAccepted,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(c.Findings, func(a, b Finding) int { return slices.Index(Checks, a.Check) - slices.Index(Checks, b.Check) })
	return &c.Report, nil
}

func (c *checker) skips(check string) bool { return slices.Contains(c.Skip, check) }

// add takes a finding whose ID still lacks the check's name. If nothing mends it, its fix is to accept it.
func (c *checker) add(f Finding) {
	if f.ID = f.Check + ":" + f.ID; f.Level == "" {
		f.Level = Failed
	}
	if f.Fix == "" {
		f.Fix = c.command("status", append(c.limitsOf(f.Check), "--accept", f.ID)...)
	}
	if !c.skips(f.Check) {
		c.Findings = append(c.Findings, f)
	}
}

func failedIf(failed bool) string {
	if failed {
		return Failed
	}
	return Advice
}

// command returns a command line that takes the table as its argument.
func (c *checker) command(name string, flags ...string) string {
	return fault.Command(append([]string{"orcsmith", name, c.store.Location()}, flags...)...)
}

// loading returns a command line that loads into the table, or into its fan-out.
func (c *checker) loading(name string, args []string, flags ...string) string {
	to := c.store.Location()
	if in := c.latest.Definition.Input; in != nil && in.FanOut != "" {
		to = to[:max(strings.LastIndexAny(to, `/\`), 0)]
	}
	return fault.Command(slices.Concat([]string{"orcsmith", name}, args, []string{"--to", to}, flags)...)
}

// reload returns the command that brings in what has arrived since, if the table knows one.
func (c *checker) reload() string {
	switch def, folders := c.latest.Definition, c.latest.Ledger.Feed.Folders; {
	case def.Adopted:
		return c.command("index")
	case len(folders) > 0:
		return c.loading("ingest", folders, "--set-aside")
	}
	return ""
}

func (c *checker) snapshotAt(ctx context.Context, number int64) (*snapshot.Snapshot, error) {
	s, err := snapshot.At(ctx, c.store, c.latest, number)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.store.Location(), err)
	}
	return s, nil
}
