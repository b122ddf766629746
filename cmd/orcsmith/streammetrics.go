package main

import (
	"context"
	"net"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/orcsmith/orcsmith/internal/app/capacity"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/table"
)

// serveStreamMetrics makes the options report to metrics, and serves those until stop is called.
func (a *app) serveStreamMetrics(address string, limits capacity.Limits, options *table.StreamOptions) (stop func(), _ error) {
	var settings httpd.Settings
	if err := settings.Complete(); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fault.Usage("--metrics: %v: give a free HOST:PORT, like 127.0.0.1:9464", err)
	}
	registry, routes := httpd.NewRegistry(), http.NewServeMux()
	// A stream makes one commit at a time.
	meter := capacity.New(limits, 1)
	registry.MustRegister(meter)
	measureStream(promauto.With(registry), meter, options)
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	a.notef("Metrics are at http://%s/metrics", listener.Addr())
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		if err := settings.Serve(ctx, listener, routes); err != nil {
			a.warnf("the metrics are no longer served: %v", err)
		}
	}()
	return cancel, nil
}

func measureStream(add promauto.Factory, meter *capacity.Meter, options *table.StreamOptions) {
	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: "orcsmith_stream_" + name + "_total", Help: help})
	}
	commits, messages, rows := counter("commits", "Commits of messages."), counter("messages", "Messages committed."), counter("rows", "Rows written.")
	bytes, repeats := counter("bytes", "Bytes of the messages committed."), counter("repeats", "Messages dropped because they were sent twice.")
	quarantined := counter("quarantined", "Messages quarantined.")
	durations := add.NewHistogram(prometheus.HistogramOpts{
		Name: "orcsmith_stream_commit_duration_seconds", Help: "Time to write and commit a round of messages.", Buckets: prometheus.ExponentialBuckets(0.005, 2, 16),
	})
	last := add.NewGauge(prometheus.GaugeOpts{Name: "orcsmith_stream_last_commit_timestamp_seconds", Help: "When this process last committed."})
	lag := add.NewGaugeVec(prometheus.GaugeOpts{Name: "orcsmith_stream_lag", Help: "Offsets that the topic has and the table lacks."}, []string{"partition"})

	show := options.OnCommit
	options.OnCommit = func(r *table.StreamReport) {
		for counter, n := range map[prometheus.Counter]int64{commits: 1, messages: r.Messages, rows: r.RowsWritten, bytes: r.BytesIn, repeats: r.Repeats, quarantined: r.Quarantined} {
			counter.Add(float64(n))
		}
		durations.Observe(r.Elapsed.Seconds())
		meter.AddBusy(r.Elapsed)
		if last.SetToCurrentTime(); show != nil {
			show(r)
		}
	}
	options.OnLag = func(byPartition map[int32]int64) {
		for partition, offsets := range byPartition {
			lag.WithLabelValues(strconv.Itoa(int(partition))).Set(float64(offsets))
		}
	}
	options.OnFailure = counter("failures", "Failures of the brokers, the store or the registry that the stream went on after.").Inc
}
