package table

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/stream"
	"github.com/orcsmith/orcsmith/storage"
)

// The defaults of [StreamOptions].
const (
	DefaultCommitEvery       = 10 * time.Second
	DefaultStreamCommitBytes = 256 << 20
	DefaultStreamKeep        = stream.DefaultKeep
	DefaultGiveUpAfter       = 2 * time.Minute
)

// KafkaSecurity says how to log in to brokers, and whom to trust. The zero value is plain TCP.
type KafkaSecurity struct {
	// TLS is implied by any of the files, which are PEM. CAFile adds to the system's certificates.
	TLS                       bool
	CAFile, CertFile, KeyFile string
	// Mechanism is "plain", "scram-sha-256" or "scram-sha-512". With a User, the default is the last.
	Mechanism, User, Password string
}

// StreamOptions configure [Stream].
type StreamOptions struct {
	// RewriteOptions are as for an append, without a token or positions. Messages are JSON unless Input
	// says delimited text. Every bad message is quarantined, unless Input limits those of a commit; for
	// a limit of 0, put "max-bad" in its Ignore.
	RewriteOptions
	Security KafkaSecurity
	// SchemaRegistry is the URL of a Confluent schema registry. If it is set, the messages are Avro.
	SchemaRegistry string
	// Group, if set, shares the topic's partitions among the streams that name it.
	Group string

	// A commit is made every CommitEvery, or once CommitBytes of messages wait. CommitBytes
	// is lowered to under a tenth of the memory.
	CommitEvery time.Duration
	CommitBytes int64
	// UntilEnd stops at the offsets that were last when the stream started.
	UntilEnd bool
	// AcceptGap goes on where messages have left the topic unread, or the topic was made again.
	AcceptGap bool
	// SetAside quarantines a message that would stop the stream, as one with a new column does under OnDrift "fail".
	SetAside bool
	// GiveUpAfter ends a stream whose brokers or store have failed for so long. By default a
	// stream never gives up, or with UntilEnd after [DefaultGiveUpAfter].
	GiveUpAfter time.Duration
	// Keep is the age at which the stream expires snapshots. NoUpkeep leaves that, and compaction, to others.
	Keep     time.Duration
	NoUpkeep bool

	// OnCommit is told what each commit did. OnLag is told, by partition, how many offsets the table
	// is behind. OnFailure is told of each failure that the stream tries to outlast. Each may be nil,
	// and they may be called at the same time.
	OnCommit  func(*StreamReport)
	OnLag     func(map[int32]int64)
	OnFailure func()
}

// StreamReport says what some of a stream's commits did. The embedded report sums them, and names the last.
type StreamReport struct {
	RewriteReport
	Commits int `json:"commits"`
	// Messages counts those that the table lacked. Repeats are those of them that
	// collect had written before, which are dropped.
	Messages int64 `json:"messages"`
	Repeats  int64 `json:"repeats"`
	// Tables are as in [IngestReport].
	Tables []FanOutTable `json:"tables,omitempty"`
}

// Stream loads the topic at kafka://HOST:PORT[,...]/TOPIC into the table in store, which it creates if need
// be. It stores the offsets in the same commit as their rows. So however it is stopped, and however many
// streams run, each message is in the table or its quarantine once. It returns when ctx ends, which is an
// error only with UntilEnd. With an error it also reports the commits made before.
func Stream(ctx context.Context, store storage.Store, topic string, options StreamOptions) (*StreamReport, error) {
	report, began := new(StreamReport), time.Now()
	settings, err := options.internal(topic)
	if err != nil {
		return report, err
	}
	settings.OnCommit = func(c stream.Commit) {
		one := new(StreamReport)
		one.count(c, time.Now().Add(-c.Took))
		if report.count(c, began); options.OnCommit != nil {
			options.OnCommit(one)
		}
	}
	settings.Vacuum = func(ctx context.Context, store storage.Store) error {
		_, err := Vacuum(ctx, store, VacuumOptions{OlderThan: settings.Keep, Warn: options.Warn})
		return err
	}
	return report, stream.Run(ctx, store, settings)
}

func (r *StreamReport) count(c stream.Commit, began time.Time) {
	r.Commits, r.Messages, r.Repeats = r.Commits+1, r.Messages+c.Messages, r.Repeats+c.Repeats
	for _, loaded := range c.Loads {
		r.Tables = r.addTo(r.Tables, loaded.Name, loaded.Store, loaded.Result, began)
	}
}

func (o *StreamOptions) internal(topic string) (s stream.Options, err error) {
	s = stream.Options{
		Security: kafka.Security(o.Security), Events: o.events(), Registry: o.SchemaRegistry, Group: o.Group,
		CommitEvery: cmp.Or(o.CommitEvery, DefaultCommitEvery), CommitBytes: cmp.Or(o.CommitBytes, DefaultStreamCommitBytes),
		UntilEnd: o.UntilEnd, AcceptGap: o.AcceptGap, SetAside: o.SetAside, GiveUpAfter: o.GiveUpAfter, OnLag: o.OnLag, OnFailure: o.OnFailure,
	}
	if s.OnLag == nil {
		s.OnLag = func(map[int32]int64) {}
	}
	if s.OnFailure == nil {
		s.OnFailure = func() {}
	}
	if s.Events.Progress = nil; o.UntilEnd {
		s.GiveUpAfter = cmp.Or(s.GiveUpAfter, DefaultGiveUpAfter)
	}
	if !o.NoUpkeep {
		s.Keep = cmp.Or(o.Keep, DefaultStreamKeep)
	}
	if s.Address, err = kafka.Parse(topic); err != nil {
		return s, err
	}
	rewriting, in := o.RewriteOptions, &o.Input
	if in.Format == "avro" {
		rewriting.Input.Format = ""
	}
	switch {
	case s.Address.Topic == "":
		return s, fault.Usage("%s names no topic: write %[1]s/TOPIC", s.Address)
	case o.Mode != Create && o.Mode != Append, o.Force, o.Token != "", len(o.Positions) > 0:
		return s, fault.Usage("stream only adds rows, and keeps its own positions: to replace rows, use rewrite")
	case min(o.CommitEvery, o.GiveUpAfter, o.Keep) < 0 || o.CommitBytes < 0:
		return s, fault.Usage("a stream's sizes and durations cannot be negative")
	case in.Format == "avro" && o.SchemaRegistry == "":
		return s, fault.Usage("Avro messages need their schemas: give --schema-registry URL")
	case o.SchemaRegistry != "" && (in.Format == "csv" || in.Delimiter != "" || in.Encoding != ""):
		return s, fault.Usage("--schema-registry means that the messages are Avro: leave out the flags for text")
	case in.Header, in.SkipHead > 0, in.SkipTail > 0, in.CheckTrailer, in.TypesRow != "":
		return s, fault.Usage("a message is one record, so a topic has no header or trailer: leave out the flags for those, and name the columns with --schema")
	}
	s.Settings, err = rewriting.settings()
	s.Settings.Operation, s.Settings.Stream, s.Settings.NoBad = snapshot.Append, true, slices.Contains(in.Ignore, "max-bad") && in.MaxBad == 0 && in.MaxBadPercent == 0
	return s, err
}
