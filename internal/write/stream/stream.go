// Package stream loads a Kafka topic into a table, each message once.
//
// A consumer fetches into a buffer, and a sink commits what the buffer holds with the offsets that it
// reaches. The table's offsets alone decide what is new: the sink leaves out the messages below them, and
// a commit fails if they have changed. So it does no harm if a consumer is stale, or has a rival.
package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/wait"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	watchEvery      = 2 * time.Second
	describeTimeout = 5 * time.Second
	// stopGrace is how long the last commit may take after an interrupt.
	stopGrace          = 10 * time.Second
	minPause, maxPause = 50 * time.Millisecond, 5 * time.Second
	// The parts of the memory for one commit's messages and for upkeep. The buffer holds two commits.
	commitShare, upkeepShare = 10, 4
)

// Options configure [Run]. Sizes and durations must be positive, but for GiveUpAfter and Keep.
type Options struct {
	Address  kafka.Address
	Security kafka.Security
	Settings load.Settings
	Events   load.Events
	// Registry is the URL of a schema registry, if the messages are Avro.
	Registry string
	// Group, if set, shares the partitions with the other processes that name it.
	Group string

	CommitEvery time.Duration
	CommitBytes int64
	UntilEnd    bool
	AcceptGap   bool
	// SetAside quarantines a message that fails its load even alone.
	SetAside bool
	// GiveUpAfter, if set, ends a run whose brokers or store have failed for so long.
	GiveUpAfter time.Duration
	// Keep is the age at which Vacuum expires snapshots. Zero means no upkeep at all.
	Keep   time.Duration
	Vacuum func(context.Context, storage.Store) error

	// These may not be nil, and may be called at the same time as each other.
	OnCommit func(Commit)
	OnLag    func(map[int32]int64)
	// OnFailure is told of each failure that the stream tries to outlast.
	OnFailure func()
}

// Commit says what one round of messages did.
type Commit struct {
	// Messages counts all that were new to the table, and Repeats those of them that had been sent before.
	Messages, Repeats int64
	Loads             []Load
	Took              time.Duration
}

// Load is what a commit did to one table. Name is empty outside a fan-out.
type Load struct {
	Name  string
	Store storage.Store
	*load.Result
}

type stream struct {
	Options
	clientOptions []kgo.Opt
	// admin asks about the topic. It outlives consumers.
	admin    *kgo.Client
	sink     *sink
	progress progress
	// first is the topic as it was when the run began, or when it was last made again.
	first kafka.Topic
	// cuts has, by partition, the position at which a broker said that its log now differs.
	cuts sync.Map
}

// Run streams until ctx ends, which is no error unless the run was to reach the topic's end.
func Run(ctx context.Context, store storage.Store, options Options) (err error) {
	s := &stream{Options: options}
	s.Events.Warn, s.progress.report = seldom(options.Events.Warn), options.OnLag
	if s.clientOptions, err = kafka.ClientOptions(s.Address, s.Security); err != nil {
		return err
	}
	if s.admin, err = kgo.NewClient(append([]kgo.Opt{kgo.MetadataMinAge(watchEvery / 10)}, s.clientOptions...)...); err != nil {
		return err
	}
	defer s.admin.Close()
	whole := s.Settings.Budget.WithDefaults()
	s.CommitBytes = min(s.CommitBytes, whole.Buffers()/commitShare)
	s.Settings.Budget.Memory = whole.Memory - 2*s.CommitBytes - whole.Memory/upkeepShare
	upkeep := startUpkeep(ctx, s, whole.Memory/upkeepShare)
	defer func() { upkeep.finish(err == nil) }()
	if s.sink, err = newSink(s, store, upkeep); err != nil {
		return err
	}
	for failures := 0; ; failures++ {
		began := time.Now()
		switch err = s.consume(ctx); {
		case ctx.Err() != nil && !s.UntilEnd:
			return nil
		case err == nil, ctx.Err() != nil:
			return err
		case errors.Is(err, errMoved):
		case s.first.Partitions == nil && errors.Is(err, kafka.ErrNoTopic):
			return fault.Usage("%w: check its name, or create it", err)
		case s.first.Partitions == nil && s.UntilEnd && failures > 0 && errors.As(err, new(brokerError)):
			// Most likely the address is wrong, and somebody is waiting.
			return err
		default:
			if err := s.outlast(err); err != nil {
				return err
			}
		}
		if time.Since(began) > 4*describeTimeout {
			failures = 0
		}
		_ = wait.For(ctx, pauseAfter(failures)) // The next consumer sees that ctx has ended.
	}
}

// consume runs one consumer. It returns nil only at the end that UntilEnd asks for.
func (s *stream) consume(ctx context.Context) (err error) {
	c := &consumer{stream: s, buffer: newBuffer(s.CommitBytes)}
	if err := s.sink.findHome(ctx); err != nil {
		return err
	}
	if c.topic, err = s.describe(ctx); err != nil {
		return err
	}
	if s.first.Partitions == nil || s.first.ID != c.topic.ID {
		s.first = c.topic
	}
	fetching, stop := context.WithCancelCause(ctx)
	c.stop = stop
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop(nil)
	if err := c.connect(fetching); err != nil {
		return err
	}
	tasks.Go(func() { stop(c.fetch(fetching)) })
	tasks.Go(func() { stop(c.watch(fetching)) })
	defer c.client.CloseAllowingRebalance()

	// An interrupt lets the commit in hand finish, and one more.
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abandon) })()
	return c.commitAll(fetching, writing)
}

// commitAll commits by time and size until fetching ends, and then once more.
func (c *consumer) commitAll(fetching, writing context.Context) error {
	timer := time.NewTimer(c.CommitEvery)
	defer timer.Stop()
	for failures := 0; ; {
		ready := c.ready
		if failures > 0 {
			ready = nil
		}
		select {
		case <-timer.C:
		case <-ready:
		case <-fetching.Done():
		}
		last := fetching.Err() != nil
		timer.Reset(c.CommitEvery)
		done, err := c.commitOnce(writing)
		switch {
		case done, errors.Is(err, errMoved):
			return err
		case errors.Is(err, commit.ErrOvertaken):
			timer.Reset(pauseAfter(min(failures, 2)))
			failures++
		case err != nil:
			if err := c.outlast(err); err != nil {
				return err
			}
			timer.Reset(pauseAfter(failures))
			failures++
		default:
			if failures = 0; c.hasFetchedAll() {
				// What is left is a further commit's worth, or other members' work.
				timer.Reset(minPause * 4)
			}
		}
		if last {
			return context.Cause(fetching)
		}
	}
}

// commitOnce commits what one commit can take, and reports whether the run has reached its end.
func (c *consumer) commitOnce(ctx context.Context) (done bool, _ error) {
	fetchedAll := c.hasFetchedAll()
	batch, more := c.peek()
	stored, err := c.sink.writeSound(ctx, batch)
	var early *load.TooEarly
	switch {
	case !errors.As(err, &early):
	case more, fetchedAll && early.Doubt != nil:
		return false, fmt.Errorf("%s: %w", c.Address, cmp.Or(early.Doubt, fault.Data("none of the first messages gives a row: raise --commit-size")))
	case early.Doubt != nil:
		c.warnf("%s: waiting for more messages, as so far %v", c.Address, early.Doubt)
		fallthrough
	default:
		err = nil
	}
	if err != nil {
		return false, err
	}
	c.release(stored)
	c.progress.noteStored(stored)
	if c.progress.recovered(storeSide); more && fetchedAll {
		signal(c.ready)
	}
	return fetchedAll && !more && c.othersAreDone(batch, stored), nil
}

// othersAreDone reports whether the table has reached the end in the partitions that are not in the batch.
func (c *consumer) othersAreDone(batch []stretch, stored positions) bool {
	ours := make(map[int32]bool)
	for _, s := range batch {
		// A rebalance may have brought it just now.
		ours[s.partition] = s.to.offset >= c.endOf(s.partition)
	}
	for partition, held := range c.first.Partitions {
		held.End = math.MaxInt64
		if next, gap := resume(stored[partition], c.first.ID, held); !ours[partition] && (gap != "" || next.offset < held.Stable) {
			return false
		}
	}
	return true
}

// endOf returns the offset at which the run stops reading a partition.
func (s *stream) endOf(partition int32) int64 {
	if !s.UntilEnd {
		return math.MaxInt64
	}
	return s.first.Partitions[partition].Stable
}

func describe(ctx context.Context, client *kgo.Client, address kafka.Address) (kafka.Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	topic, err := kafka.Describe(ctx, client, address)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s: no broker has answered in %s: check the address, and that the flags for TLS and logins are as the broker expects", address, describeTimeout)
	}
	return topic, err
}

func (s *stream) describe(ctx context.Context) (kafka.Topic, error) {
	topic, err := describe(ctx, s.admin, s.Address)
	if err != nil {
		return topic, brokerError{err}
	}
	s.progress.noteTopic(topic)
	s.progress.recovered(brokerSide)
	return topic, nil
}

// brokerError marks a failure as the brokers', whose outages are timed apart from the store's.
type brokerError struct{ error }

func (e brokerError) Unwrap() error { return e.error }

// outlast returns nil, after a warning, if waiting may mend the failure.
func (s *stream) outlast(err error) error {
	side := storeSide
	if errors.As(err, new(brokerError)) {
		side = brokerSide
	}
	lasted := s.progress.failed(side)
	switch {
	case errors.Is(err, commit.ErrOvertaken):
	case errors.Is(err, fault.ErrUsage), errors.Is(err, fault.ErrData), errors.Is(err, fault.ErrConflict), errors.Is(err, fault.ErrNewerFormat),
		errors.Is(err, context.Canceled):
		return err
	case s.GiveUpAfter > 0 && lasted >= s.GiveUpAfter:
		return fmt.Errorf("gave up after %s, and nothing is lost by running the command again: %w", lasted.Round(time.Second), err)
	}
	s.OnFailure()
	s.warnf("%v; trying again", err)
	return nil
}

func (s *stream) warnf(format string, args ...any) { s.Events.Warn(fmt.Sprintf(format, args...)) }

// seldom passes a warning on once in a while at most, as each commit may give the same.
func seldom(warn func(string)) func(string) {
	const quiet = 10 * time.Minute
	var mu sync.Mutex
	given, since := make(map[string]bool), time.Now()
	return func(message string) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(since) > quiet {
			given, since = make(map[string]bool), time.Now()
		}
		if !given[message] && warn != nil {
			warn(message)
		}
		given[message] = true
	}
}

func pauseAfter(failures int) time.Duration { return min(minPause<<min(failures, 10), maxPause) }
