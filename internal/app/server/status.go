package server

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orcsmith/orcsmith/internal/app/capacity"
	"github.com/orcsmith/orcsmith/internal/app/statusmetrics"
	"github.com/orcsmith/orcsmith/table"
)

// DefaultStatusEvery is the default of [Monitoring.StatusEvery].
const DefaultStatusEvery = time.Minute

const (
	// A scrape waits so long for the checks that it has started, and then makes do with the earlier ones.
	statusWait = 2 * time.Second
	// parallelChecks leaves most of the server to its clients.
	parallelChecks = 4
)

// Monitoring configures the metrics of the tables' health and of the server's capacity.
type Monitoring struct {
	Status table.StatusOptions
	// StatusEvery is how long a table's status is kept. Only a scrape has it checked.
	StatusEvery time.Duration
	Capacity    capacity.Limits
}

// statuses collects the status of each table.
type statuses struct {
	server *Server
	turns  chan struct{}

	mu     sync.Mutex
	tables map[*served]*checked
	// listing is the last look for new tables, and has no report.
	listing checked
}

// checked is a table's last status.
type checked struct {
	// at is zero until the first check has ended. report is nil after one that failed.
	at     time.Time
	report *table.StatusReport
	// running is set while the next check is under way.
	running bool
}

func (c *statuses) due(last *checked) bool {
	s := c.server
	return !last.running && s.life.Err() == nil && (last.at.IsZero() || time.Since(last.at) >= cmp.Or(s.options.StatusEvery, DefaultStatusEvery))
}

// monitor adds the metrics of [Monitoring].
func (s *Server) monitor() {
	meter := capacity.New(s.options.Capacity, cap(s.slots))
	s.followers.Go(func() { meter.Sample(s.life, func() int { return len(s.slots) }) })
	s.metrics.registry.MustRegister(meter, &statuses{server: s, turns: make(chan struct{}, parallelChecks)})
}

// Describe says nothing, as that would check every table before any scrape.
func (*statuses) Describe(chan<- *prometheus.Desc) {}

func (c *statuses) Collect(out chan<- prometheus.Metric) {
	patience, cancel := context.WithTimeout(c.server.life, statusWait)
	defer cancel()
	for _, start := range []func() []chan struct{}{c.startListing, c.startChecks} {
		for _, done := range start() {
			select {
			case <-done:
			case <-patience.Done():
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// By name, as a series that is sent twice fails the scrape.
	reports := map[string]*table.StatusReport{}
	for _, name := range c.server.unserved() {
		reports[name] = nil
	}
	for t, last := range c.tables {
		if !last.at.IsZero() {
			reports[t.name] = last.report
		}
	}
	for name, report := range reports {
		statusmetrics.Collect(out, name, report)
	}
}

// startListing looks for new tables if that is due. One that no client asks for must be watched too.
func (c *statuses) startListing() (started []chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.due(&c.listing) {
		return nil
	}
	s, done := c.server, make(chan struct{})
	c.listing.running = true
	s.followers.Go(func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(s.life, s.options.Timeout)
		defer cancel()
		if err := s.discover(ctx); err != nil && s.life.Err() == nil {
			s.options.Log.Warn("cannot look for new tables", "error", err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.listing = checked{at: time.Now()}
	})
	return append(started, done)
}

// startChecks begins the checks that are due, and forgets the tables that have gone.
func (c *statuses) startChecks() (started []chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, tables := c.server, make(map[*served]*checked)
	for _, t := range s.all() {
		last := cmp.Or(c.tables[t], new(checked))
		if tables[t] = last; !c.due(last) {
			continue
		}
		done := make(chan struct{})
		started, last.running = append(started, done), true
		s.followers.Go(func() {
			defer close(done)
			report, err := c.check(t)
			c.mu.Lock()
			defer c.mu.Unlock()
			if err != nil && s.life.Err() == nil && (last.report != nil || last.at.IsZero()) {
				t.log.Warn("cannot check the table's status", "error", err)
			}
			*last = checked{at: time.Now(), report: report}
		})
	}
	c.tables = tables
	return started
}

func (c *statuses) check(t *served) (*table.StatusReport, error) {
	c.turns <- struct{}{}
	defer func() { <-c.turns }()
	s := c.server
	ctx, cancel := context.WithTimeout(s.background.Attach(s.life), s.options.Timeout)
	defer cancel()
	// A table whose store has stopped answering must not pass for healthy.
	if err := t.refresh(ctx); err != nil {
		return nil, err
	}
	// One column's name cannot suit every table.
	options := s.options.Status
	if t.Schema().Index(options.TimeColumn) < 0 {
		options.TimeColumn = ""
	}
	return t.Status(ctx, options)
}
