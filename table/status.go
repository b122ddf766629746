package table

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/maint/status"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// StatusOptions are the thresholds of [Status]. A zero field means the default of its flag, which docs/status.md
// gives. Where that is not zero, a negative number or duration means zero.
type StatusOptions struct {
	// Now is the time by which ages are judged.
	Now time.Time
	// MaxAge limits the time since the last load that brought a row.
	MaxAge time.Duration
	// MaxEventAge, if set, limits the age of the newest event.
	MaxEventAge time.Duration
	// MaxStreamAge limits the time since a stream's last commit. By default that is MaxAge or, if
	// it is less and the stream was to keep running, the longer of 15 minutes and three commits.
	MaxStreamAge time.Duration
	// MaxLag limits the messages that a stream is behind.
	MaxLag int64
	// MaxFactLag limits how long a fact has been stale. By default it may not be.
	MaxFactLag time.Duration
	// MaxQuarantined limits the bad records. By default there may be none.
	MaxQuarantined int64

	// TimeColumn has the events' times. By default it is the one that partitions are derived from, or else the first timestamp.
	TimeColumn string
	// By is "hour" or "day". By default it is the finest at which the table is not sparse.
	By string
	// Gaps and volumes are checked for the Window before the newest event, but not within Settle of now.
	Window, Settle time.Duration
	// A volume is unusual if it differs from the usual one by more than VolumeRatio, and the larger is at least MinVolume rows.
	VolumeRatio float64
	MinVolume   int64
	// Periods asks for [StatusReport.Periods].
	Periods bool

	// MaxFiles limits the files that [Compact] would save in one partition, and MaxDeleted the percentage of rows behind deletion vectors.
	MaxFiles   int
	MaxDeleted float64
	// Keep is the age at which [Vacuum] is meant to expire snapshots. The check fails at twice that.
	Keep time.Duration

	// Skip names checks to leave out.
	Skip []string
	// Brokers, if set, is kafka://HOST:PORT[,...], where the streams' lag is asked for. With a /TOPIC it is only for that one.
	Brokers  string
	Security KafkaSecurity
	// Open, if set, opens a fact's sources.
	Open func(ctx context.Context, location string) (storage.Store, error)
}

// Status checks the health of a table from its metadata. It reads no data file, and lists nothing. A check that fails is no error.
func Status(ctx context.Context, store storage.Store, options StatusOptions) (*StatusReport, error) {
	t, err := Open(ctx, store, Options{CacheBytes: 1 << 20})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	return t.Status(ctx, options)
}

// Status is [Status] for the snapshot that a new query would read. Later calls read only what is new of the index and the ledger's files.
func (t *Table) Status(ctx context.Context, options StatusOptions) (*StatusReport, error) {
	settings, err := options.internal()
	if err != nil {
		return nil, err
	}
	if t.index == nil {
		return nil, fault.Usage("%s is not being read as a table, so it has no status", t.store.Location())
	}
	view := t.index.View()
	found, err := status.Run(ctx, t.store, view, t.troubles, settings)
	if err != nil {
		return nil, commit.Explain(ctx, t.store, view.Snapshot, err)
	}
	return describeStatus(t.store, view.Snapshot, settings, found), nil
}

// Check refuses options that [Status] would refuse for any table.
func (o StatusOptions) Check() error {
	_, err := o.internal()
	return err
}

func (o StatusOptions) internal() (s status.Options, err error) {
	s = status.Options{
		Now: cmp.Or(o.Now, time.Now()), MaxAge: orDefault(o.MaxAge, status.DefaultMaxAge), MaxEventAge: o.MaxEventAge, MaxStreamAge: o.MaxStreamAge,
		MaxLag: orDefault(o.MaxLag, status.DefaultMaxLag), MaxFactLag: o.MaxFactLag, MaxQuarantined: o.MaxQuarantined,
		TimeColumn: o.TimeColumn, By: o.By, Window: orDefault(o.Window, status.DefaultWindow), Settle: orDefault(o.Settle, status.DefaultSettle),
		VolumeRatio: cmp.Or(o.VolumeRatio, status.DefaultVolumeRatio), MinVolume: orDefault(o.MinVolume, status.DefaultMinVolume), Periods: o.Periods,
		MaxFiles: orDefault(o.MaxFiles, status.DefaultMaxFiles), MaxDeleted: orDefault(o.MaxDeleted, status.DefaultMaxDeleted), Keep: orDefault(o.Keep, DefaultRetention),
		Skip: o.Skip, Security: kafka.Security(o.Security), Open: o.Open,
	}
	if s.Open == nil {
		s.Open = func(ctx context.Context, location string) (storage.Store, error) {
			return storage.Open(ctx, location, storage.Options{})
		}
	}
	for _, check := range o.Skip {
		if !slices.Contains(status.Checks, check) {
			return s, fault.Usage("--skip %q: the checks are %s", check, strings.Join(status.Checks, ", "))
		}
	}
	switch {
	case o.By != "" && o.By != status.ByHour && o.By != status.ByDay:
		return s, fault.Usage("--by %q: write hour or day", o.By)
	case s.VolumeRatio <= 1 || math.IsNaN(s.VolumeRatio):
		return s, fault.Usage("--volume-ratio must be above 1: to leave volumes unchecked, give --skip volume")
	case s.Window < time.Hour:
		return s, fault.Usage("--window must be at least 1h: to leave it unchecked, give --skip gap,volume")
	case min(o.MaxEventAge, o.MaxStreamAge, o.MaxFactLag) < 0 || o.MaxQuarantined < 0:
		return s, fault.Usage("--max-event-age, --max-stream-age, --max-fact-lag and --max-quarantined cannot be negative")
	case o.Brokers != "":
		s.Brokers, err = kafka.Parse(o.Brokers)
	}
	return s, err
}

func orDefault[N int | int64 | float64 | time.Duration](given, usual N) N {
	return max(cmp.Or(given, usual), 0)
}

// AcceptOptions configure [AcceptFindings].
type AcceptOptions struct {
	// StatusOptions decide which findings there are.
	StatusOptions
	// Accept has IDs of findings. The name of a check, or "all", stands for those that now fail.
	// Hours may be given before they are found, as in "gap:2026-03-02T01..2026-03-02T05".
	Accept []string
	// Reopen names, in the same ways, the findings that are to count again.
	Reopen []string
	// Warn, if set, is told of failures that do not change the outcome.
	Warn func(message string)
}

// AcceptFindings records, in one commit, that some findings are known and are to fail no check. One
// counts again when its cause changes. It returns the status after that. [WithReason] says why.
func AcceptFindings(ctx context.Context, store storage.Store, options AcceptOptions) (*StatusReport, error) {
	before, err := Status(ctx, store, options.StatusOptions)
	if err != nil {
		return nil, err
	}
	ids, err := status.Choose(convert(before.Findings, func(f StatusFinding) status.Finding { return status.Finding(f) }), options.Accept)
	if err != nil {
		return nil, err
	}
	err = commit.Restarting(ctx, func() error {
		txn, err := beginOnTable(ctx, store, snapshot.Accept, options.Warn)
		if err != nil {
			return err
		}
		return txn.End(ctx, status.Record(ctx, txn, ids, options.Reopen))
	})
	if err != nil {
		return nil, err
	}
	return Status(ctx, store, options.StatusOptions)
}
