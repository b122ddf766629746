package collect

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/base/wait"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
)

const (
	// messageOverhead is room for our headers, and for Kafka's own bytes around a message.
	messageOverhead      = 1 << 10
	maxBufferedBytes     = 64 << 20
	maxBufferedRecords   = 50_000
	pingEvery, pingLimit = 2 * time.Second, 5 * time.Second
	// metadataMinAge is how soon a new topic or leader is looked for again.
	metadataMinAge = 250 * time.Millisecond
)

// producer writes batches to Kafka, and knows whether that answers.
type producer struct {
	client *kgo.Client
	log    *slog.Logger
	down   atomic.Bool
}

func newProducer(options *Options) (*producer, error) {
	largest := int(options.MaxEvent) + messageOverhead
	client, err := kgo.NewClient(append(slices.Clip(options.Kafka),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerBatchMaxBytes(int32(largest)),
		kgo.MaxBufferedBytes(max(maxBufferedBytes, largest)), kgo.MaxBufferedRecords(maxBufferedRecords),
		kgo.MetadataMinAge(metadataMinAge),
		// The headers do that job. Kafka's own numbers start again when the client forgets a
		// topic, and a broker could then acknowledge new events as repeats, and drop them.
		kgo.DisableIdempotentWrite(),
		// A key would also keep a sender in one partition, but compaction would leave one of its events.
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
			return func(r *kgo.Record, partitions int) int { return int(r.Partition) % partitions }
		})),
	)...)
	return &producer{client: client, log: options.Log}, err
}

// lane chooses a batch's partition, as its remainder. It may never change for a sender:
// repeats are found only within a partition.
func (b *batch) lane() int32 {
	return int32(crc32.ChecksumIEEE([]byte(b.sender)) >> 1)
}

// write returns nil once all replicas in sync have every event.
func (p *producer) write(ctx context.Context, b *batch) error {
	if p.down.Load() {
		if err := p.ping(ctx); err != nil {
			return httpd.Refuse(http.StatusServiceUnavailable, "Kafka does not answer: %v", err)
		}
	}
	var pending atomic.Int64
	pending.Store(int64(len(b.events)))
	outcome := make(chan error, 1)
	note := func(_ *kgo.Record, err error) {
		if err != nil || pending.Add(-1) == 0 {
			select {
			case outcome <- err:
			default:
			}
		}
	}
	team := kgo.RecordHeader{Key: kafka.TeamHeader, Value: []byte(b.team)}
	sender, lane := kgo.RecordHeader{Key: kafka.SenderHeader, Value: []byte(b.sender)}, b.lane()
	for i := 0; i < len(b.events) && len(outcome) == 0; i++ {
		sequence := kgo.RecordHeader{Key: kafka.SequenceHeader, Value: strconv.AppendUint(nil, b.first+uint64(i), 10)}
		p.client.Produce(ctx, &kgo.Record{Topic: b.topic, Partition: lane, Value: b.events[i], Headers: []kgo.RecordHeader{team, sender, sequence}}, note)
	}
	select {
	case err := <-outcome:
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			return p.explain(b.topic, err)
		}
	case <-ctx.Done():
	}
	return fmt.Errorf("waiting for Kafka, which may have a part of the batch: %w", ctx.Err())
}

// explain gives a failure the status that tells a sender whether to try again.
func (p *producer) explain(topic string, err error) error {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	if is(kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.TopicAuthorizationFailed, kerr.InvalidTopicException) {
		// The client would otherwise remember each wrong name, and the ID of a topic that was made again.
		p.client.PurgeTopicsFromProducing(topic)
	}
	switch {
	case is(kerr.UnknownTopicOrPartition):
		return httpd.Refuse(http.StatusNotFound, "Kafka has no topic %s: create it first", topic)
	case is(kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.InvalidTopicException, kerr.InvalidRecord, kerr.PolicyViolation):
		return httpd.Refuse(http.StatusForbidden, "Kafka does not let collect write to %s, which needs the right to write and may not be compacted: %v", topic, err)
	case is(kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return httpd.Refuse(http.StatusRequestEntityTooLarge, "the topic %s takes less at once than --max-event allows: raise its max.message.bytes, or lower --max-event: %v", topic, err)
	default:
		p.log.Warn("a write to Kafka failed", "topic", topic, "error", err)
		return httpd.Refuse(http.StatusServiceUnavailable, "Kafka may have only a part of the batch, so send it again: %v", err)
	}
}

func (p *producer) up() bool { return !p.down.Load() }

func (p *producer) ping(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	err := p.client.Ping(limited)
	if down := err != nil; ctx.Err() == nil && p.down.Swap(down) != down {
		if down {
			p.log.Error("Kafka does not answer, so batches are refused", "error", err)
		} else {
			p.log.Info("Kafka answers again")
		}
	}
	return err
}

// watch pings Kafka until it is stopped, so that requests in an outage need not wait for their timeout.
func (p *producer) watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for pause := time.Duration(0); wait.For(ctx, pause) == nil; pause = pingEvery {
			_ = p.ping(ctx) // It logs each change.
		}
	})
	return func() {
		cancel()
		watcher.Wait()
	}
}
