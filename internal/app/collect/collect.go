// Package collect takes batches of events over HTTP, and writes them to Kafka.
// docs/producers.md describes the routes.
package collect

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/app/capacity"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/topicname"
)

// Options configure a collector. A zero field means its default.
type Options struct {
	httpd.Settings
	// Kafka says how to reach the brokers.
	Kafka  []kgo.Opt
	Tokens Tokens
	// MaxEvent limits one event, in bytes.
	MaxEvent int64
	// Capacity has the limits of the capacity figure.
	Capacity capacity.Limits
}

// CheckAddress refuses to take events from the network without a token.
func (o *Options) CheckAddress(address string) error {
	return httpd.CheckAddress(address, o.Tokens.Demanded(), "give --jwt-secret-file or --jwt-public-key")
}

// Collector answers requests. It keeps nothing between them, so any number can share a load.
type Collector struct {
	options  Options
	admit    gate
	slots    httpd.Slots
	producer *producer
	metrics  *metrics
	meter    *capacity.Meter
	unnamed  numbering
}

// New checks the options. Kafka need not be up yet. Close the collector to leave Kafka.
func New(options Options) (_ *Collector, err error) {
	if err := options.Complete(); err != nil {
		return nil, err
	}
	if options.MaxEvent = cmp.Or(options.MaxEvent, eventfile.DefaultMaxEventBytes); options.MaxEvent > eventfile.MaxEventBytes {
		return nil, fault.Usage("--max-event can be at most 64MiB")
	}
	c := &Collector{options: options, slots: make(httpd.Slots, options.Concurrency)}
	if c.admit, err = options.Tokens.gate(); err != nil {
		return nil, err
	}
	if c.producer, err = newProducer(&options); err != nil {
		return nil, err
	}
	c.meter = capacity.New(options.Capacity, options.Concurrency)
	c.metrics = newMetrics(c.producer.up, c.meter)
	return c, nil
}

// Close ends the connections to Kafka.
func (c *Collector) Close() { c.producer.client.Close() }

// Serve answers requests until the context ends, as [httpd.Settings.Serve] does.
func (c *Collector) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	for _, r := range c.routes() {
		mux.HandleFunc(r.path, func(w http.ResponseWriter, request *http.Request) { c.handle(r, w, request) })
	}
	defer c.producer.watch(ctx)()
	return c.options.Serve(ctx, listener, mux)
}

// A route's answer returns an error only if it has sent nothing.
type route struct {
	name, method, path string
	answer             func(http.ResponseWriter, *http.Request, grant) error
}

func (c *Collector) routes() []route {
	return []route{
		{"events", http.MethodPost, EventsPath, c.takeEvents},
		{"health", http.MethodGet, httpd.HealthPath, c.health},
		{"metrics", http.MethodGet, "/metrics", func(w http.ResponseWriter, request *http.Request, _ grant) error {
			c.metrics.handler.ServeHTTP(w, request)
			return nil
		}},
		{"unknown", "", "/", func(http.ResponseWriter, *http.Request, grant) error {
			return httpd.Refuse(http.StatusNotFound, "no such route: use /v1/topics/TOPIC/events, /healthz or /metrics")
		}},
	}
}

func (c *Collector) handle(r route, w http.ResponseWriter, request *http.Request) {
	start, status := time.Now(), http.StatusOK
	if err := c.answer(r, w, request); err != nil {
		status, err = c.options.Explain(request, err)
		_ = httpd.Reply(w, status, map[string]string{"error": err.Error()})
	}
	c.metrics.observe(r.name, status, time.Since(start))
}

func (c *Collector) answer(r route, w http.ResponseWriter, request *http.Request) (err error) {
	var g grant
	if r.path != httpd.HealthPath {
		if g, err = c.admit(request); err != nil {
			return err
		}
	}
	if err := httpd.CheckMethod(w, request, r.method); err != nil {
		return err
	}
	return r.answer(w, request, g)
}

func (c *Collector) health(w http.ResponseWriter, _ *http.Request, _ grant) error {
	status := "ok"
	if !c.producer.up() {
		status = "no_kafka"
	}
	_ = httpd.Reply(w, http.StatusOK, map[string]string{"status": status})
	return nil
}

func (c *Collector) takeEvents(w http.ResponseWriter, request *http.Request, g grant) error {
	b := &batch{team: g.team, topic: request.PathValue("topic")}
	if err := topicname.Check(b.topic); err != nil {
		return err
	}
	if !g.allows(b.topic) {
		return httpd.Refuse(http.StatusForbidden, "the token of team %q does not allow the topic %s: add it to the claim %q", g.team, b.topic, topicsClaim)
	}
	return c.slots.Run(request.Context(), func() error {
		defer func(began time.Time) { c.meter.AddBusy(time.Since(began)) }(time.Now())
		if err := b.read(request, &c.options); err != nil {
			return err
		}
		idempotent := b.sender != ""
		if len(b.events) > 0 {
			if !idempotent {
				c.unnamed.assign(b)
			}
			if err := c.producer.write(request.Context(), b); err != nil {
				return err
			}
			c.metrics.count(b)
		}
		_ = httpd.Reply(w, http.StatusOK, Receipt{Events: len(b.events), Bytes: b.bytes, Idempotent: idempotent})
		return nil
	})
}
