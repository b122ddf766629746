package collect

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
)

// maxAccounts bounds the pairs of a team and a topic. Further ones are counted with empty labels.
const maxAccounts = 10_000

type account struct{ team, topic string }

// metrics take a team only from a valid token, and a topic only once Kafka has accepted it.
type metrics struct {
	handler                 http.Handler
	requests, events, bytes *prometheus.CounterVec
	durations               *prometheus.HistogramVec

	mu       sync.Mutex
	accounts map[account]bool
}

func newMetrics(kafkaUp func() bool, capacity prometheus.Collector) *metrics {
	registry := httpd.NewRegistry()
	registry.MustRegister(capacity)
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "orcsmith_collect_kafka_up", Help: "1 while Kafka answers."}, func() float64 {
		if kafkaUp() {
			return 1
		}
		return 0
	})
	return &metrics{
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests: counter("orcsmith_collect_requests_total", "Requests answered.", "route", "code"),
		events:   counter("orcsmith_collect_events_total", "Events that Kafka has acknowledged.", "team", "topic"),
		bytes:    counter("orcsmith_collect_bytes_total", "Bytes of those events, unpacked.", "team", "topic"),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "orcsmith_collect_request_duration_seconds", Help: "Time from a request's arrival to its answer.",
			Buckets: prometheus.ExponentialBuckets(500e-6, 3, 12),
		}, []string{"route"}),
		accounts: map[account]bool{},
	}
}

func (m *metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.durations.WithLabelValues(route).Observe(took.Seconds())
}

func (m *metrics) count(b *batch) {
	a := account{b.team, b.topic}
	m.mu.Lock()
	if len(m.accounts) < maxAccounts {
		m.accounts[a] = true
	} else if !m.accounts[a] {
		a = account{}
	}
	m.mu.Unlock()
	m.events.WithLabelValues(a.team, a.topic).Add(float64(len(b.events)))
	m.bytes.WithLabelValues(a.team, a.topic).Add(float64(b.bytes))
}
