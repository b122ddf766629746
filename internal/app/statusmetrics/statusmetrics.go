// Package statusmetrics gives a table's status to Prometheus. The metrics hold no file name and no value of a row.
package statusmetrics

import (
	"io"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/orcsmith/orcsmith/internal/maint/status"
	"github.com/orcsmith/orcsmith/table"
)

// Collect sends the metrics of a report, with name as the label "table". A nil report means that the table could not be checked.
func Collect(out chan<- prometheus.Metric, name string, r *table.StatusReport) {
	// label is none, or a name and a value.
	gauge := func(metric, help string, value float64, label ...string) {
		names, values := []string{"table"}, []string{strings.ToValidUTF8(name, "\uFFFD")}
		if len(label) > 0 {
			names, values = append(names, label[0]), append(values, strings.ToValidUTF8(label[1], "\uFFFD"))
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("orcsmith_status_"+metric, help, names, nil), prometheus.GaugeValue, value, values...)
	}
	moment := func(metric, help string, t time.Time, label ...string) {
		if !t.IsZero() {
			gauge(metric+"_timestamp_seconds", help, float64(t.UnixMilli())/1e3, label...)
		}
	}
	gauge("up", "1 if the table could be checked.", oneIf(r != nil))
	gauge("healthy", "1 if the table could be checked, and no check failed.", oneIf(r != nil && r.Healthy))
	if r == nil {
		return
	}
	moment("checked", "When the table was checked.", r.Time)
	for _, check := range r.Checks {
		gauge("failed", "Findings that fail a check.", float64(check.Failed), "check", check.Name)
	}
	var accepted int
	var missing time.Duration
	for _, f := range r.Findings {
		if f.Level == status.Accepted {
			accepted++
		} else if f.Check == status.Gap {
			missing += f.To.Sub(f.From)
		}
	}
	gauge("accepted", "Findings that a user has accepted.", float64(accepted))
	gauge("gap_seconds", "The length of the gaps that are not accepted.", missing.Seconds())
	for by, hours := range map[string]int{status.ByHour: r.Coverage.ByHour, status.ByDay: r.Coverage.ByDay, status.ByNone: r.Coverage.Unchecked} {
		gauge("covered_seconds", "The time in which gaps were looked for, by how closely.", float64(hours)*time.Hour.Seconds(), "by", by)
	}
	moment("last_load", "When a load last brought a row.", r.LastLoad)
	moment("newest_event", "The time of the newest event.", r.NewestEvent)
	moment("oldest_snapshot", "When the oldest kept snapshot was committed.", r.OldestSnapshot)
	gauge("rows", "Rows in the table.", float64(r.Rows))
	gauge("files", "Data files in the table.", float64(r.Files))
	gauge("bytes", "Bytes of the data files.", float64(r.Bytes))
	gauge("snapshots", "Snapshots that are kept.", float64(r.Snapshots))
	gauge("files_set_aside", "Source files that are set aside.", float64(r.FilesSetAside))
	gauge("files_changed", "Source files that have changed since they were loaded.", float64(r.FilesChanged))
	gauge("quarantined_records", "Bad records in the quarantine.", float64(r.Quarantined))
	gauge("surplus_files", "Files that a compaction would save.", float64(r.SurplusFiles))
	gauge("deleted_rows", "Rows behind deletion vectors.", float64(r.DeletedRows))
	for _, s := range r.Streams {
		if moment("stream_last_commit", "When the topic's stream last committed.", s.LastCommit, "topic", s.Topic); s.Lag != nil {
			gauge("stream_lag", "Offsets that the table lacks; without brokers, as of the last commit.", float64(*s.Lag), "topic", s.Topic)
		}
	}
	if len(r.Sources) > 0 {
		gauge("fact_stale_seconds", "How long the fact has been stale.", staleFor(r).Seconds())
	}
}

func staleFor(r *table.StatusReport) (longest time.Duration) {
	for _, s := range r.Sources {
		if !s.StaleSince.IsZero() {
			longest = max(longest, r.Time.Sub(s.StaleSince))
		}
	}
	return longest
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

// Write writes the metrics of a report in Prometheus's text format.
func Write(w io.Writer, name string, r *table.StatusReport) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { Collect(out, name, r) }))
	families, err := registry.Gather()
	for i := 0; i < len(families) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(w, families[i])
	}
	return err
}
