package server

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
)

const metricsPath = "/metrics"

// metrics take their labels only from the server's own routes and tables, so that
// clients cannot make them grow.
type metrics struct {
	registry       *prometheus.Registry
	requests, sent *prometheus.CounterVec
	durations      *prometheus.HistogramVec
}

func newMetrics(s *Server) *metrics {
	registry := httpd.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, t := range s.all() {
			t.collect(out)
		}
		s.collectAccess(out)
	}))
	add := promauto.With(registry)
	return &metrics{
		registry: registry,
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "orcsmith_requests_total", Help: "Requests answered.",
		}, []string{"table", "route", "code"}),
		sent: add.NewCounterVec(prometheus.CounterOpts{
			Name: "orcsmith_response_bytes_total", Help: "Bytes sent to clients.",
		}, []string{"table", "route"}),
		durations: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "orcsmith_request_duration_seconds", Help: "Time from a request's arrival to its last byte.",
			Buckets: prometheus.ExponentialBuckets(50e-6, 3, 14),
		}, []string{"table", "route"}),
	}
}

func (t *served) collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, value int64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, []string{"table"}, nil), kind, float64(value), t.name)
	}
	counts, stale := t.store.Counts(), int64(0)
	if t.stale.Load() {
		stale = 1
	}
	send(prometheus.CounterValue, "orcsmith_store_requests_total", "Requests sent to the table's store.", counts.Requests())
	send(prometheus.CounterValue, "orcsmith_store_read_bytes_total", "Bytes read from the table's store.", counts.BytesRead)
	send(prometheus.GaugeValue, "orcsmith_snapshot", "The snapshot being served.", t.Snapshot())
	send(prometheus.GaugeValue, "orcsmith_stale", "1 while checks for a newer snapshot fail.", stale)
}

func (m *metrics) observe(route string, e *exchange, code string, took time.Duration) {
	name := ""
	if e.table != nil {
		name = e.table.name
	}
	m.requests.WithLabelValues(name, route, code).Inc()
	m.sent.WithLabelValues(name, route).Add(float64(e.sent))
	m.durations.WithLabelValues(name, route).Observe(took.Seconds())
}

// answer leaves out each series whose label "table" names one that the user is not granted.
func (m *metrics) answer(_ context.Context, e *exchange) error {
	hidden := func(series *dto.Metric) bool {
		return slices.ContainsFunc(series.GetLabel(), func(label *dto.LabelPair) bool {
			return label.GetName() == "table" && label.GetValue() != "" && !e.user.MayRead(label.GetValue())
		})
	}
	granted := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := m.registry.Gather()
		return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool {
			family.Metric = slices.DeleteFunc(family.Metric, hidden)
			return len(family.Metric) == 0
		}), err
	})
	promhttp.HandlerFor(granted, promhttp.HandlerOpts{}).ServeHTTP(e, e.request)
	return nil
}
